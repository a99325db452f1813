"""Whether one input is fresh and sound. It expires by its capture time, in seconds."""

import math
from collections import deque
from collections.abc import Callable

from pathlift_core.control.timing import SKEW, on_another_clock
from pathlift_core.types import Status, code_of

_RATE_WINDOW = 10  # messages
_SILENCE = 1.0  # s without a message, after which the last one's trouble no longer counts


class InputMonitor:
    """A reading is first admitted by its stamp, and then accepted, rejected or skipped."""

    def __init__(self, name: str, topic: str, timeout: float, clock: Callable[[], float]) -> None:
        """`name` is the input's own, and `topic` what the user knows it as."""
        self.name = name
        self.topic = topic
        self.stamp = -math.inf  # of the last reading that was accepted
        self._timeout = timeout
        self._clock = clock
        self._arrivals: deque[float] = deque(maxlen=_RATE_WINDOW)
        self._newest = -math.inf  # the stamp of the last that was admitted
        self._trouble = ""
        self._is_rejected = False

    def admit(self, stamp: float) -> bool:
        self.hear()
        now = self._arrivals[-1]
        lag = now - stamp
        trouble = on_another_clock(self.topic, lag)
        if trouble:
            self.skip(trouble)
        elif lag > self._timeout:
            text = f"{self.topic} comes late, {lag:.1f} s after its stamp"
            self.skip(Status.INPUT_LATE.worded(text))
        elif stamp < self._newest <= now + SKEW:
            self.skip(Status.INPUT_LATE.worded(f"{self.topic} comes out of order"))
        else:
            self._newest = stamp
            return True
        return False

    def hear(self) -> None:
        self._arrivals.append(self._clock())

    def accept(self, stamp: float) -> None:
        self.stamp = stamp
        self._trouble = ""
        self._is_rejected = False

    def reject(self, reason: str) -> None:
        """A fault at once."""
        self.skip(reason)
        self._is_rejected = True

    def skip(self, reason: str) -> None:
        """A fault only when the last good reading has expired."""
        self._trouble = code_of(reason, Status.INPUT_BAD).worded(str(reason))

    @property
    def age(self) -> float:
        return self._clock() - self.stamp

    @property
    def rate(self) -> float:
        """Of the last few messages, Hz."""
        span = self._arrivals[-1] - self._arrivals[0] if self._is_heard else 0.0
        return (len(self._arrivals) - 1) / span if span > 0 else 0.0

    @property
    def fault(self) -> str:
        """Why it cannot be used, or empty."""
        if not self._is_rejected and abs(self.age) <= self._timeout:
            return ""
        if self._is_heard and self._trouble:
            return self._trouble
        return Status.INPUT_MISSING.worded(f"{self.topic} is missing or stale")

    @property
    def _is_heard(self) -> bool:
        return bool(self._arrivals) and abs(self._clock() - self._arrivals[-1]) <= _SILENCE
