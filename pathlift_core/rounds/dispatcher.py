"""A robot's saved rounds, and the commands that start and stop one."""

import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, model_validator

from pathlift_core.common.settings import explain
from pathlift_core.io.files import read_text, write_durably
from pathlift_core.rounds.battery import Battery
from pathlift_core.rounds.round_file import Means, Round, read_round, round_files
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.rounds.tour import Progress, RoundRobot, State, Tour
from pathlift_core.routes.map.names import checked_name, folded, listed, printable
from pathlift_core.types import Status

_STATE_FILE = "round.json"
_log = logging.getLogger(__name__)


class _Kept(BaseModel):
    """What outlasts a restart. It holds the last good round, whatever becomes of its file."""

    version: Literal[1] = 1
    name: str
    plan: Round
    progress: Progress

    @model_validator(mode="after")
    def _is_at_a_stop(self) -> "_Kept":
        if self.progress.stop >= len(self.plan.stops):
            raise ValueError(f"the round has no stop {self.progress.stop}")
        return self


class Dispatcher:
    """A command returns what to tell the user. One that is refused raises ValueError."""

    def __init__(
        self,
        settings: RoundSettings,
        folder: Path,
        robot: RoundRobot,
        means: Callable[[], Means],
        on_lap: Callable[[Tour], None] = lambda _: None,
        later: Callable[[Callable[[], None]], None] = lambda work: work(),
    ) -> None:
        """`later` may hand the writing of files to another thread."""
        self.battery = Battery(settings)
        self._settings = settings
        self._folder = folder
        self._robot = robot
        self._means = means
        self._on_lap = on_lap
        self._later = later
        self._saved_tour: Tour | None = None
        self._errand: Tour | None = None  # a program's, which leaves a saved one paused
        self._written: object = None
        self.fault = ""  # why the saved tour's file is refused
        self._offer()

    @property
    def tour(self) -> Tour | None:
        """The one that commands are about."""
        return self._errand if self._errand and not self._errand.is_over else self._saved_tour

    def files(self) -> dict[str, Path]:
        return round_files(self._folder)

    def save(self, name: str, text: str) -> str:
        name = checked_name(name, "round")
        if name.startswith(".") or "/" in name:
            raise ValueError("a round's name may not begin with a dot, or hold a slash")
        path = self._file_of(name) or self._folder / "rounds" / f"{name}.yaml"
        with TemporaryDirectory() as scratch:
            trial = Path(scratch, path.name)
            trial.write_bytes(text.encode())
            try:
                read_round(trial, self._means())
            except ValueError as error:
                raise ValueError(str(error).replace(f"{scratch}/", "")) from error
        write_durably(path, text.encode())
        return f"saved {path}"

    def start(self, name: str) -> str:
        path = self._file_of(name)
        if path is None:
            raise ValueError(
                f'no round is called "{printable(name)}".'
                f" {self._folder / 'rounds'} has: {listed(self.files())}"
            )
        plan = read_round(path, self._checked_means())
        self.interrupt(Status.NEW_GOAL.worded("another round was started"))
        self.fault = ""
        self._saved_tour = self._saved(path.stem, plan)
        return self._run(self._saved_tour)

    def follow(self, name: str, plan: Round, first: int) -> Tour:
        """A round that a program gives. It is not kept, and ends where its last stop is."""
        if first >= len(plan.stops):
            raise ValueError(f"there is no waypoint {first}")
        self._checked_means()
        self.interrupt(Status.NEW_GOAL.worded("another goal was given"))
        self._errand = self._new(name, plan, Progress(is_in_lap=True, stop=first))
        self._errand.rests = False
        self._run(self._errand)
        return self._errand

    def pause(self) -> str:
        tour = self._unfinished()
        if tour.is_running:
            tour.halt(State.PAUSED, Status.CANCELLED.worded("the round was paused"))
        return f"{tour.name} is paused"

    def resume(self) -> str:
        tour = self._unfinished()
        if tour.is_running:
            return f"{tour.name} was not paused"
        means = self._checked_means()
        if tour is self._saved_tour:  # The map may be another by now.
            Round.model_validate(tour.plan.model_dump(), context=means)
        return self._run(tour)

    def cancel(self) -> str:
        tour = self._unfinished()
        tour.halt(State.CANCELLED, Status.CANCELLED.worded("the round was cancelled"))
        self._keep()
        return f"{tour.name} is cancelled"

    def interrupt(self, reason: str) -> None:
        """Someone has given the robot another goal, or has stopped it."""
        if self._errand and not self._errand.is_over:
            self._errand.halt(State.CANCELLED, reason)
        if self._saved_tour and self._saved_tour.is_running:
            self._saved_tour.halt(State.PAUSED, reason)

    def tick(self, now: float) -> None:
        for tour in filter(None, (self._errand, self._saved_tour)):
            tour.tick(now)
        self._keep()

    def _run(self, tour: Tour) -> str:
        self._robot.take_over()
        tour.resume()
        self._keep()
        is_blind = self._settings.charger and math.isnan(self.battery.level)
        warning = "; the battery's level is not known, so it may run flat" if is_blind else ""
        return f"{tour.name}: {tour.reason}{warning}"

    def _new(self, name: str, plan: Round, progress: Progress | None) -> Tour:
        tour = Tour(name, plan, self._robot, self.battery, self._settings, progress)
        tour.on_lap = self._on_lap
        return tour

    def _saved(self, name: str, plan: Round, progress: Progress | None = None) -> Tour:
        tour = self._new(name, plan, progress)
        tour.reread = partial(self._reread, tour)
        return tour

    def _reread(self, tour: Tour) -> Round:
        """While its file is bad or gone, the last good round stays."""
        try:
            path = self._file_of(tour.name) or self._folder / "rounds" / f"{tour.name}.yaml"
            plan = read_round(path, self._means())
        except (ValueError, OSError) as error:
            self.fault = explain(error)
            _log.warning(f"the round stays as it was: {self.fault}")
            return tour.plan
        self.fault = ""
        return plan

    def _file_of(self, name: str) -> Path | None:
        return next((p for stem, p in self.files().items() if folded(stem) == folded(name)), None)

    def _unfinished(self) -> Tour:
        if self.tour is None or self.tour.is_over:
            raise ValueError("no round is under way")
        return self.tour

    def _checked_means(self) -> Means:
        means = self._means()
        if means.route is None or not means.route.has_poses:
            raise ValueError("a round needs a route map that was taught with odometry")
        try:
            if self._settings.charger:
                means.route.keyframe_of(self._settings.charger)
        except ValueError as error:
            raise ValueError(f"rounds.charger: {error}") from error
        return means

    def _offer(self) -> None:
        path = self._folder / _STATE_FILE
        try:
            kept = _Kept.model_validate_json(read_text(path))
            self._saved_tour = self._saved(kept.name, kept.plan, kept.progress)
        except FileNotFoundError:
            pass
        except (ValueError, OSError) as error:
            _log.warning(f"no round is offered, as {path} cannot be read: {explain(error)}")

    def _keep(self) -> None:
        """It is written at each change of state, so a long wait wears no disk."""
        tour = self._saved_tour
        if tour is None or tour.state is State.OFFERED:
            return
        mark = (tour, tour.state, tour.reason, tour.progress.laps, tour.progress.stop)
        if mark != self._written:
            self._written = mark
            kept = _Kept(name=tour.name, plan=tour.plan, progress=tour.progress)
            self._later(partial(self._write, None if tour.is_over else kept.model_dump_json()))

    def _write(self, text: str | None) -> None:
        try:
            if text is None:
                (self._folder / _STATE_FILE).unlink(missing_ok=True)
            else:
                write_durably(self._folder / _STATE_FILE, text.encode())
        except OSError as error:
            _log.warning(f"the round will not outlast a restart: {error}")
