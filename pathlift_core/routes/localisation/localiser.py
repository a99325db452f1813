"""Where on a route map the robot is, from whichever inputs it has."""

import math
from dataclasses import dataclass
from numbers import Integral

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief
from pathlift_core.routes.localisation.pose_tracking import PoseTracking
from pathlift_core.routes.localisation.scan_odometry import OdometryStep
from pathlift_core.routes.localisation.sequence_filter import SequenceFilter
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap
from pathlift_core.types import Observation


@dataclass(frozen=True)
class Fix:
    """This places the robot by its nearest keyframe, and by its heading from that one.

    The heading is in radians, and left is positive.
    """

    keyframe: int
    yaw: float  # NaN if it is not known
    pose: Pose | None = None  # in the keyframe's body frame; None from images alone
    deviation: float = math.nan  # of that position, m
    map_pose: Pose | None = None  # in the map frame


class Localiser:
    """Finds the robot anywhere on or near a route map.

    `start` is a place's name or a keyframe's index. It is a hint, facing any way, and may be wrong.
    """

    def __init__(self, route: RouteMap, start: str | int | None = None) -> None:
        if not isinstance(route, RouteMap):
            raise ValueError(f"route must be a RouteMap, not {type(route).__name__}")
        self.route = route
        self._has_poses = route.has_poses
        self._has_depth = route.has_depth or route.has_planar
        self.belief = Belief(route.graph)
        self.motion = OdometryStep(Snapshot(), UncertainPose())  # of the last update
        self._poses = PoseTracking(route, self.belief)
        self.sequence = SequenceFilter(route)
        route.prepare()
        if start is not None:
            self.suggest(start)

    @property
    def is_searching(self) -> bool:
        return self._poses.is_searching

    @property
    def needs_look(self) -> bool:
        return self._poses.needs_look

    def suggest(self, start: str | int) -> None:
        """The robot is said to stand there now."""
        if not isinstance(start, Integral):
            start = self.route.keyframe_of(start)  # type: ignore[arg-type]
        if not 0 <= start < len(self.route):
            raise ValueError(f"the map has no keyframe {start}: it has {len(self.route)}")
        self._poses.suggest(int(start))

    def look_again(self) -> None:
        """Check the next view against the places nearby, however little of it is new."""
        self._poses.look_again()

    def surroundings(self) -> Submap | None:
        """What the last few metres' scans showed, in the body frame."""
        return self._poses.odometry.surroundings()

    def locate(self, seen: Observation) -> Fix | None:
        """Take the next observation, and say where the robot is, or None unless it is sure."""
        if not isinstance(seen, Observation):
            raise ValueError(f"seen must be an Observation, not {type(seen).__name__}")
        if not self.is_metric(seen):
            return self.locate_image(self.snapshot(seen))
        self.update(seen)
        sure = self.belief.sure()
        if sure is None or not sure.place.is_on_route:
            return None
        keyframe, pose = sure.place.keyframe, sure.place.pose
        in_map = Pose(*self.route.poses[keyframe].tolist()).compose(pose.mean)
        return Fix(keyframe, pose.mean.yaw, pose.mean, pose.deviation, in_map)

    def update(self, seen: Observation, pauses: int | None = None) -> None:
        """With `pauses`, a search goes only so far, a few milliseconds for each, until the next."""
        self.motion = self._poses.update(seen, pauses)

    def locate_image(self, snapshot: Snapshot) -> Fix | None:
        found = None if snapshot.image is None else self.sequence.update(snapshot)
        return None if found is None else Fix(*found)

    def is_metric(self, seen: Observation) -> bool:
        """Metres need odometry both then and now, and ranges at either time."""
        has_depth = self._has_depth or seen.depth is not None
        return self._has_poses and seen.odometry is not None and has_depth

    def snapshot(self, seen: Observation) -> Snapshot:
        if seen.image is not None:
            self.route.assume_camera(*seen.calibration())
        return Snapshot.of(seen)
