"""The ways to a goal, and what to do when one of them stays blocked."""

import math

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.graph import Edge, RouteGraph
from pathlift_core.routes.route_line import RouteLine
from pathlift_core.routes.submap import Submap

_PATIENCE = 15.0  # s without progress, in which the guard may find a way round
_PROGRESS = 0.3  # m
_WAIT = 8.0  # s, before the guard gets another try
_RETRY = 4.0  # s
_CLOSED_REACH = 0.6  # m along edges; another drive's track through the same spot is closed too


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
        blocked = self._edges_beside(edge, keyframe)
        # What was closed earlier may have cleared, so it is tried again rather than nothing.
        for closed in (self._closed | blocked, blocked):
            ways = self._graph.ways_to(self._goal, closed)
            if keyframe in ways:
                self._closed = closed
                self.ways = ways
                self.restart()
                return False
        return (self._stuck - _PATIENCE) % (_WAIT + _RETRY) < _WAIT

    def _edges_beside(self, edge: Edge, robot: int) -> set[Edge]:
        """That edge, and any other that passes the same spot."""
        poses = self._graph.around(edge.start, 4.0)
        spot = (poses[edge.start].mean.position + poses[edge.end].mean.position) / 2
        near = {
            n for n, pose in poses.items() if math.dist(pose.mean.position, spot) < _CLOSED_REACH
        }
        near -= {robot}
        return {edge, *(other for other in self._graph.edges if {other.start, other.end} <= near)}
