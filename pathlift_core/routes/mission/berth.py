"""Where the robot is on a station's approach, for as long as it stays there."""

import math

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.mission.gauge import LEAST_SHARE, LOOSE, Marks, rolled
from pathlift_core.routes.mission.station import Station
from pathlift_core.routes.sensing.snapshot import Snapshot

_NEWS = 0.1  # m that the robot must move, before another view counts beside the last
_ALIKE = 0.5  # rad within which two views overlap enough


class Berth:
    """It measures against the nearest keyframe, and carries that on by odometry."""

    def __init__(self, station: Station, pose: Pose) -> None:
        """`pose` is a first guess, in the station's body frame."""
        self.station = station
        self._index = self._nearest(pose)
        guess = pose.relative_to(station.poses[self._index].mean)
        self._counted = UncertainPose(guess, LOOSE.covariance)  # in that keyframe's body frame
        self._since = Pose()  # the step from there
        self._latest = self._counted
        self.share = math.nan  # of the last view that fitted
        self.blind = 0.0  # m driven since a view last did

    @property
    def pose(self) -> UncertainPose:
        """In the station's body frame."""
        return self.station.poses[self._index].compose(self._latest)

    def update(self, step: Pose, view: Snapshot | None) -> None:
        """With no view, it goes by odometry alone."""
        self._since = self._since.compose(step)
        self._latest = prior = self._counted.compose(rolled(self._since))
        self.blind += step.distance
        self.share = math.nan
        nearest = self._nearest(self.pose.mean)
        while nearest != self._index:
            is_inward = nearest < self._index
            link = self.station.links[self._index - is_inward]
            prior = (link if is_inward else link.inverse()).compose(prior)
            self._index += -1 if is_inward else 1
            self._latest, self._counted, self._since = prior, prior, Pose()
        if view is None or abs(prior.mean.yaw) > _ALIKE:
            return
        self._latest, self.share = self.station.marks[self._index].fit(Marks(view), prior)
        if self.share > LEAST_SHARE:
            self.blind = 0.0
            if self._since.distance > _NEWS:
                self._counted, self._since = self._latest, Pose()

    def _nearest(self, pose: Pose) -> int:
        offsets = [pose.relative_to(one.mean) for one in self.station.poses]
        return min(range(len(offsets)), key=lambda n: offsets[n].distance + abs(offsets[n].yaw))
