"""The belief as one pose in the map frame, for people and for other software."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference
from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.spots import FARTHEST

_NEIGHBOURHOOD = 1.5  # m along edges
# A fit to the map knows nothing of the map's own errors, nor of the sensors' calibration.
_LEAST_ERROR = np.diag([0.03, 0.03, 0.02]) ** 2  # m, m, rad


@dataclass(frozen=True, eq=False)
class Location:
    route: RouteMap
    stamp: float
    pose: UncertainPose  # in the map frame
    odom: Pose  # that frame, in the map frame
    keyframe: int  # the nearest
    confidence: float  # the probability that this is the right place
    is_sure: bool
    way: Sequence[int] = ()  # the keyframes that it plans to pass

    @property
    def near(self) -> str:
        """In words, by the nearest named place."""
        places = self.route.places
        if not places:
            return f"at keyframe {self.keyframe}"
        gaps = lengths(self.route.poses[list(places.values()), :2] - self.pose.mean.position)
        return f'{gaps.min():.1f} m from "{printable(list(places)[gaps.argmin()])}"'


class Locator:
    """Where no hypothesis is likelier than "elsewhere", odometry carries the last pose on."""

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._odom: Pose | None = None

    def suggest(self, pose: Pose, in_odom: Pose) -> None:
        """The robot is said to be at that pose in the map frame."""
        self._odom = pose.compose(in_odom.inverse())

    def locate(
        self, belief: Belief, believed: Hypothesis | None, in_odom: Pose, stamp: float
    ) -> Location | None:
        """None until there has been a hypothesis or a suggestion."""
        sure = belief.sure()
        believed = sure or believed
        if believed and (believed.weight > belief.elsewhere or self._odom is None):
            mean = self._in_map_frame(believed.place).mean
            self.suggest(mean, in_odom)
            keyframe = believed.place.keyframe
            confidence = min(belief.share_at(believed.place), 1.0)
        elif self._odom:
            mean = self._odom.compose(in_odom)
            keyframe = int(lengths(self._route.poses[:, :2] - mean.position).argmin())
            confidence = 0.0
        else:
            return None
        assert self._odom is not None
        spread = self._spread_at(sure.place, mean) if sure else self._spread_of(belief, mean)
        pose = UncertainPose(mean, spread + _LEAST_ERROR)
        return Location(self._route, stamp, pose, self._odom, keyframe, confidence, bool(sure))

    def _spread_at(self, place: MapPose, mean: Pose) -> Array:
        """Where the layout is strained, the keyframes nearby each put the robot elsewhere."""
        links = self._route.graph.layout_around(place.keyframe, _NEIGHBOURHOOD).items()
        others = [self._pose(n).compose(place.pose.mean.relative_to(link)) for n, link in links]
        offsets = np.array([difference(other, mean) for other in others])
        return self._in_map_frame(place).covariance + offsets.T @ offsets / len(offsets)

    def _spread_of(self, belief: Belief, mean: Pose) -> Array:
        """The mean square error of the whole belief. "Elsewhere" is anywhere by the map."""
        offsets = self._route.poses[:, :2] - mean.position
        anywhere = np.diag([FARTHEST**2, FARTHEST**2, math.pi**2]) / 3
        anywhere[:2, :2] += offsets.T @ offsets / len(offsets)
        spread = belief.elsewhere * anywhere
        for one in belief.hypotheses:
            pose = self._in_map_frame(one.place)
            offset = difference(pose.mean, mean)
            spread += one.weight * (pose.covariance + np.outer(offset, offset))
        return spread

    def _in_map_frame(self, place: MapPose) -> UncertainPose:
        return UncertainPose(self._pose(place.keyframe)).compose(place.pose)

    def _pose(self, keyframe: int) -> Pose:
        return Pose(*self._route.poses[keyframe].tolist())
