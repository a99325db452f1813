"""Stamps that do not fit a node's clock, and jumps of that clock. Times are in seconds."""

from pathlift_core.types import Status

SKEW = 0.25  # s by which a stamp may lie ahead
OTHER_CLOCK = 10.0  # s; no transport delays a message by so much
_LEAP = 5.0  # s


def on_another_clock(name: str, lag: float) -> str:
    """Empty for a stamp that is `lag` seconds old on this clock."""
    if -SKEW <= lag <= OTHER_CLOCK:
        return ""
    way = "ahead" if lag < 0 else "behind"
    return Status.OTHER_CLOCK.worded(
        f"{name} is on another clock, {abs(lag):.2g} s {way}: check use_sim_time and the driver"
    )


class TimeJumpCheck:
    """Ask it several times a second."""

    def __init__(self) -> None:
        self._last = 0.0  # as ROS has it before the first /clock

    def has_jumped(self, time: float) -> bool:
        last = self._last
        self._last = time
        return bool(last) and not -SKEW < time - last < _LEAP
