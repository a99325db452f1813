"""A robot as the page knows it. The web node is one, and the demo's simulated robot another."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.web.inbox import Answer, Inbox

Value = TypeVar("Value")
RoundVerb = Literal["start", "pause", "resume", "cancel"]
_TEACHING_PATIENCE = 10.0  # s; a join may keep the recorder silent for a while
_LAST_REPORTS = 1.0  # s for which the recorder's reports may trail its end


class Unreachable(Exception):
    """The part of the robot that a command is for does not run."""


@dataclass(frozen=True, eq=False)
class Heard(Generic[Value]):
    value: Value
    at: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.at


class Position(NamedTuple):
    pose: Pose  # in the map frame
    covariance: Array  # of x and y
    is_sure: bool
    near: str
    way: Sequence[int]  # the keyframes that it plans to pass


class RoundState(NamedTuple):
    """As pathlift/round gives it."""

    name: str
    state: str
    reason: str
    places: Sequence[str]
    stop: int
    missed: Sequence[int]
    fault: str


class Teaching(NamedTuple):
    folder: Path
    keyframes: int
    pose: Pose  # in the map frame


class Charge(NamedTuple):
    level: float  # from 0 to 1
    is_charging: bool


@dataclass
class Live:
    """The robot's latest word on each matter. Its thread replaces a field whole."""

    status: Heard[str] | None = None  # a Status or a Reason
    warnings: Mapping[str, Heard[list[str]]] = field(default_factory=dict)  # by node
    goal: str = ""
    round: RoundState | None = None
    position: Heard[Position] | None = None
    camera: Heard[bytes] | None = None  # JPEG
    battery: Heard[Charge] | None = None
    folder: Path | None = None  # of the map that it drives by
    floor: Heard[Occupancy] | None = None
    teaching: Heard[Teaching] | None = None
    taught_floor: Heard[Occupancy] | None = None
    finished_at: float = -math.inf  # when teaching was last finished from the page

    @property
    def is_teaching(self) -> bool:
        heard = self.teaching
        is_recent = heard is not None and heard.age < _TEACHING_PATIENCE
        return bool(heard and is_recent and heard.at > self.finished_at + _LAST_REPORTS)

    @property
    def shown(self) -> tuple[Path | None, Heard[Occupancy] | None]:
        """The map that the page is about, and its floor."""
        if self.teaching and (self.is_teaching or not self.folder):
            return self.teaching.value.folder, self.taught_floor
        return self.folder, self.floor


class Remote(Protocol):
    """Its methods are called in its own thread, by way of `inbox`. None may wait for anything.

    A refusal is a ValueError, or Unreachable.
    """

    inbox: Inbox
    name: str
    live: Live
    folder: Path  # of the rounds and the goal log
    incidents: Path
    scenes: dict[str, str]  # what a simulation can stage: a label for each name

    def go_to(self, goal: str | Spot | bytes) -> Answer:
        """A place, a spot or a JPEG. It answers once the goal is taken up, and not on arrival."""

    def pause(self) -> Answer: ...

    def resume(self) -> Answer:
        """Ends the pause, and releases a hold."""

    def cancel(self) -> Answer: ...

    def locate(self, pose: Pose) -> Answer:
        """A hint, in the map frame."""

    def command_round(self, verb: RoundVerb, name: str) -> Answer:
        """Only a start needs the name."""

    def save_round(self, name: str, text: str) -> Answer: ...

    def name_place(self, name: str, tolerance: float) -> Answer:
        """A tolerance above 0, in metres, makes it a station."""

    def finish_teaching(self) -> Answer: ...

    def save_incident(self) -> Answer: ...

    def stage(self, scene: str) -> Answer: ...
