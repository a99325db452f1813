"""A policy's recent frames, chosen by their stamps, whatever the camera's rate."""

import math
from collections import deque
from typing import Generic, TypeVar

Frame = TypeVar("Frame")
_JITTER = 0.02  # share of the period by which a stamp may come early


class FrameBuffer(Generic[Frame]):
    def __init__(self, period: float, count: int) -> None:
        self._period = period
        self._count = count
        self._kept: deque[tuple[float, Frame]] = deque(maxlen=count)

    def is_due(self, stamp: float) -> bool:
        """Whether no frame of this stamp's period has been kept."""
        return not self._kept or self._slot(stamp) != self._slot(self._kept[-1][0])

    def add(self, stamp: float, frame: Frame) -> bool:
        """Keep the first frame of each period, and say whether this is one."""
        if not self.is_due(stamp):
            return False
        if self._kept:
            periods = self._slot(stamp) - self._slot(self._kept[-1][0])
            if not 0 < periods <= self._count:  # The camera paused, or time jumped.
                self._kept.clear()
        self._kept.append((stamp, frame))
        return True

    def frames(self) -> list[Frame]:
        """One for each period, oldest first. A slow camera's frames repeat."""
        now = self._kept[-1][0]
        times = (now - back * self._period for back in reversed(range(self._count)))
        return [min(self._kept, key=lambda kept: abs(kept[0] - time))[1] for time in times]

    def _slot(self, stamp: float) -> int:
        return math.floor(stamp / self._period + _JITTER)
