"""Notices a robot that tries to go on, but gets nowhere."""

import math

from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.types import UNDER_WAY, Status, code_of

_PATIENCE = 10.0  # s
_DISTANCE = 0.3  # m
_TURN = 2.5  # rad in one direction, as when it looks for its route
_TRYING = UNDER_WAY | {Status.LOOKING, Status.BACKING_OFF}
NO_PROGRESS = Status.BLOCKED.worded(f"{Status.BLOCKED}: it tries, but makes no progress")


class ProgressCheck:
    def __init__(self) -> None:
        self._since = math.inf  # s
        self._start = Pose()
        self._yaw = 0.0
        self._turned = 0.0  # rad

    def explain(self, reason: str, pose: Pose, now: float) -> str:
        """The reason to report for this tick."""
        code = code_of(reason)
        if not pose.is_finite or (code not in _TRYING and code is not Status.BLOCKED):
            self._since = math.inf
            return reason
        self._turned += wrap_angle(pose.yaw - self._yaw) * (code is Status.TURNING)
        self._yaw = pose.yaw
        has_moved = math.dist(pose.position, self._start.position) > _DISTANCE
        if has_moved or abs(self._turned) > _TURN or now < self._since:
            self._since = now
            self._start = pose
            self._turned = 0.0
        return NO_PROGRESS if code in _TRYING and now - self._since > _PATIENCE else reason
