"""One goal or several, in turn; and when to give up on each. Times are in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.types import FAULTS, PAUSES, PriorOutput, Status, code_of

_UNSURE = (Status.LOST, Status.SEARCHING, Status.UNCONFIRMED)
_NO_WAY_TIMEOUT = 5.0  # The localiser may still change its mind.
_GAIN = 0.3  # m nearer to the goal that count as progress
_SETBACK = 2.0  # m farther, as when the robot takes another branch
_MOST_SETBACKS = 6  # or it might go to and fro between two blocked branches
_LONGEST_TICK = 1.0
_PASSED = 0.7  # m from a goal that is only passed through, as in Nav2


class TimeoutSettings(Settings):
    lost_timeout: float = Field(
        default=60.0, gt=0, le=86_400, description="A goal ends after this long lost, s"
    )
    blocked_timeout: float = Field(
        default=120.0, gt=0, le=86_400, description="Or this long without getting nearer, s"
    )
    fault_timeout: float = Field(
        default=600.0, gt=0, le=86_400, description="Or this long stopped by a fault, s"
    )


class Watchdog:
    """For one goal. Each clock runs from the last progress, and none runs during a pause."""

    def __init__(self, timeouts: TimeoutSettings, explores: bool) -> None:
        self._timeouts = timeouts
        self._explores = explores
        self._reason = ""  # the prior's latest
        self._least_left = math.inf  # m
        self._setbacks = 0
        self.progress = 0.0  # It never falls.
        self._stuck = 0.0
        self._lost = 0.0
        self._no_way = 0.0
        self._faulty = 0.0

    def note(self, output: PriorOutput) -> None:
        self._reason = output.reason
        left = output.distance_left
        if left > self._least_left + _SETBACK and self._setbacks < _MOST_SETBACKS:
            self._setbacks += 1
            self._least_left = left
        if left < self._least_left - _GAIN:
            self._least_left = left
            self._restart()
        elif math.isnan(left) and output.progress > self.progress:
            self._restart()
        self.progress = max(self.progress, output.progress)

    def advance(self, duration: float, robot: Status) -> str:
        """With what the robot has been doing. Returns why to give up, or nothing."""
        timeouts = self._timeouts
        if robot in PAUSES:
            return ""
        if robot in FAULTS:
            self._faulty += duration
            is_over = self._faulty > timeouts.fault_timeout
            return Status.GAVE_UP.worded(f"gave up: {robot}") if is_over else ""
        if self._explores and robot in (Status.DRIVING, Status.DETOURING):
            self._restart()
        code = code_of(self._reason)
        if code is Status.NOT_DOCKED:
            return self._reason
        self._stuck += duration
        self._lost += duration * (code in _UNSURE)
        self._no_way = self._no_way + duration if code is Status.NO_WAY else 0.0
        if self._no_way > _NO_WAY_TIMEOUT:
            return Status.NO_WAY
        if self._lost > timeouts.lost_timeout:
            code = code if code is Status.UNCONFIRMED else Status.LOST
            return code.worded(f"gave up after {timeouts.lost_timeout:g} s: {code}")
        if self._stuck > timeouts.blocked_timeout:
            text = f"gave up after {timeouts.blocked_timeout:g} s: it gets no nearer to the goal"
            return Status.BLOCKED.worded(text)
        return ""

    def _restart(self) -> None:
        self._stuck = 0.0
        self._lost = 0.0
        self._no_way = 0.0
        self._faulty = 0.0


@dataclass(frozen=True)
class VisitRules:
    """How a list of goals is visited."""

    patrol: bool = False  # Start again after the last.
    wait: float = 0.0  # at each, before the next
    skips: bool = False  # Go on to the next when one cannot be reached, and do not end.
    explores: bool = False  # The one goal is no place at all.
    passes: bool = False  # Drive through all but the last, and do not stop.


class Itinerary:
    """`leg` counts up whenever the prior must be given the goal `index`. `ending` comes last."""

    def __init__(self, names: Sequence[str], rules: VisitRules, timeouts: TimeoutSettings) -> None:
        if not 0 <= rules.wait < math.inf:
            raise ValueError(f"the wait must be a number of seconds, not {rules.wait}")
        if rules.patrol and len(names) < 2:
            raise ValueError("a patrol needs at least two places")
        self._names = names
        self._rules = rules
        self._timeouts = timeouts
        self._watchdog = Watchdog(timeouts, rules.explores)
        self._wait_left: float | None = None
        self._missed_in_a_row = 0
        self._time = math.inf
        self.leg = 0
        self.missed: dict[str, str] = {}  # the reason, by name
        self.last_ending = ""  # why the last leg ended
        self.last_leg_ending = ""  # why the final one did, if the list came to it
        self.ending: PriorOutput | None = None

    @property
    def index(self) -> int:
        return self.leg % len(self._names)

    @property
    def name(self) -> str:
        return self._names[self.index]

    @property
    def progress(self) -> float:
        """The share of the list, or of a patrol's lap, that lies behind."""
        return (self.index + self._watchdog.progress) / len(self._names)

    def on_output(self, output: PriorOutput) -> PriorOutput:
        """The prior's answer for this leg, to what the robot should do."""
        self._watchdog.note(output)
        if self._rules.passes and not self._is_last and not output.arrived:
            if output.distance_left < _PASSED:
                self._wait_left = 0.0
            return replace(output, progress=self.progress, goal_proximity=0.0)
        if output.arrived and self._wait_left is None:
            self._missed_in_a_row = 0
            if self._is_last:
                self._end(output)
            else:
                self._wait_left = self._rules.wait
        progress = self.progress
        if self.ending:
            return replace(self.ending, progress=progress)
        if self._wait_left is not None:
            reason = Status.WAITING.worded(f"waiting at {self.name}")
            output = replace(output, arrived=False, reason=reason)
        return replace(output, progress=progress)

    def on_tick(self, now: float, robot: Status) -> None:
        """Call it a few times a second, with what the robot is doing."""
        duration = min(max(now - self._time, 0), _LONGEST_TICK)
        self._time = now
        if self.ending:
            return
        if self._wait_left is not None:
            self._wait_left -= duration
            if self._wait_left <= 0:
                self._next(Status.ARRIVED)
            return
        reason = self._watchdog.advance(duration, robot)
        if reason:
            self._miss(reason)

    @property
    def _is_last(self) -> bool:
        return not self._rules.patrol and self.index == len(self._names) - 1

    def _miss(self, reason: str) -> None:
        self.missed[self.name] = reason
        self._missed_in_a_row += 1
        is_hopeless = self._missed_in_a_row == len(self._names) or code_of(reason) is Status.GAVE_UP
        if is_hopeless or not self._rules.skips:
            self.ending = PriorOutput(reason=reason)
        elif self._is_last:
            self._end(PriorOutput(reason=reason))
        else:
            self._next(reason)

    def _end(self, arrival: PriorOutput) -> None:
        self.last_leg_ending = arrival.reason_to_stop or ""
        text = f"{Status.INCOMPLETE}: {', '.join(self.missed)}"
        self.ending = PriorOutput(reason=Status.INCOMPLETE.worded(text)) if self.missed else arrival

    def _next(self, ending: str) -> None:
        self.last_ending = code_of(ending).worded(f"{self.name}: {ending}")
        self.leg += 1
        self._wait_left = None
        self._watchdog = Watchdog(self._timeouts, explores=False)
