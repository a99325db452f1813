"""Where on a route map the robot is, from whichever inputs it has."""

import math
from dataclasses import dataclass

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.localisation.pose_filter import PoseFilter
from pathlift_core.routes.localisation.sequence_filter import SequenceFilter
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.types import Observation

_WHOLE_LOOK_UP = 1200  # ms; `locate` keeps no tick, and answers from one image if it can


@dataclass(frozen=True)
class Fix:
    """This places the robot by its nearest keyframe, and by its heading from that one.

    The heading is in radians, and left is positive.
    """

    keyframe: int
    yaw: float  # NaN if it is not known
    pose: Pose | None = None  # in the keyframe's body frame; None from images alone
    deviation: float = math.nan  # of that position, m


class Localiser:
    """Finds the robot anywhere on or near a route map, with no hint."""

    def __init__(self, route: RouteMap) -> None:
        if not isinstance(route, RouteMap):
            raise ValueError(f"route must be a RouteMap, not {type(route).__name__}")
        self._route = route
        self._has_poses = route.has_poses
        self._has_depth = route.has_depth
        self.poses = PoseFilter(route)
        self.sequence = SequenceFilter(route)

    def locate(self, seen: Observation) -> Fix | None:
        """Take the next observation, and say where the robot is, or None if that is unknown."""
        snapshot = self.snapshot(seen)
        if seen.odometry is None or not self.is_metric(seen):
            return self.locate_image(snapshot)
        self.poses.update(seen.stamp, seen.odometry, snapshot, _WHOLE_LOOK_UP)
        contenders = self.poses.contenders()
        if len(contenders) != 1 or contenders[0].is_on_trial:
            return None
        place = contenders[0].place
        return Fix(place.keyframe, place.pose.mean.yaw, place.pose.mean, place.pose.deviation)

    def locate_image(self, snapshot: Snapshot) -> Fix | None:
        found = self.sequence.update(snapshot)
        return None if found is None else Fix(*found)

    def is_metric(self, seen: Observation) -> bool:
        """Metres need odometry both then and now, and depth at either time."""
        has_depth = self._has_depth or seen.depth is not None
        return self._has_poses and seen.odometry is not None and has_depth

    def snapshot(self, seen: Observation) -> Snapshot:
        if not isinstance(seen, Observation):
            raise ValueError(f"seen must be an Observation, not {type(seen).__name__}")
        snapshot = Snapshot.of(seen)
        self._route.assume_camera(*seen.calibration())
        return snapshot
