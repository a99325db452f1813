"""The last seconds before a stop: what the planner was given, and what it decided."""

import json
import math
import shutil
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings, explain
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import check_size
from pathlift_core.planner import PlannerSettings
from pathlift_core.rounds.settings import usual_folder
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import (
    DEAD_ENDS,
    FAULTS,
    UNDER_WAY,
    Approach,
    Area,
    Plan,
    PriorOutput,
    Reason,
    Status,
    code_of,
)

INDEX = "incident.json"
_MAX_INDEX_BYTES = 30_000_000
_SPAN = 30.0  # s
_PERIOD = 0.19  # s between the frames that are kept
_MAX_BYTES = 120_000_000  # of memory
_SCANNED_CELL = 0.025  # m
_UNPLANNED = FAULTS | DEAD_ENDS | {Status.EMERGENCY_STOP}
_STANDSTILL = 2.0  # s, after which a stop is no passing one
_SAME_STOP = (3.0, 900.0)  # m and s, within which a dead end is one that is known

_Points = list[tuple[float, float]]


class IncidentSettings(Settings):
    folder: str = Field(default="", description="Empty for ~/.ros/pathlift/incidents")
    disk: float = Field(
        default=500.0, ge=0, le=1e6, description="The most that they take, MB; 0 records none"
    )

    @property
    def path(self) -> Path:
        return Path(self.folder or usual_folder() / "incidents").expanduser()


@dataclass(frozen=True, eq=False)
class Moment:
    """One call of `Planner.plan`."""

    frame: DepthFrame
    pose: Pose
    prior: PriorOutput
    prior_pose: Pose
    scanned: list[Array]  # what the scanners remember: rows that begin with x and y in odom
    plan: Plan


class Decision(BaseModel):
    """A Moment on disk, without what the bag holds."""

    stamp: float
    samples: list[list[tuple[float, float]]]
    goal_proximity: float
    turn_only: bool
    in_metres: bool = False
    turn_error: float = 0.0
    pace: float
    prior_stop: tuple[str, str] | None  # why the prior gave no way on: the words and the code
    prior_pose: tuple[float, float, float]
    scanned: list[tuple[float, float]]  # in the body frame
    decided: str
    areas: list[tuple[str, _Points, float, _Points]] = []
    approach: tuple[list[tuple[float, float, float]], bool, _Points] | None = None

    @classmethod
    def of(cls, moment: Moment) -> "Decision":
        prior = moment.prior
        stop, way = prior.reason_to_stop, prior.approach
        places = np.concatenate([np.empty((0, 2)), *(rows[:, :2] for rows in moment.scanned)])
        cells = np.unique(np.rint(moment.pose.to_body(places) / _SCANNED_CELL), axis=0)
        return cls(
            stamp=moment.frame.stamp,
            samples=[] if stop else np.nan_to_num(prior.samples).tolist(),
            goal_proximity=prior.goal_proximity,
            turn_only=prior.turn_only,
            in_metres=prior.in_metres,
            turn_error=prior.turn_error,
            pace=prior.pace,
            prior_stop=(str(stop), code_of(stop).name) if stop else None,
            prior_pose=moment.prior_pose,
            scanned=(cells * _SCANNED_CELL).round(3).tolist(),
            decided=str(moment.plan.reason),
            areas=[(a.name, a.corners.tolist(), a.margin, a.way.tolist()) for a in prior.areas],
            approach=(way.poses.tolist(), way.is_reverse, way.things.tolist()) if way else None,
        )

    def prior(self) -> PriorOutput:
        if self.prior_stop:
            text, code = self.prior_stop
            return PriorOutput(reason=Reason(text, Status.__members__.get(code, Status.OTHER)))
        samples = np.array(self.samples)
        areas = [
            Area(name, np.reshape(corners, (-1, 2)), margin, np.reshape(way, (-1, 2)))
            for name, corners, margin, way in self.areas
        ]
        approach = None
        if self.approach:
            poses, is_reverse, things = self.approach
            approach = Approach(np.reshape(poses, (-1, 3)), is_reverse, np.reshape(things, (-1, 2)))
        if not all(area.is_sound for area in areas) or (approach and not approach.is_sound):
            raise ValueError("an area or an approach of the incident is malformed")
        return PriorOutput(
            samples,
            self.goal_proximity,
            turn_only=self.turn_only,
            in_metres=self.in_metres,
            turn_error=self.turn_error,
            pace=self.pace,
            areas=areas,
            approach=approach,
        )


