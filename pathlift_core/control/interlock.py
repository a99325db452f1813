"""The stop latch: whether a person has agreed that the robot may move now."""

import math

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.types import Status

_FRAME_ALLOWANCE = 0.5  # s; the good stamps around a gap lie a period and a latency farther apart
_GOAL_DELAY = 2.0  # s within which word of a new goal counts as consent


class InterlockSettings(Settings):
    max_gap: float = Field(
        default=2.0, ge=0, le=60, description="An input that fails for longer needs a resume, s"
    )
    auto_resume: bool = Field(
        default=False, description="Drive on by itself after any gap, respawn or jump"
    )
    deadman_timeout: float = Field(
        default=0.0, ge=0, le=5, description="How long a deadman heartbeat holds, s; 0 for none"
    )


class Interlock:
    """It starts held. A resume or a new goal releases it."""

    def __init__(self, settings: InterlockSettings) -> None:
        self._settings = settings
        self.is_emergency = False
        self.is_paused = False
        self.heartbeat = -math.inf  # s
        self._goal_stamp = 0.0
        self._memory_id = 0
        self._held_after = ""
        self.restart(math.inf, "the tracker's start")

    def restart(self, now: float, cause: str) -> None:
        """Time begins again at `now`: nothing that was agreed to before it holds."""
        self.started = now
        self._consent = now
        self._faulty_since = math.inf
        self._held_after = ""
        self.interrupt(cause)

    def interrupt(self, cause: str) -> None:
        if not self._settings.auto_resume:
            self._held_after = self._held_after or cause

    def resume(self, now: float) -> None:
        self._held_after = ""
        self._consent = now

    def note_goal(self, stamp: float, now: float) -> bool:
        """With the time at which the current goal was given, or 0. True if it is a new one."""
        is_new = stamp not in (0, self._goal_stamp) and stamp >= self.started
        self._goal_stamp = stamp or self._goal_stamp
        is_new = is_new and abs(now - stamp) <= _GOAL_DELAY
        if is_new:
            self.resume(stamp)
        return is_new

    def note_memory(self, memory_id: int) -> None:
        """Without its memory, the guard does not know what stands beside the robot."""
        if self._memory_id not in (0, memory_id):
            self.interrupt("the loss of the lifter's memory")
        self._memory_id = memory_id

    def note_fault(self, fault: str, since: float, now: float) -> None:
        """Each tick, with the failed input's last good stamp; `fault` is empty if all is well."""
        self._faulty_since = min(self._faulty_since, since) if fault else math.inf
        gap = now - max(self._faulty_since, self._consent)
        if gap > self._settings.max_gap + _FRAME_ALLOWANCE:
            self.interrupt(f"a long gap ({fault})")

    def switch(self, now: float) -> str:
        """Which of the user's switches stops the robot, if any."""
        timeout = self._settings.deadman_timeout
        if self.is_emergency or self.is_paused:
            return Status.EMERGENCY_STOP if self.is_emergency else Status.PAUSED
        return Status.NO_DEADMAN if timeout and not 0 <= now - self.heartbeat <= timeout else ""

    @property
    def hold(self) -> str:
        """Why it waits for a resume, or empty."""
        if not self._held_after:
            return ""
        return Status.HELD.worded(f"{Status.HELD}, after {self._held_after}")
