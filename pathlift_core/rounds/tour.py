"""One run of a round: its laps, its stops, and the charging between them.

The work is a generator, which yields whenever it must wait. A pause or a low battery drops it,
and a new one takes up the `Progress`.
"""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from datetime import datetime
from enum import Enum, auto
from itertools import chain
from typing import Protocol

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt

from pathlift_core.common.settings import explain
from pathlift_core.rounds.battery import Battery
from pathlift_core.rounds.round_file import Goal, Round, Stop
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.types import Status, code_of

_LONGEST_TICK = 5.0  # s; a longer one is a jump in time
_CHARGER_PATIENCE = 600.0  # s in which the charge must rise
Attempt = Generator[None, None, str]  # It returns why it failed, or nothing.


class RoundRobot(Protocol):
    """A photo or a call that fails gives its future an exception. A cancelled one is not begun."""

    def take_over(self) -> None:
        """A person has given the word: end any goal, and release the robot if it is held."""

    def go_to(self, goal: Goal, round_name: str) -> Future[str]:
        """The result is why the drive ended. It releases no hold, as nobody has asked for it."""

    def stop(self, reason: str) -> None: ...

    def take_photo(self, place: str) -> Future[str]: ...

    def call(self, service: str) -> Future[str]: ...

    def way_length(self, start: Goal | None, end: Goal) -> float:
        """From there, or from where it is, m. It is 0 if it is not known."""

    def time_of_day(self) -> datetime: ...


class State(Enum):
    SCHEDULED = auto()  # between laps
    DRIVING = auto()
    ACTING = auto()
    WAITING = auto()  # at a stop
    RETURNING = auto()  # to the charger
    CHARGING = auto()
    PAUSED = auto()
    OFFERED = auto()  # as it was before a restart
    DONE = auto()
    CANCELLED = auto()


class Miss(BaseModel):
    stop: NonNegativeInt
    place: str
    code: str
    reason: str


class Progress(BaseModel):
    laps: NonNegativeInt = 0  # that are over
    is_in_lap: bool = False
    stop: NonNegativeInt = 0
    reached: NonNegativeInt = 0  # stops in this lap
    missed: list[Miss] = []  # in this lap
    done: list[str] = []  # the actions at this stop
    waited: NonNegativeFloat = 0.0  # there, s


class _Halt(Exception):
    """A person is needed."""