class Incident(BaseModel):
    """`incident.json`, beside the bag's files."""

    version: Literal[1] = 1
    reason: str
    code: str
    robot: Robot
    planner: PlannerSettings
    guard: GuardSettings
    tracker: TrackerSettings = TrackerSettings()
    weights: str
    decisions: list[Decision] = Field(min_length=1)
    goal: str = ""  # the last
    near: str = ""  # where on the map, in words
    pose: tuple[float, float, float] | None = None  # and in the map frame

    @property
    def errand(self) -> str:
        """For people."""
        where = f"{self.near}, at ({self.pose[0]:.1f}, {self.pose[1]:.1f})" if self.pose else ""
        return f"Goal: {self.goal or 'none'}. Place: {where or 'not known'}."

    def folder_name(self) -> str:
        """For writing it now."""
        return f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}_{self.code.lower()}"

    @classmethod
    def beside(cls, bag: Path) -> "Incident | None":
        path = (bag if bag.is_dir() else bag.parent) / INDEX
        if not path.is_file():
            return None
        check_size(path, _MAX_INDEX_BYTES)
        try:
            return cls.model_validate(json.loads(path.read_text(encoding="utf-8-sig")))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {path}: {explain(error)}") from error

    def at(self, stamp: float) -> Decision:
        return min(self.decisions, key=lambda decision: abs(decision.stamp - stamp))


class IncidentBuffer:
    """The last 30 s at 5 Hz, and the very last frame, within a limit of bytes."""

    def __init__(self, disk_bytes: float) -> None:
        self._max_bytes = min(_MAX_BYTES, disk_bytes / 2)
        self._kept: deque[Moment] = deque()
        self._last: Moment | None = None
        self._pictures: deque[tuple[float, bytes]] = deque(maxlen=round(_SPAN / _PERIOD))

    def add(self, moment: Moment) -> None:
        if not (moment.pose.is_finite and moment.prior_pose.is_finite):
            return
        stamp = moment.frame.stamp
        if self._last and stamp <= self._last.frame.stamp:  # Time has jumped back.
            self._kept.clear()
        self._last = moment
        if self._kept and stamp - self._kept[-1].frame.stamp < _PERIOD:
            return
        with np.errstate(over="ignore"):  # 16 bits hold depth to a thousandth.
            frame = replace(moment.frame, depth=moment.frame.depth.astype(np.float16))
        self._kept.append(replace(moment, frame=frame))
        most = max(self._max_bytes // frame.depth.nbytes, 1)
        while len(self._kept) > most or self._kept[0].frame.stamp < stamp - _SPAN:
            self._kept.popleft()

    def add_picture(self, stamp: float, jpeg: bytes) -> None:
        self._pictures.append((stamp, jpeg))

    def contents(self) -> tuple[list[Moment], list[tuple[float, bytes]]]:
        """The moments and the colour images, oldest first, for another thread to write."""
        if self._last is None:
            return [], []
        end = self._last.frame.stamp
        moments = [*(one for one in self._kept if one.frame.stamp < end), self._last]
        start = moments[0].frame.stamp
        return moments, sorted(one for one in self._pictures if start <= one[0] <= end + _SPAN)


class StopDetector:
    """Notices an unplanned stop, once for each time that the robot has been moving.

    At a shut door it backs off, tries another way and comes back. All that is one incident.
    """

    def __init__(self) -> None:
        self._has_moved = False
        self._stopped_at: float | None = None
        self._dead_ends: dict[Pose, float] = {}  # in odom, and when it last stood at each

    def is_incident(self, now: float, code: Status, is_moving: bool, pose: Pose) -> bool:
        self._has_moved |= is_moving and code in UNDER_WAY
        if not self._has_moved or (code not in _UNPLANNED and code is not Status.LOOKING):
            self._has_moved &= code not in (Status.ARRIVED, Status.CANCELLED)
            self._stopped_at = None
            return False
        if code is Status.LOOKING:  # A blocked robot glances round between its waits.
            return False
        self._stopped_at = now if self._stopped_at is None else self._stopped_at
        if abs(now - self._stopped_at) < _STANDSTILL:
            return False
        self._has_moved = False
        return code not in DEAD_ENDS or self._is_new_dead_end(now, pose)

    def _is_new_dead_end(self, now: float, pose: Pose) -> bool:
        known = {
            at: time for at, time in self._dead_ends.items() if abs(now - time) < _SAME_STOP[1]
        }
        same = next((at for at in known if math.dist(at[:2], pose[:2]) < _SAME_STOP[0]), None)
        self._dead_ends = known | {same or pose: now}
        return same is None


def prune(folder: Path, disk_bytes: float) -> None:
    """Delete the oldest incidents there, and nothing else, until the rest fit."""
    incidents = sorted(folder.glob(f"*/{INDEX}"), key=lambda index: -index.stat().st_mtime_ns)
    total = 0
    for count, index in enumerate(incidents):
        total += sum(path.stat().st_size for path in index.parent.iterdir())
        if count and total > disk_bytes:
            shutil.rmtree(index.parent)
