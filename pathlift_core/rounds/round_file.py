"""A round as users write it."""

import math
import re
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from pathlift_core.common.settings import Settings
from pathlift_core.io.checked_yaml import read_checked
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.spots import Spot

MAX_STOPS = 1000
Goal = str | Spot
_Seconds = Annotated[float, Field(ge=0, le=7 * 86_400)]


class Means(NamedTuple):
    """What the robot has, for a round to be checked against."""

    route: RouteMap | None = None
    has_camera: bool = True


class Stop(Settings):
    """There it takes the photo, makes the call, and waits, in that order."""

    place: str
    photo: bool = False
    call: str = Field(default="", max_length=200)  # a Trigger service
    wait: _Seconds = 0.0
    retries: int = Field(default=0, ge=0, le=10)
    on_failure: Literal["skip", "pause", "end"] = "skip"

    @property
    def goal(self) -> Goal:
        return self.place

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_name(cls, stop: object) -> object:
        return {"place": stop} if isinstance(stop, str) else stop

    @field_validator("place")
    @classmethod
    def _is_on_the_map(cls, name: str, info: ValidationInfo) -> str:
        name = checked_name(name)
        if info.context and info.context.route:
            info.context.route.keyframe_of(name)
        return name

    @field_validator("photo")
    @classmethod
    def _has_a_camera(cls, photo: bool, info: ValidationInfo) -> bool:
        if photo and info.context and not info.context.has_camera:
            raise ValueError("the robot has no colour camera")
        return photo

    @field_validator("call")
    @classmethod
    def _names_a_service(cls, name: str) -> str:
        if name and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
            raise ValueError("it must be a service's name, such as /door/open")
        return name


class Waypoint(Stop):
    """A stop that a program gives as a pose."""

    spot: Spot

    @property
    def goal(self) -> Goal:
        return self.spot


def _time_of_day(text: object) -> object:
    if isinstance(text, time):
        return text
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(text))
    if not found:
        raise ValueError("give a time as 07:30 or 22:00")
    return time(int(found[1]), int(found[2]))


class Round(Settings):
    version: int = Field(ge=1, le=1)
    stops: list[Stop] = Field(min_length=1, max_length=MAX_STOPS)
    every: _Seconds | None = None  # from one lap's start to the next
    at: tuple[Annotated[time, BeforeValidator(_time_of_day)], ...] = ()  # each day, in local time
    laps: int | None = Field(default=None, ge=1)

    @field_validator("at", mode="before")
    @classmethod
    def _may_be_one_time(cls, times: object) -> object:
        return [times] if isinstance(times, str) else times

    @field_validator("at")
    @classmethod
    def _repeats_one_way(cls, times: tuple[time, ...], info: ValidationInfo) -> tuple[time, ...]:
        if times and info.data.get("every") is not None:
            raise ValueError("give every or at, not both")
        return times

    @property
    def most_laps(self) -> float:
        return self.laps or (math.inf if self.at or self.every is not None else 1)

    def next_start(self, now: datetime) -> datetime:
        """By `at`. With no times, that is at once."""
        days = (now.date(), now.date() + timedelta(1))
        starts = (datetime.combine(day, at) for day in days for at in self.at)
        return min((start for start in starts if start > now), default=datetime.min)


def round_files(folder: Path) -> dict[str, Path]:
    """The rounds that are saved in a robot's folder, by name."""
    paths = sorted(folder.glob("rounds/[!.]*"), reverse=True)
    found = {p.stem: p for p in paths if p.suffix.lower() in (".yaml", ".yml")}
    return dict(sorted(found.items()))


def read_round(path: Path, means: Means | None = None) -> Round:
    """Raises ValueError with the line and the cause."""
    return read_checked(path, Round, means, as_typed=True)
