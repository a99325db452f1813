"""A pose on a route map."""

import math
from dataclasses import dataclass

import numpy as np

from pathlift_core.geometry.uncertain_pose import UncertainPose, difference
from pathlift_core.routes.map.graph import RouteGraph

_NEIGHBOURHOOD = 2.0  # m along edges
_TURN_COST = 0.1  # m that a radian counts as, in choosing the nearest keyframe
_HYSTERESIS = 0.05  # m
_SAME_PLACE = (0.4, 0.3)  # m, rad
AT_KEYFRAME = 1.0  # m
ON_ROUTE = 1.5  # m from a keyframe, which is as far as a search looks
LONGEST_GAP = 2 * ON_ROUTE  # m that an edge may bridge unseen
LINKED = 6.0  # m along edges, within which the graph tells how two poses lie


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

    def covering(self, other: "MapPose", chance: float, graph: RouteGraph) -> "MapPose":
        """With the added doubt that, by this chance, the other is right. They must be linked."""
        if not graph.has_poses:
            return self
        link = graph.layout_around(self.keyframe, LINKED)[other.keyframe]
        offset = difference(link.compose(other.pose.mean), self.pose.mean)
        covariance = self.pose.covariance + chance * np.outer(offset, offset)
        return MapPose(self.keyframe, UncertainPose(self.pose.mean, covariance))

    @property
    def is_on_route(self) -> bool:
        return self.pose.mean.distance < ON_ROUTE

    def is_near(self, keyframe: int, graph: RouteGraph) -> bool:
        """Whether it is at that keyframe, facing any way."""
        link = graph.layout_around(self.keyframe, LINKED).get(keyframe)
        return bool(link and self.pose.mean.relative_to(link).distance < AT_KEYFRAME)

    def is_same(self, other: "MapPose", graph: RouteGraph, reach: float = _SAME_PLACE[0]) -> bool:
        """Whether they face alike, within `reach` metres. With no poses, near keyframes are."""
        if not graph.has_poses:
            return other.keyframe in graph.distances(self.keyframe, AT_KEYFRAME + 0.1)
        link = graph.layout_around(self.keyframe, LINKED).get(other.keyframe)
        if link is None:
            return False
        theirs = link.compose(other.pose.mean)
        offset = theirs.relative_to(self.pose.mean)
        return (
            offset.distance < reach + self.pose.deviation + other.pose.deviation
            and abs(offset.yaw) < _SAME_PLACE[1]
        )
