"""The values that pass between the stages: an Observation, a prior's output, and a Plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum

import numpy as np
from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array, check_kind, check_rgb, check_stamp
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import has_direction
from pathlift_core.geometry.poses import Pose


class Status(str, Enum):
    """The code for what the robot is doing, or why it has stopped. Each is also its own text."""

    DRIVING = "driving"
    DETOURING = "driving round an obstacle"
    TURNING = "turning"
    LOOKING = "turning to look"
    BACKING_OFF = "backing off to look"
    YIELDING = "giving way to someone"
    ESCAPING = "leaving a dead end"
    REVERSING = "reversing"
    LEAVING_ZONE = "leaving a zone"
    DOCKING = "on a station's approach"
    DOOR_SHUT = "waiting for a door to open"
    ARRIVED = "arrived"
    SEARCHING = "looking for the route"
    VERIFYING = "driving on to make sure where it is"
    CONFIRMING = "confirming arrival"
    NEW_GOAL = "taking up a new goal"
    GOAL_REFUSED = "the goal was refused"
    WAITING = "waiting at a place"
    INCOMPLETE = "some places were not reached"
    GAVE_UP = "the robot has stood for too long"
    DRY_RUN = "dry run: it would move now"
    CANCELLED = "the goal was cancelled"
    LOST = "lost: nothing in view matches the route or the goal"
    NO_WAY = "no taught way leads from here to the goal"
    UNCONFIRMED = "it cannot confirm that this is the goal"
    NOT_DOCKED = "it could not dock within the tolerance"
    BLOCKED = "the way is blocked"
    IN_ZONE = "it stands in a zone, and sees no way out"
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
    BAD_PRIOR = "the prior is malformed"
    INPUT_MISSING = "an input is missing or stale"
    INPUT_LATE = "an input comes late"
    INPUT_BAD = "an input cannot be used"
    OTHER_CLOCK = "an input is on another clock"
    NO_NAV2 = "waiting for Nav2's commands"
    EMERGENCY_STOP = "emergency stop"
    PAUSED = "paused"
    NO_DEADMAN = "the deadman is not held"
    HELD = "waiting for a resume"
    FAILED = "the tracker has failed: see its log"
    OTHER = "another reason"  # for a prior's own words

    def __str__(self) -> str:
        return self.value

    def worded(self, text: str) -> "Reason":
        """This code, with a text that gives the details."""
        return Reason(text, self)


# The robot is on its way.
UNDER_WAY = {
    *(Status.DRIVING, Status.DETOURING, Status.TURNING, Status.DOCKING),
    *(Status.YIELDING, Status.ESCAPING, Status.REVERSING, Status.LEAVING_ZONE),
}
# A person holds the robot.
PAUSES = {Status.PAUSED, Status.EMERGENCY_STOP, Status.NO_DEADMAN, Status.DRY_RUN}
# The robot is sound, but sees no way on.
DEAD_ENDS = {
    *(Status.LOST, Status.NO_WAY, Status.UNCONFIRMED, Status.NOT_DOCKED),
    *(Status.BLOCKED, Status.TOO_CLOSE, Status.IN_ZONE),
}
# An input or a node has failed, now or since the last resume.
FAULTS = {
    *(Status.INPUT_MISSING, Status.INPUT_LATE, Status.INPUT_BAD, Status.OTHER_CLOCK),
    *(Status.NO_DEPTH, Status.WRONG_UNIT, Status.NO_POSE, Status.STALLED, Status.HELD),
    *(Status.BAD_PRIOR, Status.BAD_PLAN, Status.STALE_PLAN, Status.NO_NAV2, Status.FAILED),
}


class Reason(str):
    """A text for people, which carries a Status for programs."""

    code: Status

    def __new__(cls, text: str, code: Status = Status.OTHER) -> "Reason":
        reason = super().__new__(cls, text)
        reason.code = code
        return reason


def code_of(reason: str, default: Status = Status.OTHER) -> Status:
    """Branch on this, never on the words. Plain text has the default code."""
    if isinstance(reason, Status):
        return reason
    return reason.code if isinstance(reason, Reason) else default


def joined(reasons: Sequence[str]) -> Reason:
    """All the texts once each, with the code of the first. There must be at least one."""
    return Reason("; ".join(dict.fromkeys(map(str, reasons))), code_of(reasons[0]))


@dataclass(frozen=True, eq=False)
class Observation:
    """What the robot senses at one moment: any of a uint8 RGB image, depth and a planar scan.

    `pose` is the robot's (x, y, yaw) in odom, and `stamp` is in seconds. `camera` and `mount` are
    the image's, and only the learned priors do without them. `others` are further depth frames
    and scans, which the guard uses and the route map does not.
    """

    image: Array | None = None
    camera: Camera | None = None
    mount: Mount | None = None
    pose: ArrayLike | None = None
    stamp: float = 0.0
    depth: DepthFrame | None = None
    scan: PlanarScan | None = None
    others: Sequence[DepthFrame | PlanarScan] = ()

    def __post_init__(self) -> None:
        if self.image is not None:
            check_rgb(self.image)
        elif self.depth is None and self.scan is None:
            raise ValueError("an observation needs an image, depth or a scan")
        kinds = {"camera": Camera, "mount": Mount, "depth": DepthFrame, "scan": PlanarScan}
        for name, kind in kinds.items():
            if (value := getattr(self, name)) is not None:
                check_kind(value, name, kind)
        is_list = isinstance(self.others, list | tuple)
        if not (is_list and all(isinstance(one, DepthFrame | PlanarScan) for one in self.others)):
            raise ValueError("others must be a list of DepthFrames and PlanarScans")
        check_stamp(self.stamp)
        if self.pose is not None:
            object.__setattr__(self, "pose", Pose.parse(self.pose, "pose"))

    @property
    def odometry(self) -> Pose | None:
        """The pose, or None if there is none or it is not finite."""
        return self.pose if isinstance(self.pose, Pose) and self.pose.is_finite else None

    def colour(self) -> Array:
        """The image, for a prior that cannot do without one."""
        if self.image is None:
            raise ValueError("this prior needs a colour image")
        return self.image

    def calibration(self) -> tuple[Camera, Mount]:
        """The camera and the mount, for a prior that cannot do without them."""
        if self.camera is None or self.mount is None:
            raise ValueError("this prior needs the colour camera's calibration and mount")
        self.camera.check_proportions(self.colour())
        return self.camera, self.mount


@dataclass(frozen=True, eq=False)
class Area:
    """Floor that the body must stay off: a keep-out, or a door's while that is shut."""

    name: str
    corners: Array  # (N, 2)
    margin: float = 0.0  # m by which it may lie off, as the robot's place is in doubt
    way: Array = field(default_factory=lambda: np.empty((0, 2)))  # a door's: a polyline through it

    @property
    def is_door(self) -> bool:
        return len(self.way) > 0

    @property
    def is_sound(self) -> bool:
        numbers = np.concatenate([self.corners.ravel(), self.way.ravel(), [self.margin]])
        is_shaped = len(self.corners) > 2 and len(self.way) != 1 and self.margin >= 0
        return is_shaped and bool((np.abs(numbers) < 1e5).all())

    def placed(self, body: Pose) -> "Area":
        """From that body frame to the frame that it is given in."""
        return replace(self, corners=body.to_world(self.corners), way=body.to_world(self.way))


