"""A pose on a route map."""

import math
from dataclasses import dataclass

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.map.graph import RouteGraph

_NEIGHBOURHOOD = 2.0  # m along edges
_TURN_COST = 0.1  # m that a radian counts as, in choosing the nearest keyframe
_HYSTERESIS = 0.05  # m
_SAME_PLACE = (0.5, 0.3)  # m, rad
_TWO_EDGES = 1.1  # m along edges that have no poses


@dataclass(frozen=True, eq=False)
class MapPose:
    """A pose in the body frame of a keyframe near it."""

    keyframe: int
    pose: UncertainPose

    def moved(
        self, step: UncertainPose, graph: RouteGraph, below: float = float("inf")
    ) -> "MapPose":
        """After a step, in the frame of what is then the nearest keyframe under `below`."""
        pose = self.pose.compose(step)
        around = graph.around(self.keyframe, _NEIGHBOURHOOD + math.ceil(2 * pose.mean.distance) / 2)

        def cost(number: int) -> float:
            offset = pose.mean.relative_to(around[number].mean)
            change = _HYSTERESIS * (number != self.keyframe)
            return offset.distance + _TURN_COST * abs(offset.yaw) + change

        nearest = min((number for number in around if number < below), key=cost)
        return MapPose(nearest, around[nearest].inverse().compose(pose))

    def is_same(self, other: "MapPose", graph: RouteGraph) -> bool:
        link = graph.around(self.keyframe, 2 * _NEIGHBOURHOOD).get(other.keyframe)
        if link is None:
            return other.keyframe in graph.distances(self.keyframe, _TWO_EDGES)
        offset = link.mean.compose(other.pose.mean).relative_to(self.pose.mean)
        return offset.distance < _SAME_PLACE[0] and abs(offset.yaw) < _SAME_PLACE[1]
