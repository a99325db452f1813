"""Recent poses, looked up by time."""

from bisect import bisect_left
from collections import deque

from pathlift_core.geometry.poses import Pose

_KEPT = 5.0  # s
_SAME_TIME = 1e-3  # s


class PoseHistory:
    def __init__(self) -> None:
        self._poses: deque[tuple[float, Pose]] = deque()

    def add(self, time: float, pose: Pose) -> None:
        if self._poses and time <= self._poses[-1][0]:
            if time > self._poses[0][0]:
                return  # It was repeated, or overtaken on the way.
            self._poses.clear()  # Time has started again.
        self._poses.append((time, pose))
        while self._poses[0][0] < time - _KEPT:
            self._poses.popleft()

    def clear(self) -> None:
        self._poses.clear()

    def latest(self) -> tuple[float, Pose] | None:
        return self._poses[-1] if self._poses else None

    def at(self, time: float) -> Pose | None:
        """Interpolated, and never extrapolated."""
        index = bisect_left(self._poses, time - _SAME_TIME, key=lambda entry: entry[0])
        if index == len(self._poses):
            return None
        later, after = self._poses[index]
        if later - time <= _SAME_TIME:
            return after
        if index == 0:
            return None
        earlier, before = self._poses[index - 1]
        return before.towards(after, (time - earlier) / (later - earlier))
