"""Inputs that keep coming, with fresh stamps, but cannot be true."""

import math
from typing import Any

from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.geometry.robot import Robot

_VISIBLE_MOVE = (0.01, 0.01)  # m and rad, which change any real image
_JUMP = (0.15, 0.25)  # m and rad, beyond twice what the limits allow
_BRISK = (0.1, 0.25)  # m/s and rad/s, above most bases' dead bands
WIDEST_BAND = (0.15, 0.5)  # m/s and rad/s; a base that ignores more is stalled
_SETTING_OFF = 1.0  # s that a base at rest may take, beyond its latency


def _is_farther(a: Pose, b: Pose, distance: float, turn: float) -> bool:
    return math.dist(a.position, b.position) > distance or abs(wrap_angle(a.yaw - b.yaw)) > turn


class FreezeCheck:
    """A sensor that repeats one reading while the robot moves."""

    def __init__(self) -> None:
        self._last = memoryview(b"")
        self._taken_at = Pose()
        self._is_frozen = False

    def is_frozen(self, content: Any, pose: Pose) -> bool:
        """`content` is kept, not copied. A live sensor's differs within its first few bytes."""
        reading = memoryview(content).cast("B")
        if reading != self._last:
            self._last = reading
            self._taken_at = pose
            self._is_frozen = False
        self._is_frozen |= _is_farther(self._taken_at, pose, *_VISIBLE_MOVE)
        return self._is_frozen


class JumpCheck:
    """Odometry that moves farther than the robot can."""

    def __init__(self, robot: Robot) -> None:
        self._limits = robot.max_speed, robot.max_turn_rate
        self._last: tuple[float, Pose] | None = None

    def has_jumped(self, stamp: float, pose: Pose) -> bool:
        if not pose.is_finite:
            return False
        then, before = self._last or (stamp, pose)
        self._last = (stamp, pose)
        # After a second, the robot has been stopped for the gap. Stamps may also be left out.
        elapsed = min(abs(stamp - then), 1.0) or 1.0
        allowed = (j + 2 * limit * elapsed for j, limit in zip(_JUMP, self._limits, strict=True))
        return _is_farther(before, pose, *allowed)


class StallCheck:
    """Odometry that stays exactly the same while the robot is told to move."""

    def __init__(self, robot: Robot, timeout: float) -> None:
        self._timeout = timeout
        self._from_rest = robot.latency + _SETTING_OFF
        self._pose = Pose()
        self.reset()

    def reset(self) -> None:
        self._is_stalled = False
        self.pushed = 0.0  # s
        self._patience = self._from_rest  # s

    def is_stalled(self, pose: Pose, command: tuple[float, float], dt: float) -> bool:
        """`command` has held for `dt`. A stall lasts until the pose changes, or a reset."""
        is_brisk = any(abs(part) > least for part, least in zip(command, _BRISK, strict=True))
        # A turn that ends inside the dead band stops the wheels, until the tracker has learned it.
        may_be_in_band = abs(command[0]) <= _BRISK[0] and abs(command[1]) <= WIDEST_BAND[1]
        if pose != self._pose:
            self._is_stalled = False
            self._pose = pose
            self.pushed = 0.0
            self._patience = self._timeout if is_brisk else self._from_rest
        elif is_brisk:
            self.pushed += dt
        self._is_stalled |= self.pushed > (self._from_rest if may_be_in_band else self._patience)
        return self._is_stalled
