"""Wheel odometry, corrected by matching each scan against the last few metres' scans."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes.localisation.wheel_calibration import WheelCalibration
from pathlift_core.routes.sensing.feature_pose import AGREEING, fit_features
from pathlift_core.routes.sensing.registration import Alignment, align
from pathlift_core.routes.sensing.scan import Scan
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Agreement, Submap
from pathlift_core.types import Observation

_KEY_SPACING = (0.4, 0.4)  # m and rad between the scans that are kept
_KEPT_SCANS = 24
KEPT_RANGE = 4.0  # m
_MATCHED_NOISE = 0.15  # share of the wheels' variance that is left where scans match
_SLIP = UncertainPose.within(Pose(), 0.2, 0.15)  # the heavy tail of a step's error
_SLIP_EVIDENCE = 1.5  # patches by which a slip must fit better than what the wheels say
_TOP_SPEEDS = (3.0, 6.0)  # m/s and rad/s, of any robot
_TOP_ACCELERATIONS = (3.0, 8.0)  # m/s² and rad/s²
_STEP_SLACK = (0.12, 0.25)  # m and rad
_LOOSE_HEADING = 0.015  # rad of deviation, about what features leave
_STRANGE_SCANS = 3  # in a row, after which the scans before them are given up


class OdometryStep(NamedTuple):
    view: Snapshot
    step: UncertainPose  # in the body frame of the last update
    live: Submap | None = None  # the view's scan, less what is on the lens
    is_key: bool = False  # Its scan was kept.
    novelty: float = 0.0  # of a scan that was kept: the share that was not seen before
    has_jumped: bool = False  # Odometry reported another step, which the robot cannot have taken.
    is_broken: bool = False  # The view is blocked, or the robot is not where the step says.
    turn_error: float = 0.0  # rad that the wheels' turn had, beyond the step's


class ScanOdometry:
    def __init__(self) -> None:
        self.pose = Pose()  # in a frame of its own, which does not jump
        self.wheels = WheelCalibration()
        self.scans: deque[tuple[Pose, Scan | None]] = deque(maxlen=_KEPT_SCANS)  # oldest first
        self._submap: Submap | None = None  # of those, in the frame of the last
        self._key_view = Snapshot()  # of the last of them
        self._covariance = np.zeros((3, 3))  # since then
        self._last: tuple[float, Pose] | None = None
        self._velocity = Pose()  # by the wheels
        self._matched_velocity = Pose()
        self._strange_scans = 0

    def surroundings(self) -> Submap | None:
        """The kept scans, in the body frame."""
        placed = [(pose.relative_to(self.pose), scan) for pose, scan in self.scans if scan]
        return Submap(placed) if placed else None

    def update(self, seen: Observation) -> OdometryStep:
        assert seen.odometry is not None
        then, before = self._last or (seen.stamp, seen.odometry)
        self._last = (seen.stamp, seen.odometry)
        period = seen.stamp - then if seen.stamp > then else PRIOR_PERIOD
        wheels = seen.odometry.relative_to(before)
        reported, *others = self._possible_steps(wheels, period)
        steps = [step for step in (*others, reported) if step]
        view = Snapshot.of(seen, _scaled(steps[0].mean, 1 / period))
        scan = view.scan
        if scan and self._key_view.scan and not self._is_at_key(steps[0].mean, 0.5):
            scan = scan.without_marks(self._key_view.scan)
        live = Submap.of(scan) if scan else None

        start = self.pose
        step, information = self._match(steps, live)
        matched = self.pose.relative_to(start)
        self._matched_velocity = _scaled(matched, 1 / period)
        has_jumped = step is not reported
        since_key = self.pose.relative_to(self.scans[-1][0]) if self.scans else Pose()
        agreement = self._submap.compare(live, since_key) if self._submap and live else None
        is_broken = self._has_lost_hold(agreement, has_jumped)
        left = np.linalg.inv(np.eye(3) + step.covariance @ information)
        if is_broken:
            self.scans.clear()
        elif not (has_jumped or self._strange_scans):
            self.wheels.update(step.mean, matched, 1 - left.diagonal())
        # Where scans hold the pose, their errors do not add up from one step to the next.
        left = np.linalg.inv(np.eye(3) + np.diag([0.05, 0.05, 0.02]) ** 2 @ information)
        noise = left @ step.covariance @ left.T + np.diag(
            _MATCHED_NOISE * self.wheels.least_variances(matched)
        )
        if self.scans and not self._is_at_key(Pose(), 1):
            self._steady_by_image(view)
        is_key = self._keep(scan)
        novelty = 0.0
        if is_key:
            self._key_view = view
            is_all_new = is_broken or len(self.scans) == 1
            novelty = 1.0 if is_all_new else _novelty(live, agreement, since_key)
        step = UncertainPose(self.pose.relative_to(start), noise)
        turn_error = wrap_angle(wheels.yaw - step.mean.yaw)
        return OdometryStep(view, step, live, is_key, novelty, has_jumped, is_broken, turn_error)

    def _possible_steps(self, wheels: Pose, period: float) -> list[UncertainPose | None]:
        """What odometry reports, if that can be; and if it may be a jump, the robot's going on."""
        velocity = _scaled(wheels, 1 / period)
        smooth = np.add(_STEP_SLACK, np.multiply(_TOP_ACCELERATIONS, period**2 / 2))
        expected = [_scaled(one, period) for one in (self._velocity, self._matched_velocity)]
        is_smooth = any(_is_within(wheels.relative_to(one), smooth) for one in expected)
        is_possible = _is_within(wheels, np.add(_STEP_SLACK, np.multiply(_TOP_SPEEDS, period)))
        was_smooth = _is_within(expected[0].relative_to(expected[1]), smooth)
        speeding_up = np.subtract(velocity, self._velocity) * (is_smooth and was_smooth)
        self._velocity = velocity
        corrected = self.wheels.corrected(wheels, speeding_up)
        reported = UncertainPose(corrected, self.wheels.noise(corrected))
        if is_smooth:
            return [reported]
        return [reported if is_possible else None, UncertainPose(expected[1], _SLIP.covariance / 2)]

    def _match(
        self, steps: list[UncertainPose], live: Submap | None
    ) -> tuple[UncertainPose, Array]:
        """Take the step that fits best. Returns it, and the match's information in body axes.

        What may be a person is left out, as one who walks ahead would drag the robot along.
        """
        submap = self._submap
        if submap is None or live is None:
            self.pose = self.pose.compose(steps[0].mean)
            return steps[0], np.zeros((3, 3))
        key = self.scans[-1][0]
        here = UncertainPose(self.pose.relative_to(key), self._covariance)
        points = live.points.select(~live.points.is_loose)

        def fit(step: UncertainPose, is_slip: bool) -> tuple[float, Alignment, UncertainPose]:
            prior = here.compose(step)
            cost = _SLIP_EVIDENCE * (is_slip + (step is not steps[0]))
            if is_slip:  # The prior is widened only in the direction that the scan asks for.
                free = align(points, submap, prior.compose(_SLIP)).pose.mean
                shift = difference(free, prior.mean)
                cost += shift**2 @ (1 / _SLIP.covariance.diagonal())
                prior = UncertainPose(free, prior.covariance + np.outer(shift, shift))
            return cost, align(points, submap, prior), step

        fits = [fit(step, is_slip) for step in steps for is_slip in (False, True)]
        usual = fits[0][1].pose.mean
        _, found, step = max(
            fits, key=lambda one: submap.gain(live, one[1].pose.mean, usual) - one[0]
        )
        self.pose = key.compose(found.pose.mean)
        self._covariance = found.pose.covariance
        to_body = UncertainPose(Pose(yaw=-here.mean.yaw))
        return step, to_body.compose(UncertainPose(Pose(), found.information)).covariance

    def _steady_by_image(self, view: Snapshot) -> None:
        """Where no surface holds the heading, as across a hall, the image's features do."""
        if self._covariance[2, 2] < _LOOSE_HEADING**2:
            return
        key = self.scans[-1][0]
        since = UncertainPose(self.pose.relative_to(key), self._covariance)
        fit = fit_features(view, self._key_view)
        if fit and since.disagreement(fit.pose) < AGREEING:
            since = since.fused(fit.pose)
            self.pose, self._covariance = key.compose(since.mean), since.covariance

    def _has_lost_hold(self, agreement: Agreement | None, has_jumped: bool) -> bool:
        """Whether the scans have stopped agreeing with those just before them."""
        if agreement is None:
            return False
        is_strange = (agreement.added + agreement.missing).sum() > agreement.matched.sum() + 1
        self._strange_scans = self._strange_scans + 1 if is_strange else 0
        return self._strange_scans >= (1 if has_jumped else _STRANGE_SCANS)

    def _is_at_key(self, step: Pose, share: float) -> bool:
        moved = self.pose.compose(step).relative_to(self.scans[-1][0])
        return _is_within(moved, np.multiply(_KEY_SPACING, share))

    def _keep(self, scan: Scan | None) -> bool:
        is_first = not self.scans or (scan and self._submap is None)
        if not is_first and (self._strange_scans or self._is_at_key(Pose(), 1)):
            return False
        self._covariance = np.zeros((3, 3))
        self._strange_scans = 0
        self.scans.append((self.pose, scan))
        while self.scans[0][0].relative_to(self.pose).distance > KEPT_RANGE:
            self.scans.popleft()
        self._submap = self.surroundings()
        return True


def _novelty(live: Submap | None, agreement: Agreement | None, moved: Pose) -> float:
    """Plain walls match those before them, so a view is also new once it has been driven through.

    No sooner: a cupboard that is gone would count against the place again and again.
    """
    if live is None or agreement is None or not agreement.total.any():
        return min(moved.distance / KEPT_RANGE + abs(moved.yaw) / math.pi, 1.0)
    unseen = 1 - agreement.matched.sum() / agreement.total.sum()
    depth = max(np.ptp(np.quantile(live.points.places.real, (0.1, 0.9))), KEPT_RANGE)
    return float(min(max(unseen, moved.distance / depth), 1.0))


def _scaled(step: Pose, share: float) -> Pose:
    return Pose(share * step.x, share * step.y, share * step.yaw)


def _is_within(step: Pose, limits: Array) -> bool:
    return bool(step.distance <= limits[0] and abs(wrap_angle(step.yaw)) <= limits[1])
