"""Learns how the wheels err, and how late the sensors are, from what scan matching corrects.

Along a bare corridor, scans tell nothing, and a radius that is 3 % off moves the robot by 0.6 m in
20 m. In a quick turn, a scan that is 0.1 s late is 6 degrees behind.
"""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import difference, shifted

# The variance of (x, y, yaw) that ordinary wheels gain in a metre, in a radian, and at rest.
_NOISE = np.array([[3e-3, 3e-3, 1e-3], [2e-4, 2e-4, 2e-3], [2e-6, 2e-6, 2e-6]])
_NOISE_SCALES = (0.2, 100.0)  # the range of these wheels' variance, against that
_MEMORY = 40  # steps over which the noise is averaged
# Deviations, before any driving: shares of distance and of turn, drift in rad/m, and lag in s.
_ERRORS = np.array([0.03, 0.03, 0.03, 0.15])


class WheelCalibration:
    """A Kalman filter over the four steady errors, beside a running estimate of the noise."""

    def __init__(self) -> None:
        self._errors = np.zeros(len(_ERRORS))
        self._covariance = np.diag(_ERRORS**2)
        self._scales = np.array([1.0, 1.0, 4.0])
        self._jacobian = np.zeros((3, len(_ERRORS)))  # of the last step, by the errors

    @property
    def lag(self) -> float:
        """By which the sensors are behind odometry, s."""
        return float(self._errors[-1])

    def corrected(self, step: Pose, speeding_up: Array) -> Pose:
        """`speeding_up` is the change of (x, y, yaw) velocity since the step before."""
        self._jacobian = np.zeros((3, len(_ERRORS)))
        self._jacobian[0, 0] = step.x
        self._jacobian[2, 1:3] = (step.yaw, step.x)
        self._jacobian[:, 3] = -speeding_up
        return shifted(step, self._jacobian @ self._errors)

    def noise(self, step: Pose) -> Array:
        """The covariance of the step that was last corrected."""
        unlearned = self._jacobian @ self._covariance @ self._jacobian.T
        return np.diag(self._scales * _ordinary_variances(step)) + unlearned

    def least_variances(self, step: Pose) -> Array:
        """These wheels', or ordinary ones' if that is less."""
        return self._scales.clip(max=1) * _ordinary_variances(step)

    def update(self, corrected: Pose, matched: Pose, shares: Array) -> None:
        """With that step as the scans gave it. `shares` is their say in each axis, from 0 to 1.

        Every correction counts. Scans have most say in a step that happens to read long, so those
        alone would teach it that the wheels always do.
        """
        variances = _ordinary_variances(corrected)
        for axis, (row, share) in enumerate(zip(self._jacobian, shares, strict=True)):
            correction = difference(matched, corrected)[axis]
            expected = self._scales[axis] * variances[axis] + row @ self._covariance @ row
            # One slip must not pass for a change of radius.
            spread = max(expected, correction**2 / 4)
            gain = self._covariance @ row / spread
            self._errors += gain * correction
            self._covariance -= np.outer(gain, gain) * spread * max(share, 0)
            if share > 0.3:
                seen = min(correction**2 / share, 9 * expected) / variances[axis]
                self._scales[axis] += (seen - self._scales[axis]) / _MEMORY
        self._scales = self._scales.clip(*_NOISE_SCALES)
        self._errors = self._errors.clip(-3 * _ERRORS, 3 * _ERRORS)
        self._covariance += (
            np.diag(_ERRORS**2) * corrected.distance / 1000
        )  # Loads and floors vary.


def _ordinary_variances(step: Pose) -> Array:
    return np.array([step.distance, abs(step.yaw), 1]) @ _NOISE
