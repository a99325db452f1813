"""The ways to a goal, and what to do when one of them stays blocked."""

import math

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.graph import Edge, RouteGraph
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

    def must_wait(
        self,
        keyframe: int,
        line: RouteLine,
        surroundings: tuple[Submap, Pose] | None,
        period: float,
    ) -> bool:
        """It changes `ways` if there is another branch. A pause on a free way closes nothing."""
        if line.distance_left < self._least_left - _PROGRESS:
            self._least_left = line.distance_left
            self._stuck = 0.0
        self._stuck += period
        if self._stuck < _PATIENCE or surroundings is None:
            return False
        submap, pose = surroundings
        edge = line.obstructed_edge(submap.points.moved(pose.inverse()))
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
