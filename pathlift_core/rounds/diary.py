"""Watches each goal, and makes its entry for the log."""

import math
from collections.abc import Callable
from datetime import datetime

from pathlift_core.geometry.poses import Pose
from pathlift_core.rounds.goal_log import (
    Entry,
    GoalEntry,
    IncidentEntry,
    LapEntry,
    Trouble,
    TroubleKind,
)
from pathlift_core.rounds.tour import Tour
from pathlift_core.routes.mission.location import Location
from pathlift_core.types import Status, code_of

SAME_SPOT = 1.5  # m
_BLOCKED = (Status.BLOCKED, Status.TOO_CLOSE, Status.ESCAPING, Status.DOOR_SHUT)
_WORTH_NOTING = 2.0  # s
_MOST_TROUBLES = 20
_LONGEST_TICK = 5.0  # s; a longer one is a jump in time
_LONGEST_STEP = 2.0  # m; a longer one is a jump in odometry


class Odometer:
    def __init__(self) -> None:
        self._pose: Pose | None = None

    def step(self, pose: Pose) -> float:
        """The metres since the last pose in odom."""
        metres = math.dist(pose[:2], (self._pose or pose)[:2])
        self._pose = pose
        return metres if metres < _LONGEST_STEP else 0.0


class Diary:
    def __init__(self, write: Callable[[Entry], None]) -> None:
        self._write = write
        self._entry: GoalEntry | None = None
        self._goal_time: datetime | None = None  # of the last goal
        self._location: Location | None = None
        self._last_sure: Location | None = None
        self._now = math.inf  # s

    def begin(self, goal: str, round_name: str) -> None:
        self._entry = GoalEntry(goal=goal, round=round_name)
        self._goal_time = self._entry.time

    def drive(self, metres: float) -> None:
        if self._entry:
            self._entry.metres += metres

    def tick(self, now: float, robot: Status, location: Location | None) -> None:
        """A trouble is put where the robot was last sure to be."""
        duration = min(max(now - self._now, 0), _LONGEST_TICK)
        self._now = now
        self._location = location
        if location is None or location.is_sure:
            self._last_sure = location
        if self._entry is None:
            return
        self._entry.seconds += duration
        where = self._last_sure
        if not (location and where and where.route is location.route):
            return
        if robot in _BLOCKED or not location.is_sure:
            x, y = (round(value, 2) for value in where.pose.mean[:2])
            kind: TroubleKind = "blocked" if location.is_sure else "unsure"
            new = Trouble(kind=kind, x=x, y=y, near=where.near, seconds=0)
            same_trouble(self._entry.troubles, new).seconds += duration

    def end(self, reason: str) -> None:
        entry, location = self._entry, self._location
        self._entry = None
        if entry is None:
            return
        entry.code = code_of(reason).name
        entry.reason = str(reason)
        entry.seconds = round(entry.seconds, 1)
        entry.metres = round(entry.metres, 2)
        troubles = sorted(entry.troubles, key=lambda one: -one.seconds)[:_MOST_TROUBLES]
        entry.troubles = [one for one in troubles if one.seconds >= _WORTH_NOTING]
        if location:
            entry.map = str(location.route.folder or "")
        if location and location.is_sure:
            x, y, yaw = (round(value, 2) for value in location.pose.mean)
            entry.pose = (x, y, yaw)
            entry.near = location.near
        self._write(entry)

    def note_lap(self, tour: Tour) -> None:
        stops, reached, missed = len(tour.plan.stops), tour.progress.reached, tour.progress.missed
        self._write(LapEntry(round=tour.name, stops=stops, reached=reached, missed=missed))

    def note_incident(self, folder: str) -> None:
        self._write(IncidentEntry(folder=folder, goal_time=self._goal_time))


def same_trouble(troubles: list[Trouble], new: Trouble) -> Trouble:
    """The one of that kind at that spot. If there is none, `new` is added."""
    for known in troubles:
        if known.kind == new.kind and math.dist((known.x, known.y), (new.x, new.y)) < SAME_SPOT:
            return known
    troubles.append(new)
    return new
