"""Keeps the guard's memory fixed to the building, by what a route map says of odometry's errors."""

import math

from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.types import Approach

_MOVED = 0.005  # m and rad between two priors


class Anchor:
    """Odometry errs by degrees in half a turn, which moves a box that is out of view by its margin.

    At a station the memory follows the measured approach. Elsewhere it follows only the heading:
    someone who walks ahead can falsify a measured distance, and hardly a turn.
    """

    def __init__(self) -> None:
        self._last: tuple[bool, Pose, Pose] | None = None  # the gear, the way's end, and the robot
        self._last_error = 0.0  # rad; several frames may share one prior

    def turn(self, memory: ObstacleMemory, error: float, seen_from: Pose) -> None:
        """Before `hold`. `error` is a prior's `turn_error`, and `seen_from` its pose in odom."""
        is_new = error != self._last_error
        self._last_error = error
        if is_new and error and math.isfinite(error) and not self._last:
            memory.shift(seen_from.compose(Pose(yaw=error)).compose(seen_from.inverse()))

    def hold(self, memory: ObstacleMemory, approach: Approach | None, seen_from: Pose) -> None:
        """Before the memory's update. Both the approach and the robot's pose then are in odom."""
        last = self._last
        self._last = None
        if approach:
            self._last = (approach.is_reverse, Pose(*approach.poses[-1]), seen_from)
        if last and last[0] and not self._last:
            memory.start_again()
        elif last and self._last and last[0] == self._last[0]:
            # For a robot that stands, it is the measurement that has changed, and not odometry.
            has_moved = max(map(abs, seen_from.relative_to(last[2]))) > _MOVED
            drift = self._last[1].compose(last[1].inverse())
            if has_moved and self._last[1].relative_to(last[1]).distance < 0.1:
                memory.shift(drift)
