"""A prior and a depth frame to a Plan: lift, then guard."""

from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.body import without_body
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import (
    from_origin,
)
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.perception.local_map import LocalMap, Mover
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.planning.intent import Intent, PriorPin
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, PriorOutput, Status

_SHORTEST_PATH = 0.12  # m; the network's way of saying that it sees no way on
_FACING = 0.15  # rad within which a turn would show it nothing new
_FACES_AWAY = Status.INPUT_BAD.worded(
    "no range sensor covers the floor straight ahead: check which way its mount faces"
)


class PathLifter(Protocol):
    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        """Canonical priors (P, 24, 2) to body-frame paths (P, H, 2), in metres."""


@runtime_checkable
class MemoryLifter(Protocol):
    has_memory: bool

    def lift(self, prior: Array, frame: DepthFrame, *, obstacles: Array) -> Array:
        """As a PathLifter, with (N, 2) remembered body-frame points."""


class PlannerSettings(Settings):
    """These say what the lifter is shown, how long a plan holds, and when the robot turns."""

    lift_memory: Literal["with_guard", "always", "never"] = Field(
        default="with_guard", description="When the lifter is shown remembered obstacles"
    )
    plan_lifetime: float = Field(
        default=0.45, ge=0.05, le=2, description="How long after its depth frame a plan holds, s"
    )
    turn_angle: float = Field(
        default=1.4, ge=0.3, le=1.6, description="Turn to face a prior beyond this bearing, rad"
    )


@dataclass(eq=False)
class PlanDebug:
    """What the last plan was made from, in odom, for display."""

    pose: Pose = field(default_factory=Pose)
    fault: str = ""  # why the frame or the pose could not be used
    priors: list[Array] = field(default_factory=list)  # polylines, 1 m long
    lifted: list[Array] = field(default_factory=list)
    obstacles: Array = field(default_factory=lambda: np.empty((0, 2)))
    movers: tuple[Mover, ...] = ()
    has_searched: bool = False  # The guard looked for a way of its own.


