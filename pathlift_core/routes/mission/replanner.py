"""The ways to a goal, and what to do when one of them stays blocked."""

import math
from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pathlift_core.geometry.paths import nearest_on_segments
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.map_pose import LINKED, ON_ROUTE, MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import TOUCH
from pathlift_core.routes.mission.route_line import RouteLine, last_stretch
from pathlift_core.routes.mission.station import with_bypasses
from pathlift_core.routes.sensing.submap import Submap

_PATIENCE = 15.0  # s without progress, in which the guard may find a way round
_PROGRESS = 0.3  # m
_BESIDE = 1.0  # m from the goal's keyframe, or from the last stretch, within which it takes that
_SAME_TRACK = 0.5  # m within which another drive is as good as its own; and what that must save
_CROSSING = 2.0  # m more that it may drive in a barred zone, to come out on the goal's side


class Replanner:
    def __init__(self, route: RouteMap, goal: int) -> None:
        self._route = route
        self._goal = goal
        self._heed_zones()

    def _heed_zones(self) -> None:
        self._zones = self._route.zones
        self._graph = with_bypasses(self._route)
        self._blocked: set[Edge] = set()
        self.ways = self._graph.ways_to(self._goal, self._zones.barred.edges)
        self.restart()

    def restart(self) -> None:
        """The distance left has changed for some other reason than driving."""
        self._least_left = math.inf  # m
        self._stuck = 0.0  # s
        self._followed: set[int] = set()  # the keyframes of its lines so far

    def way_from(self, keyframe: int) -> list[int]:
        way = [keyframe] if keyframe in self.ways else []
        while way and (edge := self.ways[way[-1]][1]):
            way.append(edge.other(way[-1]))
        return way

    def line(self, place: MapPose, goal_offset: Pose) -> RouteLine | None:
        """None if no open way leads to the goal. Where none may lead, it leads out first."""
        is_cut_off = self._blocked and place.keyframe not in self.ways  # They may have cleared.
        if is_cut_off or self._zones is not self._route.zones:
            self._heed_zones()
        barred = self._zones.barred
        is_inside = any(
            zone.bars_the_way and gaps_to(corners, np.zeros((1, 2))) < TOUCH
            for zone, corners in self._zones.around(place)
        )
        if place.keyframe in barred.keyframes or (is_inside and place.keyframe not in self.ways):
            return self._line_out(place, goal_offset, _CROSSING * is_inside)
        if last := self._last_line(place, goal_offset):
            return last
        if place.keyframe not in self.ways:
            return None
        line = RouteLine.plan(place, self.ways, goal_offset)
        self._followed.update(end for edge in line.edges for end in (edge.start, edge.end))
        return line

    def on_its_way(self, place: MapPose) -> MapPose:
        """The same pose, from a keyframe of a better way if one lies beside it.

        The nearest keyframe may be another drive's, or after a detour another branch's. Its way
        may then lead far back, to where the two were joined. Where its own way doubles back,
        a detour that sets it back cuts across, or it would return to the bend for ever.
        """
        graph = self._route.graph
        links = graph.layout_around(place.keyframe, LINKED)
        gaps = {n: place.pose.mean.relative_to(links[n]).distance for n in links if n in self.ways}
        beside = {n for n in gaps if gaps[n] < _SAME_TRACK}
        followed = [n for n in self._followed & gaps.keys() if gaps[n] < ON_ROUTE]
        followed.sort(key=gaps.__getitem__)
        if not (beside or followed) or place.keyframe not in gaps:
            return place
        is_set_back = self._roams(RouteLine.plan(place, self.ways, Pose()))
        beside.update(followed if is_set_back else followed[:1])
        left = {n: gaps[n] + self.ways[n][0] for n in (*beside, place.keyframe)}
        best = min(beside, key=left.__getitem__)
        if left[best] > left[place.keyframe] - _SAME_TRACK:
            return place
        closed = self._blocked | self._zones.barred.edges
        if closed and not closed.isdisjoint(graph.way(place.keyframe, best) or ()):
            return place
        pose = graph.around(place.keyframe, LINKED)[best].inverse().compose(place.pose)
        return MapPose(best, pose) if self._route.submap(best).is_open_to(pose.mean) else place

    def _last_line(self, place: MapPose, goal_offset: Pose) -> RouteLine | None:
        """Straight there, even a little against a one-way edge, or from past another keyframe."""
        graph = self._graph
        link = graph.layout_around(place.keyframe, _BESIDE + 2 * goal_offset.distance)
        if self._goal not in link:
            return None
        keyframe = link[self._goal].relative_to(place.pose.mean)
        ends = np.array(last_stretch(keyframe, goal_offset))[[0, -1]]
        is_beside = nearest_on_segments(ends[0], ends[1], np.zeros(2))[1] < _BESIDE
        if not (is_beside or self._goal in graph.layout_around(place.keyframe, _BESIDE)):
            return None
        if not self._zones.barred.edges.isdisjoint(graph.way(place.keyframe, self._goal) or ()):
            return None
        return RouteLine(ends, [], 0.0, keyframe.compose(goal_offset))

    def _line_out(self, place: MapPose, goal_offset: Pose, slack: float) -> RouteLine | None:
        """By the nearest way out; or by one up to `slack` metres longer that leads to the goal."""
        exits = self._graph.ways_out(place.keyframe, self._zones.barred.keyframes)
        if not exits:
            return None
        useful = [one for one in exits if one[0] <= exits[0][0] + slack and one[1] in self.ways]
        _, keyframe, way = min(useful, key=lambda e: e[0] + self.ways[e[1]][0], default=exits[0])
        out: dict[int, tuple[float, Edge | None]] = {} if useful else {keyframe: (0.0, None)}
        ways = ChainMap(out, self.ways)
        for edge in reversed(way):
            out[edge.other(keyframe)] = (ways[keyframe][0] + edge.length, edge)
            keyframe = edge.other(keyframe)
        line = RouteLine.plan(place, ways, goal_offset if useful else Pose())
        return line if useful else replace(line, goal=None)

    def must_rest(self, place: MapPose, line: RouteLine) -> bool:
        """For a robot that is blocked. One that roams for a way round gets only short tries."""
        is_at_door = self._zones.doors_on(place, line.polyline)  # It has stood back from one.
        is_resting = (self._stuck - _PATIENCE) % _PATIENCE < 2 / 3 * _PATIENCE
        return self._roams(line) and is_resting and not is_at_door

    def _roams(self, line: RouteLine) -> bool:
        return line.distance_left > self._least_left + _PROGRESS

    def is_blocked(
        self,
        place: MapPose,
        line: RouteLine,
        surroundings: Callable[[], Submap | None],
        period: float,
    ) -> bool:
        """For good: it takes another branch if there is one. A pause on a free way is nothing."""
        if line.distance_left < self._least_left - _PROGRESS:
            self._least_left = line.distance_left
            self._stuck = 0.0
        self._stuck += period
        if self._stuck < _PATIENCE:
            return False
        self._followed.clear()  # Something new may stand between it and that way.
        submap = surroundings()
        edge = line.obstructed_edge(submap.points) if submap else None
        keyframe = place.keyframe
        if edge is None:
            return False
        blocked = self._graph.edges_beside(edge, without=keyframe)
        # What was blocked earlier may have cleared, so it is tried again rather than nothing.
        for closed in (self._blocked | blocked, blocked):
            ways = self._graph.ways_to(self._goal, closed | self._zones.barred.edges)
            if keyframe in ways:
                self._blocked = closed
                self.ways = ways
                self.restart()
                return False
        return True