class Tour:
    """It begins paused. `on_lap` is told of each lap's end, and `reread` asked at each start."""

    def __init__(
        self,
        name: str,
        plan: Round,
        robot: RoundRobot,
        battery: Battery,
        settings: RoundSettings,
        progress: Progress | None = None,
    ) -> None:
        self.name = name
        self.plan = plan
        self.progress = progress or Progress()
        self.on_lap: Callable[[Tour], None] = lambda _: None
        self.reread: Callable[[], Round] = lambda: self.plan
        self.all_missed: dict[int, Miss] = {}  # in any lap, by stop
        self.rests = True  # at the charger, after a lap
        self._robot = robot
        self._battery = battery
        self._settings = settings
        self._steps: Iterator[None] | None = None
        self._action: Future[str] = Future()  # the last photo or call
        self._now = math.inf  # s
        self._tick = 0.0  # s since the last
        self._since_start = math.inf  # of the last lap, s
        self._starts_at = datetime.min
        self.state = State.OFFERED
        self.reason = "it was under way before a restart: resume it, or cancel it"

    @property
    def is_running(self) -> bool:
        return self._steps is not None

    @property
    def is_over(self) -> bool:
        return self.state in (State.DONE, State.CANCELLED)

    def resume(self) -> None:
        self._starts_at = self.plan.next_start(self._robot.time_of_day())
        self._steps = self._laps()
        self._tick = 0.0
        self._advance()

    def halt(self, state: State, reason: str) -> None:
        """Stops the robot, if it was running."""
        if self.is_running:
            self._steps = None
            self._action.cancel()
            self._robot.stop(reason)
        self._say(state, reason)

    def tick(self, now: float) -> None:
        """Call it a few times a second."""
        self._tick = min(max(now - self._now, 0), _LONGEST_TICK)
        self._now = now
        self._since_start += self._tick
        goal = self._stop.goal if self.state is State.DRIVING else None
        if self.state in (State.SCHEDULED, State.DRIVING, State.WAITING) and self._is_low(goal):
            self._robot.stop(Status.CANCELLED.worded("the battery is low"))
            self._steps = chain(self._charge(), self._laps())
        self._advance()

    def _advance(self) -> None:
        try:
            if self._steps:
                next(self._steps, None)
        except _Halt as need:
            self.halt(State.PAUSED, need.args[0])
        except Exception as error:  # It has ended the generator, so the round must not seem to run.
            self.halt(State.PAUSED, explain(error))

    def _say(self, state: State, reason: str) -> None:
        self.state = state
        self.reason = reason

    @property
    def _stop(self) -> Stop:
        return self.plan.stops[self.progress.stop]

    @property
    def _is_due(self) -> bool:
        is_time = self._robot.time_of_day() >= self._starts_at
        return is_time and self._since_start >= (self.plan.every or 0)

    def _laps(self) -> Iterator[None]:
        while self.progress.laps < self.plan.most_laps:
            if not self.progress.is_in_lap:
                while not self._is_due:
                    times = f" at {self._starts_at:%H:%M}" if self.plan.at else ""
                    self._say(State.SCHEDULED, f"waiting for the next lap{times}")
                    yield
                self.plan = self.reread()
                self.progress = Progress(laps=self.progress.laps, is_in_lap=True)
                self._since_start = 0.0
            yield from self._lap()
        self._steps = None
        missed = ", ".join(miss.place for miss in self.progress.missed)
        incomplete = Status.INCOMPLETE.worded(f"{Status.INCOMPLETE}: {missed}")
        self._say(State.DONE, incomplete if missed else Status.ARRIVED.worded("it is done"))

    def _lap(self) -> Iterator[None]:
        progress = self.progress
        ends = False
        while progress.stop < len(self.plan.stops) and not ends:
            stop = self._stop
            if failure := (yield from self._visit(stop)):
                code = code_of(failure).name
                miss = Miss(stop=progress.stop, place=stop.place, code=code, reason=failure)
                progress.missed.append(miss)
                self.all_missed[miss.stop] = miss
                ends = stop.on_failure == "end"
            progress.reached += not failure
            progress.stop += 1
            progress.done = []
            progress.waited = 0.0
        progress.laps += 1
        progress.is_in_lap = False
        progress.stop = 0
        self._starts_at = self.plan.next_start(self._robot.time_of_day())
        self.on_lap(self)
        goes_on = progress.laps < self.plan.most_laps
        is_futile = goes_on and not progress.reached
        if self.rests and self._settings.charger and (is_futile or not (goes_on and self._is_due)):
            yield from self._return("the lap is over")
        if is_futile:
            raise _Halt(Status.INCOMPLETE.worded("no stop of the last lap was done"))

    def _visit(self, stop: Stop) -> Attempt:
        for _ in range(1 + stop.retries):
            if not (failure := (yield from self._attempt(stop))):
                return ""
            if code_of(failure) is Status.GAVE_UP:  # The robot has failed, and not the place.
                raise _Halt(failure)
        if stop.on_failure == "pause":
            raise _Halt(code_of(failure).worded(f"{stop.place}: {failure}"))
        return failure

    def _attempt(self, stop: Stop) -> Attempt:
        robot, progress, charger = self._robot, self.progress, self._settings.charger
        if charger:
            both_ways = robot.way_length(charger, stop.goal) + robot.way_length(stop.goal, charger)
            if not self._battery.could_last(both_ways):
                return Status.NO_WAY.worded(f"a charge does not last there and back from {charger}")
        if self._is_low(stop.goal):
            yield from self._charge()
        self._say(State.DRIVING, f"going to {stop.place}")
        if failure := (yield from self._drive(stop.goal)):
            return failure
        for action, is_wanted, begin in (
            ("taking a photo", stop.photo, lambda: robot.take_photo(stop.place)),
            (f"calling {stop.call}", stop.call, lambda: robot.call(stop.call)),
        ):
            if is_wanted and action not in progress.done:
                self._say(State.ACTING, f"{action} at {stop.place}")
                if failure := (yield from self._await(begin())):
                    return f"{action} failed: {failure}"
                progress.done.append(action)
        while progress.waited < stop.wait:
            self._say(State.WAITING, f"waiting at {stop.place}")
            yield
            progress.waited += self._tick
        return ""

    def _drive(self, goal: Goal) -> Attempt:
        """The drive has its own time limits."""
        ending = self._robot.go_to(goal, self.name)
        yield
        while not ending.done():
            yield
        if code_of(ending.result()) in (Status.CANCELLED, Status.NEW_GOAL):
            raise _Halt(ending.result())
        return "" if code_of(ending.result()) is Status.ARRIVED else ending.result()

    def _await(self, action: Future[str]) -> Attempt:
        waited = 0.0
        self._action = action
        while not action.done():
            if waited > self._settings.action_timeout:
                action.cancel()
                return f"no answer within {self._settings.action_timeout:g} s"
            yield
            waited += self._tick
        error = action.exception()
        return explain(error) or "it was refused" if isinstance(error, Exception) else ""

    def _is_low(self, goal: Goal | None) -> bool:
        """For the way to the charger, by way of that goal."""
        charger, length = self._settings.charger, self._robot.way_length
        if not charger or self._battery.is_charged:
            return False
        out = 0.0 if goal is None else length(None, goal)
        return not self._battery.lasts(out + length(goal, charger))

    def _return(self, why: str) -> Iterator[None]:
        charger = self._settings.charger
        self._say(State.RETURNING, f"going to {charger}, as {why}")
        if failure := (yield from self._drive(charger)):
            raise _Halt(code_of(failure).worded(f"it cannot reach {charger}: {failure}"))

    def _charge(self) -> Iterator[None]:
        yield from self._return("the battery is low")
        most, flat_for = -math.inf, 0.0
        while not self._battery.is_charged:
            flat_for = 0.0 if self._battery.level > most else flat_for + self._tick
            most = max(most, self._battery.level)
            doing = "charging" if flat_for < _CHARGER_PATIENCE else "the charge does not rise"
            self._say(State.CHARGING, f"{doing} at {self._settings.charger}")
            yield