class Planner:
    def __init__(
        self,
        robot: Robot,
        lifter: PathLifter | None,
        settings: PlannerSettings | None = None,
        guard: GuardSettings | None = None,
        tracker: TrackerSettings | None = None,
    ) -> None:
        """With no lifter, the guard finds the way in the prior's direction by itself."""
        self._robot = robot
        self._lifter = lifter
        self.speed_limit = robot.max_speed  # m/s; lower it if the tracker goes slower
        self._tracker_settings = tracker or TrackerSettings()
        self.settings = settings or PlannerSettings()
        self._guard_settings = guard or GuardSettings()
        if lifter is None and not self._guard_settings.enabled:
            raise ValueError("without the guard, a lifter is needed")
        when = self.settings.lift_memory
        is_wanted = when == "always" or (when == "with_guard" and self._guard_settings.enabled)
        self._memory_lifter: MemoryLifter | None = None
        if is_wanted and isinstance(lifter, MemoryLifter) and lifter.has_memory:
            self._memory_lifter = lifter
        self.reset()

    def reset(self) -> None:
        self._pin = PriorPin()
        self.debug = PlanDebug()
        self._memory = ObstacleMemory(self._robot, self._guard_settings)
        self._arbiter = Arbiter(
            self._robot, self._guard_settings, self._tracker_settings, self.settings.turn_angle
        )
        self._last_map: LocalMap | None = None

    def cancel(self) -> None:
        """The goal has changed. Whatever was under way ends, and what was seen stays."""
        self._arbiter.cancel()

    def remember(self, scanner: str, returns: Array, eye: Array, pose: Pose) -> None:
        """A scan from beside the camera: body-frame returns (N, 3), and the sensor's position."""
        if pose.is_finite:
            self._memory.scanners[scanner].update(returns, eye, pose)

    def scanned(self) -> list[Array]:
        """What each scanner remembers, as rows of x, y and z in odom."""
        return [scanner.points for scanner in self._memory.scanners.values()]

    def plan(
        self,
        prior_output: PriorOutput,
        frame: DepthFrame,
        pose: Pose,
        prior_pose: Pose,
        obstacles: Array | None = None,
    ) -> Plan:
        """`pose` is the robot's at the frame's stamp, and `prior_pose` at the prior's, in odom."""
        # Check the inputs.
        frame = frame.upright()
        fault = fault_in(frame, pose, prior_pose)
        is_blinded = fault is Status.NO_DEPTH and self._faces_something_near(pose)
        fault = "" if is_blinded else fault
        self.debug = PlanDebug(pose if pose.is_finite else self.debug.pose, fault)
        if fault:
            return Plan.stop(prior_output.reason_to_stop or fault)

        # Remember the frame, even while there is nowhere to go.
        local_map = self._remember_frame(frame, pose, obstacles)
        if prior_output.reason_to_stop:
            self._arbiter.pause()
            return Plan.stop(prior_output.reason_to_stop)

        if local_map and not self._memory.sees_ahead:
            self.debug.fault = _FACES_AWAY
            return Plan.stop(_FACES_AWAY)

        # Canonicalise the prior (§3.1), and bring it to where the robot is now.
        top_speed = min(self.speed_limit, self._robot.max_speed)
        intent = self._pin.intent(prior_output, prior_pose, pose, top_speed)
        if intent is None:
            return Plan.stop(Status.STALE_PRIOR)
        self.debug.priors = list(pose.to_world(from_origin(intent.priors)))

        # Lift it to metres (§3.3), plan, and check.
        if local_map is None:
            plan = replace(self._unchecked(intent, frame, pose), max_speed=intent.max_speed)
        else:
            local_map = replace(local_map, is_blinded=is_blinded)
            plan = self._arbiter.plan(local_map, replace(intent, lift=self._proposals))
            self.debug.has_searched = self._arbiter.has_searched
        self._pin.scale_to(plan.path)
        return replace(plan, expiry=frame.stamp + self.settings.plan_lifetime)

    def _remember_frame(
        self, frame: DepthFrame, pose: Pose, extra: Array | None
    ) -> LocalMap | None:
        """None if the guard is off."""
        if not self._guard_settings.enabled:
            if self._memory_lifter:
                self._memory.update(frame, pose, extra)
            return None
        local_map = self._memory.update(frame, pose, extra)
        outlines = [mover.outline for mover in local_map.movers]
        self.debug.obstacles = np.concatenate([self._memory.places, *outlines])
        self.debug.movers = local_map.movers
        self._last_map = local_map
        return local_map

    def _faces_something_near(self, pose: Pose) -> bool:
        """A camera that is turned to a near wall returns nothing, though it has not failed."""
        local_map = self._last_map
        reach = self._guard_settings.dead_zone
        return local_map is not None and local_map.is_screened(pose, reach)

    def _lift(self, priors: Array, frame: DepthFrame, pose: Pose) -> Array:
        assert self._lifter is not None
        frame = without_body(frame, self._robot.outline)
        if self._memory_lifter:
            obstacles = pose.to_body(self._memory.places)
            return self._memory_lifter.lift(priors, frame, obstacles=obstacles)
        return self._lifter.lift(priors, frame)

    def _proposals(self, priors: Array) -> list[Array]:
        """The lifted polylines, in odom."""
        if self._lifter is not None:
            pose = self.debug.pose
            frame = self._memory.view.on_level_ground()
            paths = pose.to_world(from_origin(self._lift(priors, frame, pose)))
            self.debug.lifted = [path for path in paths if np.isfinite(path).all()]
        return self.debug.lifted

    def _unchecked(self, intent: Intent, frame: DepthFrame, pose: Pose) -> Plan:
        """The paper's method."""
        if intent.heading is not None:
            return Plan(Mode.TURN, Status.TURNING, heading=intent.heading)
        priors = intent.priors[:1]
        bearing = bearing_of(intent.direction)
        turn = Plan(Mode.TURN, Status.TURNING, heading=pose.yaw + bearing)
        if abs(bearing) > self.settings.turn_angle:
            return turn
        polyline = from_origin(self._lift(priors, frame, pose)[0])
        if not np.linalg.norm(polyline[-1]) >= _SHORTEST_PATH:
            return turn if abs(bearing) > _FACING else Plan.stop(Status.BLOCKED)
        return Plan(Mode.DRIVE, Status.DRIVING, pose.to_world(polyline))


def fault_in(frame: DepthFrame, *poses: Pose) -> str:
    if not all(pose.is_finite for pose in poses):
        return Status.NO_POSE
    if not shows_enough(frame):
        return Status.NO_DEPTH
    return "" if frame.is_in_metres else Status.WRONG_UNIT
