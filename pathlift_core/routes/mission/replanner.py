"""The ways to a goal, and what to do when one of them stays blocked."""

import math
from collections.abc import Callable

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.mission.route_line import RouteLine
from pathlift_core.routes.sensing.submap import Submap

_PATIENCE = 15.0  # s without progress, in which the guard may find a way round
_PROGRESS = 0.3  # m
_WAIT = 8.0  # s, before the guard gets another try
_RETRY = 4.0  # s


class Replanner:
    def __init__(self, graph: RouteGraph, goal: int) -> None:
        self._graph = graph
        self._goal = goal
        self._closed: set[Edge] = set()
        self.ways = graph.ways_to(goal)
        self.restart()

    def restart(self) -> None:
        """The distance left has changed for some other reason than driving."""
        self._least_left = math.inf  # m
        self._stuck = 0.0  # s

    def way_from(self, keyframe: int) -> list[int]:
        way = [keyframe] if keyframe in self.ways else []
        while way and (edge := self.ways[way[-1]][1]):
            way.append(edge.other(way[-1]))
        return way

    def line(self, place: MapPose, goal_offset: Pose) -> RouteLine | None:
        """None if no open way leads to the goal."""
        graph = self._graph
        link = graph.layout_around(place.keyframe, 1.0).get(self._goal)
        if link and not any(edge.is_closed for edge in graph.way(place.keyframe, self._goal) or ()):
            # Straight there, even a little against a one-way edge.
            goal = link.compose(goal_offset).relative_to(place.pose.mean)
            return RouteLine(np.array([goal.position] * 2), [], 0.0, goal)
        return (
            RouteLine.plan(place, self.ways, goal_offset) if place.keyframe in self.ways else None
        )

    def must_wait(
        self,
        place: MapPose,
        line: RouteLine,
        surroundings: Callable[[], Submap | None],
        period: float,
    ) -> bool:
        """It changes `ways` if there is another branch. A pause on a free way closes nothing."""
        if line.distance_left < self._least_left - _PROGRESS:
            self._least_left = line.distance_left
            self._stuck = 0.0
        self._stuck += period
        submap = surroundings() if self._stuck >= _PATIENCE else None
        edge = line.obstructed_edge(submap.points) if submap else None
        keyframe = place.keyframe
        if edge is None:
            return False
        blocked = self._graph.edges_beside(edge, without=keyframe)
        # What was closed earlier may have cleared, so it is tried again rather than nothing.
        for closed in (self._closed | blocked, blocked):
            ways = self._graph.ways_to(self._goal, closed)
            if keyframe in ways:
                self._closed = closed
                self.ways = ways
                self.restart()
                return False
        return (self._stuck - _PATIENCE) % (_WAIT + _RETRY) < _WAIT
