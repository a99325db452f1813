"""A prior and a depth frame to a Plan: lift, then guard."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.depth.body import without_body
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    from_origin,
    has_direction,
    progress_along,
)
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.safety.constants import Moving
from pathlift_core.safety.escape import Escape
from pathlift_core.safety.guard import Guard, GuardState
from pathlift_core.safety.local_map import LocalMap, Mover
from pathlift_core.safety.memory import ObstacleMemory
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, PriorOutput, Status

_SHORTEST_PATH = 0.12  # m; the network's way of saying that it sees no way on
_SHORTEST_REUSE = 1.0  # m; a prior fixed any shorter would be used up within a few frames
_SLOWEST_APPROACH = 0.4  # share of top speed, at the goal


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


@dataclass(frozen=True)
class _PinnedPrior:
    """A prior pinned to the floor, so that it can be reused after the robot has moved."""

    seen_from: Pose
    samples: Array  # canonical
    reach: float  # m

    def ahead_of(self, pose: Pose) -> Array:
        """Canonical again, without the samples that are used up."""
        if pose == self.seen_from:
            return self.samples
        remains = []
        for polyline in self.seen_from.to_world(from_origin(self.reach * self.samples)):
            ahead = arc_lengths(polyline) > progress_along(polyline, pose.position) + 0.1
            remains.append(pose.to_body(polyline[ahead]))
        return _canonical(remains)

    def as_long_as(self, path: Array) -> "_PinnedPrior":
        """With the reach of the path in odom that it was lifted to."""
        distances = np.linalg.norm(path - self.seen_from.position, axis=1)
        return replace(self, reach=float(distances.max(initial=_SHORTEST_REUSE)))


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
    ) -> None:
        """With no lifter, the guard finds the way in the prior's direction by itself."""
        self._robot = robot
        self._lifter = lifter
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
        self._pinned: _PinnedPrior | None = None
        self.debug = PlanDebug()
        self._memory = ObstacleMemory(self._robot, self._guard_settings)
        self._guard = Guard(self._robot, self._guard_settings)
        self._escape = Escape(self._robot, self._memory)
        self._last_map: LocalMap | None = None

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
            self._escape.cancel()
            return Plan.stop(prior_output.reason_to_stop)

        # Canonicalise the prior (§3.1), and bring it to where the robot is now.
        pinned = self._pin(prior_output, prior_pose)
        priors = pinned.ahead_of(pose)
        if not len(priors):
            return Plan.stop(Status.STALE_PRIOR)
        self.debug.priors = list(pose.to_world(from_origin(priors)))

        # Lift it to metres (§3.3), and check the path.
        if prior_output.turn_only:
            heading = prior_pose.yaw + bearing_of(pinned.samples[0, -1])
            plan = self._facing(heading, pose, local_map)
        elif local_map is None:
            plan = self._unchecked(priors[:1], frame, pose)
        else:
            plan = self._checked(priors, prior_output, local_map)
        if is_blinded and plan.mode == Mode.DRIVE and not plan.is_reverse:
            plan = self._turn_along(plan.path, pose, local_map)
        if pinned is not self._pinned:
            self._pinned = pinned.as_long_as(plan.path)

        # Limit its speed and its lifetime.
        max_speed = float(np.minimum(plan.max_speed, self._robot.max_speed * _pace(prior_output)))
        return replace(plan, max_speed=max_speed, expiry=frame.stamp + self.settings.plan_lifetime)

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

    def _turn_along(self, path: Array, pose: Pose, local_map: LocalMap | None) -> Plan:
        """In place of driving it blind."""
        bearing = bearing_of(pose.to_body(path[-1]))
        if abs(bearing) <= Moving.FACING:
            return Plan.stop(Status.NO_DEPTH)
        return self._facing(pose.yaw + bearing, pose, local_map)

    def _pin(self, prior_output: PriorOutput, seen_from: Pose) -> _PinnedPrior:
        """A new prior has no length yet, so it borrows the last one's."""
        samples = _canonical(list(prior_output.samples))
        last = self._pinned
        if last is None:
            return _PinnedPrior(seen_from, samples, _SHORTEST_REUSE)
        if last.seen_from == seen_from and np.array_equal(last.samples, samples):
            return last
        return _PinnedPrior(seen_from, samples, last.reach)

    def _facing(self, heading: float, pose: Pose, local_map: LocalMap | None) -> Plan:
        """A turn on the spot, to a heading in odom."""
        if local_map is None:
            return Plan(Mode.TURN, Status.TURNING, heading=heading)
        if local_map.is_crowded:
            return Plan.stop(Status.TOO_CLOSE)
        return self._guard.face(wrap_angle(heading - pose.yaw), local_map)

    def _lift(self, priors: Array, frame: DepthFrame, pose: Pose) -> Array:
        assert self._lifter is not None
        frame = without_body(frame, self._robot.outline)
        if self._memory_lifter:
            obstacles = pose.to_body(self._memory.places)
            return self._memory_lifter.lift(priors, frame, obstacles=obstacles)
        return self._lifter.lift(priors, frame)

    def _checked(self, priors: Array, prior_output: PriorOutput, local_map: LocalMap) -> Plan:
        if local_map.is_crowded:
            return Plan.stop(Status.TOO_CLOSE)
        nearness = prior_output.goal_proximity
        way_out = None
        if self._guard_settings.escape and math.isnan(prior_output.distance_left):
            # A route map has branches of its own to take.
            is_blocked = self._guard.state is GuardState.BLOCKED
            way_out = self._escape.direction(priors[0, -1], is_blocked, local_map)
        if way_out is not None:
            priors = canonicalise(way_out[None])[None]
            nearness = 0.0

        def lift() -> list[Array]:
            if self._lifter is None:
                return []
            frame = self._memory.view.on_level_ground()
            pose = local_map.pose
            paths = pose.to_world(from_origin(self._lift(priors, frame, pose)))
            self.debug.lifted = [path for path in paths if np.isfinite(path).all()]
            return self.debug.lifted

        is_aside = abs(bearing_of(priors[0, -1])) > self.settings.turn_angle
        plan = self._guard.plan(None if is_aside else lift, priors[0, -1], nearness, local_map)
        self.debug.has_searched = self._guard.has_searched
        is_escaping = way_out is not None and plan.reason in (Status.DRIVING, Status.DETOURING)
        return replace(plan, reason=Status.ESCAPING) if is_escaping else plan

    def _unchecked(self, priors: Array, frame: DepthFrame, pose: Pose) -> Plan:
        bearing = bearing_of(priors[0, -1])
        turn = Plan(Mode.TURN, Status.TURNING, heading=pose.yaw + bearing)
        if abs(bearing) > self.settings.turn_angle:
            return turn
        polyline = from_origin(self._lift(priors, frame, pose)[0])
        if not np.linalg.norm(polyline[-1]) >= _SHORTEST_PATH:
            return turn if abs(bearing) > Moving.FACING else Plan.stop(Status.BLOCKED)
        return Plan(Mode.DRIVE, Status.DRIVING, pose.to_world(polyline))


def fault_in(frame: DepthFrame, *poses: Pose) -> str:
    if not all(pose.is_finite for pose in poses):
        return Status.NO_POSE
    if not shows_enough(frame):
        return Status.NO_DEPTH
    return "" if frame.is_in_metres else Status.WRONG_UNIT


def _pace(prior_output: PriorOutput) -> float:
    """The share of the top speed that is allowed, which falls toward the goal."""
    approach = np.interp(prior_output.goal_proximity, (0, 1), (1, _SLOWEST_APPROACH))
    return float(np.minimum(approach, prior_output.pace))


def _canonical(samples: list[Array]) -> Array:
    return np.array([canonicalise(sample) for sample in samples if has_direction(sample)])
