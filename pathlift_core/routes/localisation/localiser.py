"""Where on a route map the robot is, from whichever inputs it has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Integral

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.belief import Belief
from pathlift_core.routes.localisation.edge_tracking import EdgeTracking
from pathlift_core.routes.localisation.evidence import Evidence
from pathlift_core.routes.localisation.place_evidence import PlaceEvidence, heading_of
from pathlift_core.routes.localisation.pose_tracking import PoseTracking
from pathlift_core.routes.localisation.scan_odometry import OdometryStep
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
    `belief` is kept by poses where there is odometry. Otherwise it is kept along the map's edges,
    by `evidence`, or with none by place descriptors.
    """

    def __init__(
        self, route: RouteMap, start: str | int | None = None, evidence: Sequence[Evidence] = ()
    ) -> None:
        if not isinstance(route, RouteMap):
            raise ValueError(f"route must be a RouteMap, not {type(route).__name__}")
        self.route = route
        self._has_poses = route.has_poses
        self._has_depth = route.has_depth
        self._has_planar = route.has_planar
        self._by_poses = Belief(route.graph)
        self._poses = PoseTracking(route, self._by_poses)
        self._edges = EdgeTracking(route, evidence or [PlaceEvidence(route)])
        self.is_metric = self._has_poses  # in the last update
        self.motion = OdometryStep(Snapshot(), UncertainPose())  # of the last update
        route.prepare()
        if start is not None:
            self.suggest(start)

    @property
    def belief(self) -> Belief:
        return self._by_poses if self.is_metric else self._edges.belief

    @property
    def is_searching(self) -> bool:
        return self._poses.is_searching

    @property
    def needs_look(self) -> bool:
        return self._poses.needs_look or self._poses.is_disputed

    def suggest(self, start: str | int) -> None:
        """The robot is said to stand there now."""
        if not isinstance(start, Integral):
            start = self.route.keyframe_of(start)  # type: ignore[arg-type]
        if not 0 <= start < len(self.route):
            raise ValueError(f"the map has no keyframe {start}: it has {len(self.route)}")
        for tracking in (self._poses, self._edges):
            tracking.suggest(int(start))

    def look_again(self) -> None:
        """Check the next view against the places nearby, however little of it is new."""
        (self._poses if self.is_metric else self._edges).look_again()

    def surroundings(self) -> Submap | None:
        """What the last few metres' scans showed, in the body frame."""
        return self._poses.odometry.surroundings()

    def locate(self, seen: Observation) -> Fix | None:
        """Take the next observation, and say where the robot is, or None unless it is sure."""
        if not isinstance(seen, Observation):
            raise ValueError(f"seen must be an Observation, not {type(seen).__name__}")
        has_ranges = self._has_depth or self._has_planar or seen.depth is not None
        if self._has_poses and seen.odometry is not None and has_ranges:
            self.update(seen)
        elif seen.image is None:
            return None
        else:
            self.update_by_image(self.snapshot(seen))
        sure = self.belief.sure()
        if sure is None or not sure.place.is_on_route:
            return None
        keyframe, pose = sure.place.keyframe, sure.place.pose
        if not self.is_metric:
            return Fix(keyframe, heading_of(sure.place))
        in_map = Pose(*self.route.poses[keyframe].tolist()).compose(pose.mean)
        return Fix(keyframe, pose.mean.yaw, pose.mean, pose.deviation, in_map)

    def update(self, seen: Observation, period: float | None = None) -> None:
        """With a `period` in seconds, a search is spread over updates so that each keeps to it."""
        self.is_metric = True
        self.motion = self._poses.update(seen, period)

    def update_by_image(self, view: Snapshot, is_lost: bool = False) -> None:
        """A robot that `is_lost` does not drive along the route."""
        self.is_metric = False
        self.motion = OdometryStep(view, UncertainPose())
        self._edges.update(view, is_lost)

    def mismatch(self, seen: Observation) -> str:
        """Why a metric map cannot place a robot with these sensors; empty if it can."""
        kinds = ("colour", "depth", "a planar scanner")
        taught = (bool(self.route.index.keyframes), self._has_depth, self._has_planar)
        given = (seen.image is not None, seen.depth is not None, seen.scan is not None)
        colour, depth, planar = map(all, zip(taught, given, strict=True))
        if depth or planar or (colour and (self._has_depth or seen.depth is not None)):
            return ""
        then, now = (" and ".join(compress(kinds, has)) for has in (taught, given))
        return f"the map was taught with {then}, and cannot place a robot that has only {now}"

    def snapshot(self, seen: Observation) -> Snapshot:
        if seen.image is not None:
            self.route.assume_camera(*seen.calibration())
        return Snapshot.of(seen)