@dataclass(frozen=True, eq=False)
class Approach:
    """The taught way into a station, or out of it."""

    poses: Array  # (N, 3) of the body, a few centimetres apart, in the order that they are driven
    is_reverse: bool
    things: Array  # (M, 2) that stood beside it in teaching; none if no sensor looked there

    @property
    def line(self) -> Array:
        return np.ascontiguousarray(self.poses[:, :2])

    @property
    def is_sound(self) -> bool:
        numbers = np.append(self.poses, self.things)
        return len(self.poses) > 1 and bool((np.abs(numbers) < 1e5).all())

    def placed(self, body: Pose) -> "Approach":
        """From that body frame to the frame that it is given in."""
        poses = np.column_stack([body.to_world(self.line), self.poses[:, 2] + body.yaw])
        return Approach(poses, self.is_reverse, body.to_world(self.things))

    def reversed(self) -> "Approach":
        return Approach(self.poses[::-1], not self.is_reverse, self.things)


@dataclass(frozen=True, eq=False)
class PriorOutput:
    """Which way to go, in the body frame and in any unit. No samples means stop."""

    samples: Array = field(default_factory=lambda: np.empty((0, 0, 2)))  # (P, N, 2), best first
    goal_proximity: float = 0.0  # 0 while the goal is far, rising to 1 at the goal
    arrived: bool = False
    reason: str = ""  # why there are no samples, or what the prior is doing
    progress: float = 0.0  # share of the route that lies behind
    turn_only: bool = False  # Face where the first sample points, and do not drive.
    pace: float = 1.0  # share of the top speed that the prior's confidence allows
    distance_left: float = math.nan  # m along the route; on arrival, how far off it believes it is
    confidence: float = math.nan  # in its place on the map, from 0 to 1
    in_metres: bool = False  # The first sample is the way itself, to be kept to where it is free.
    turn_error: float = 0.0  # rad by which odometry overstated a left turn, since the last output
    areas: Sequence[Area] = ()  # in metres
    approach: Approach | None = None  # It is driven in place of the samples.

    @property
    def reason_to_stop(self) -> str | None:
        if self.arrived:
            return self.reason if code_of(self.reason) is Status.ARRIVED else Status.ARRIVED
        if len(self.samples) and has_direction(self.samples[0]):
            return None
        return self.reason or Status.NO_DIRECTION


class Mode(IntEnum):
    STOP = 0
    DRIVE = 1
    TURN = 2


@dataclass(frozen=True, eq=False)
class Plan:
    """What the planner tells the tracker."""

    mode: Mode
    reason: str  # a Status or a Reason, or a prior's own words
    path: Array = field(default_factory=lambda: np.empty((0, 2)))  # DRIVE: polyline in odom
    # DRIVE: how far the body may stray at each point of the path, m; empty if it was not checked
    leeway: Array = field(default_factory=lambda: np.empty(0))
    heading: float = 0.0  # TURN: yaw to face in odom, rad
    max_speed: float = math.inf  # m/s
    expiry: float = math.inf  # s
    is_reverse: bool = False  # DRIVE: the path is driven backward

    @classmethod
    def stop(cls, reason: str) -> "Plan":
        return cls(Mode.STOP, reason)
