"""Learns the wheels' steady errors from what scan matching corrects.

Along a bare corridor, scans tell nothing, and a radius that is 3 % off moves the robot by 0.6 m in
20 m. Elsewhere some of each error survives the match, and adds up round a loop.
"""

import math

import numpy as np

from pathlift_core.geometry.poses import Pose

_MEMORY = 10.0  # m of driving over which the estimates settle
# In metres and radians for each metre. More than this is a slip or a bad match, and not the wheels.
_LARGEST_ERRORS = np.array([0.1, 0.1])
_LARGEST_CORRECTIONS = np.array([0.3, 0.3])
_SETTLED = 0.2  # share of the variance in distance that no calibration takes away


class WheelCalibration:
    def __init__(self) -> None:
        self._errors = np.zeros(2)  # the distance and the turn that the wheels miss in a metre
        self._measured = 0.0  # m of driving whose length the scans have told

    @property
    def doubt(self) -> float:
        """The share of the variance in distance that is left."""
        return _SETTLED + (1 - _SETTLED) * math.exp(-self._measured / _MEMORY)

    def corrected(self, step: Pose) -> Pose:
        distance, turn = (self._errors * step.x).tolist()
        return Pose(step.x + distance, step.y, step.yaw + turn)

    def update(self, corrected: Pose, matched: Pose, share: float) -> None:
        """With one step, as `corrected` gave it and as the scans did.

        `share` is how much of a say they had in its length, from 0 to 1.
        """
        self._measured += share * abs(corrected.x)
        limits = _LARGEST_CORRECTIONS * abs(corrected.x)
        surprise = np.clip((matched.x - corrected.x, matched.yaw - corrected.yaw), -limits, limits)
        errors = self._errors + np.sign(corrected.x) * surprise / _MEMORY
        self._errors = errors.clip(-_LARGEST_ERRORS, _LARGEST_ERRORS)
