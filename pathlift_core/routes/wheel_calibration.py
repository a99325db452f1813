"""Learns the wheels' steady errors from what scan matching corrects.

Along a bare corridor, scans tell nothing, and a radius that is 3 % off moves the robot by 0.6 m in
20 m. Elsewhere some of each error survives the match, and adds up round a loop.
"""

import numpy as np

from pathlift_core.geometry.poses import Pose

_MEMORY = 10.0  # m of driving over which the estimates settle
# In metres and radians for each metre. More than this is a slip or a bad match, and not the wheels.
_LARGEST_ERRORS = np.array([0.1, 0.1])
_LARGEST_CORRECTIONS = np.array([0.3, 0.3])


class WheelCalibration:
    def __init__(self) -> None:
        self._errors = np.zeros(2)  # the distance and the turn that the wheels miss in a metre

    def corrected(self, step: Pose) -> Pose:
        distance, turn = (self._errors * step.x).tolist()
        return Pose(step.x + distance, step.y, step.yaw + turn)

    def update(self, corrected: Pose, matched: Pose) -> None:
        """With one step, as `corrected` gave it and as the scans did."""
        limits = _LARGEST_CORRECTIONS * abs(corrected.x)
        surprise = np.clip((matched.x - corrected.x, matched.yaw - corrected.yaw), -limits, limits)
        errors = self._errors + np.sign(corrected.x) * surprise / _MEMORY
        self._errors = errors.clip(-_LARGEST_ERRORS, _LARGEST_ERRORS)
