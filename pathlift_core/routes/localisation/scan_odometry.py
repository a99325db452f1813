"""Wheel odometry, corrected by matching each scan against the last few metres' scans."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.wheel_calibration import WheelCalibration
from pathlift_core.routes.sensing.band_scan import BandScan
from pathlift_core.routes.sensing.registration import Alignment, align, compare, is_matched
from pathlift_core.routes.sensing.submap import Submap

_KEY_SPACING = np.array([0.4, 0.4])  # m and rad between the scans that are kept
_KEPT_SCANS = 24
_KEPT_RANGE = 4.0  # m
_WIDEST_GAP = 1.4  # rad between two scans' headings
_WIDE_DRIVE = 3.0  # m
# The variance of (x, y, yaw) that wheels gain in a metre, in a radian, and in a step at rest.
_NOISE = np.array([[3e-3, 3e-3, 1e-3], [2e-4, 2e-4, 2e-3], [2e-6, 2e-6, 2e-6]])
_MATCHED_NOISE = 0.15  # share of that which is left where scans match
_SURE = np.diag([0.05, 0.05, 0.02]) ** 2
_TOP_SPEEDS = (3.0, 6.0)  # m/s and rad/s, of any robot
_TOP_ACCELERATIONS = (3.0, 8.0)  # m/s² and rad/s²
_STEP_SLACK = (0.12, 0.25)  # m and rad
_USUAL_PERIOD = 0.25  # s, where the stamps do not tell
_STRANGE_SCANS = 3  # in a row, after which the robot has been carried
_CARRIED_CONFLICT = 0.5
_FEWEST_CONFLICTS = 20


class OdometryStep(NamedTuple):
    step: UncertainPose  # in the body frame of the last update
    is_key: bool = False  # Its scan was kept.
    has_jumped: bool = False  # Odometry reported another step, which the robot cannot have taken.
    is_broken: bool = False  # The robot is no longer where the step says.


class ScanOdometry:
    def __init__(self) -> None:
        self.pose = Pose()  # in a frame of its own, which does not jump
        self._covariance = np.zeros((3, 3))  # since the last kept scan
        self._last: tuple[float, Pose] | None = None
        self._wheels = WheelCalibration()
        self._reported = Pose()  # the last step
        self._accepted = Pose()
        self._period = _USUAL_PERIOD
        self._scans: deque[tuple[Pose, BandScan]] = deque(maxlen=_KEPT_SCANS)
        self._key_pose: Pose | None = None
        self._submap: Submap | None = None  # in the frame of `_key_pose`
        self._strange_scans = 0

    @property
    def is_wide(self) -> bool:
        """Whether the kept scans look all round, or come from a few metres of driving."""
        poses = [pose.relative_to(self.pose) for pose, _ in self._scans]
        yaws = np.sort([pose.yaw for pose in poses])
        widest_gap = np.diff(yaws, append=yaws[:1] + math.tau).max(initial=0)
        return bool(poses and (widest_gap < _WIDEST_GAP or poses[0].distance > _WIDE_DRIVE))

    def surroundings(self) -> tuple[Submap, Pose] | None:
        """The kept scans, and the robot's pose in their frame."""
        if self._submap is None or self._key_pose is None:
            return None
        return self._submap, self.pose.relative_to(self._key_pose)

    def update(self, stamp: float, odometry: Pose, scan: BandScan | None) -> OdometryStep:
        before = self.pose
        steps = self._possible_steps(stamp, odometry)
        step, information = self._match(steps, scan)
        self._accepted = self.pose.relative_to(before)
        has_jumped = step.mean is not self._reported
        is_broken = self._was_carried(scan, has_jumped)
        if is_broken:
            self._scans.clear()
            self._key_pose = None
            self._submap = None
        left = np.linalg.inv(np.eye(3) + _SURE @ information)
        if not (is_broken or has_jumped):
            self._wheels.update(self._reported, self._accepted, 1 - left[0, 0])
        noise = left @ step.covariance @ left.T + _MATCHED_NOISE * self._wheel_noise(step.mean)
        return OdometryStep(
            UncertainPose(self._accepted, noise), self._keep(scan), has_jumped, is_broken
        )

    def _possible_steps(self, stamp: float, odometry: Pose) -> list[UncertainPose]:
        """What odometry reports; or, where that may be a jump, first what the robot was doing."""
        then, before = self._last or (stamp, odometry)
        self._last = (stamp, odometry)
        period = stamp - then if stamp > then else _USUAL_PERIOD
        share = min(period / self._period, 2.0)
        self._period = period
        expected = _scaled(self._reported, share)
        self._reported = self._wheels.corrected(odometry.relative_to(before))
        reported = UncertainPose(self._reported, self._wheel_noise(self._reported))

        surprise = self._reported.relative_to(expected)
        smooth = np.add(_STEP_SLACK, np.multiply(_TOP_ACCELERATIONS, period**2 / 2))
        continued = _scaled(self._accepted, share)
        if _is_within(surprise, smooth) or _is_within(
            self._reported.relative_to(continued), smooth
        ):
            return [reported]
        guess = UncertainPose.within(continued, 0.1, 0.15)
        if _is_within(self._reported, np.add(_STEP_SLACK, np.multiply(_TOP_SPEEDS, period))):
            return [guess, reported]
        return [guess]

    def _match(
        self, steps: list[UncertainPose], scan: BandScan | None
    ) -> tuple[UncertainPose, Array]:
        """Take the step that fits best. Returns it, and the match's information in body axes."""
        surroundings = self.surroundings()
        if surroundings is None or scan is None or self._key_pose is None:
            self.pose = self.pose.compose(steps[0].mean)
            return steps[0], np.zeros((3, 3))
        submap, pose = surroundings
        here = UncertainPose(pose, self._covariance)
        fits = [align(scan.points, submap, here.compose(step)) for step in steps]

        def support(fit: Alignment) -> int:
            return int(is_matched(scan.points.moved(fit.pose.mean), submap).sum())

        chosen = int(len(fits) > 1 and support(fits[1]) > 1.15 * support(fits[0]))
        fit = fits[chosen]
        self.pose = self._key_pose.compose(fit.pose.mean)
        self._covariance = fit.pose.covariance
        to_body = UncertainPose(Pose(yaw=-pose.yaw))
        return steps[chosen], to_body.compose(UncertainPose(Pose(), fit.information)).covariance

    def _was_carried(self, scan: BandScan | None, has_jumped: bool) -> bool:
        """Whether the scans have stopped agreeing with those just before them."""
        surroundings = self.surroundings()
        if surroundings is None or scan is None:
            return False
        submap, pose = surroundings
        is_strange = False
        if 2 * is_matched(scan.points.moved(pose), submap).sum() < len(scan.points.places):
            agreement = compare(Submap([(Pose(), scan)]), submap, pose)
            is_strange = agreement.conflict > _CARRIED_CONFLICT
            is_strange &= agreement.added + agreement.missing > _FEWEST_CONFLICTS
        self._strange_scans = self._strange_scans + 1 if is_strange else 0
        return self._strange_scans >= (1 if has_jumped else _STRANGE_SCANS)

    def _keep(self, scan: BandScan | None) -> bool:
        if self._key_pose is not None and (self._submap is not None or scan is None):
            moved = self.pose.relative_to(self._key_pose)
            if self._strange_scans or _is_within(moved, _KEY_SPACING):
                return False
        self._key_pose = self.pose
        self._covariance = np.zeros((3, 3))
        self._strange_scans = 0
        if scan is not None:
            self._scans.append((self.pose, scan))
        placed = [(pose.relative_to(self.pose), kept) for pose, kept in self._scans]
        near = [(pose, kept) for pose, kept in placed if pose.distance < _KEPT_RANGE]
        self._submap = Submap(near) if near else None
        return True

    def _wheel_noise(self, step: Pose) -> Array:
        variances = np.array([step.distance, abs(step.yaw), 1]) @ _NOISE
        variances[0] *= self._wheels.doubt
        return np.diag(variances)


def _scaled(step: Pose, share: float) -> Pose:
    return Pose(share * step.x, share * step.y, wrap_angle(share * step.yaw))


def _is_within(step: Pose, limits: Array) -> bool:
    return bool(step.distance <= limits[0] and abs(step.yaw) <= limits[1])
