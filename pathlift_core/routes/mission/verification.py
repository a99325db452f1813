"""A fit by shape alone may show a twin of the place, so the robot drives some way to test it."""

from pathlift_core.routes.localisation.pose_filter import Hypothesis
from pathlift_core.routes.map.graph import RouteGraph

_TEST_DISTANCE = 5.0  # m along edges; enough to leave a room and see what lies outside it


class ShapeFitVerifier:
    def __init__(self, graph: RouteGraph, goal: int) -> None:
        self._graph = graph
        self._goal = goal
        self.ways = graph.ways_to(goal)  # with nothing blocked

    def turning_point(self, hypothesis: Hypothesis) -> int | None:
        """A keyframe to visit before the goal, or None if the way to the goal is test enough."""
        if hypothesis.is_recognised or hypothesis.is_verified:
            return None
        distances = self._graph.distances(hypothesis.first_keyframe, _TEST_DISTANCE + 1)
        if distances.get(self._goal, _TEST_DISTANCE) >= _TEST_DISTANCE:
            hypothesis.is_verified = hypothesis.place.keyframe == self._goal
            return None
        farthest = max(
            (n for n in distances if n in self.ways), key=distances.__getitem__, default=self._goal
        )
        reached = distances.get(hypothesis.place.keyframe, _TEST_DISTANCE + 1)
        hypothesis.is_verified = reached > distances[farthest] - 1
        return None if hypothesis.is_verified else farthest
