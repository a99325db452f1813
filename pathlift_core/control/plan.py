"""What the planner tells the tracker."""

import math
from dataclasses import dataclass, field
from enum import Enum, IntEnum

import numpy as np

from pathlift_core.common.arrays import Array


class Status(str, Enum):
    """What the robot is doing, or why it has stopped. Each is also a plain string."""

    DRIVING = "driving"
    DETOURING = "driving round an obstacle"
    TURNING = "turning"
    LOOKING = "turning to look"
    BACKING_OFF = "backing off to look"
    ARRIVED = "arrived"
    CANCELLED = "the goal was cancelled"
    LOST = "lost: nothing in view matches the route or the goal"
    NO_WAY = "no taught way leads from here to the goal"
    UNCONFIRMED = "it cannot confirm that this is the goal"
    BLOCKED = "the way is blocked"
    TOO_CLOSE = "something is too close to the camera"
    NO_DEPTH = "no valid depth"
    WRONG_UNIT = "depth is in the wrong unit: floats must be metres, and 16-bit images millimetres"
    NO_DIRECTION = "the prior has no direction"
    NO_POSE = "the pose is not finite"
    NO_GOAL = "waiting for a goal image"
    NO_PLAN = "waiting for a plan"
    BAD_PLAN = "the plan is malformed"
    STALE_PLAN = "the plan has expired"
    STALE_PRIOR = "the prior is missing or stale"
    STALLED = "odometry does not change while the robot is told to move"

    def __str__(self) -> str:
        return self.value


class Mode(IntEnum):
    STOP = 0
    DRIVE = 1
    TURN = 2


@dataclass(frozen=True, eq=False)
class Plan:
    mode: Mode
    reason: str  # a Status, or a prior's or a node's own words
    path: Array = field(default_factory=lambda: np.empty((0, 2)))  # DRIVE: polyline in odom
    # DRIVE: how far the body may stray at each point of the path, m; empty if it was not checked
    leeway: Array = field(default_factory=lambda: np.empty(0))
    heading: float = 0.0  # TURN: yaw to face in odom, rad
    max_speed: float = math.inf  # m/s
    expiry: float = math.inf  # s

    @classmethod
    def stop(cls, reason: str) -> "Plan":
        return cls(Mode.STOP, reason)
