"""A prior and a depth frame to a Plan: lift, then guard."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.control.plan import Mode, Plan, Status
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
from pathlift_core.priors.prior import PriorOutput
from pathlift_core.safety.guard import Guard, GuardSettings
from pathlift_core.safety.local_map import LocalMap
from pathlift_core.safety.memory import ObstacleMemory

_SHORTEST_PATH = 0.12  # m; the network's way of saying that it sees no way on
_SHORTEST_REUSE = 1.0  # m; a prior fixed any shorter would be used up within a few frames
_FACING = 0.2  # rad
_SLOWEST_APPROACH = 0.4  # share of top speed, at the goal


class PathLifter(Protocol):
    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        """Canonical priors (P, 24, 2) to body-frame paths (P, H, 2), in metres."""


class PlannerSettings(Settings):
    plan_lifetime: float = Field(
        default=0.45, ge=0.05, le=2, description="How long after its depth frame a plan holds, s"
    )
    turn_angle: float = Field(
        default=1.4, ge=0.3, le=1.6, description="Turn to face a prior beyond this bearing, rad"
    )


@dataclass(frozen=True)
class _FixedPrior:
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


@dataclass(eq=False)
class PlanDebug:
    """What the last plan was made from, in odom, for display."""

    pose: Pose = field(default_factory=Pose)
    fault: str = ""  # why the frame or the pose could not be used
    priors: list[Array] = field(default_factory=list)  # polylines, 1 m long
    lifted: list[Array] = field(default_factory=list)
    obstacles: Array = field(default_factory=lambda: np.empty((0, 2)))


class Planner:
    def __init__(
        self,
        robot: Robot,
        lifter: PathLifter,
        settings: PlannerSettings | None = None,
        guard: GuardSettings | None = None,
    ) -> None:
        self._robot = robot
        self._lifter = lifter
        self.settings = settings or PlannerSettings()
        self._guard_settings = guard or GuardSettings()
        self.reset()

    def reset(self) -> None:
        self._fixed: _FixedPrior | None = None
        self.debug = PlanDebug()
        self._memory = ObstacleMemory(self._robot)
        self._guard = Guard(self._robot, self._guard_settings)

    def remember(self, scanner: str, returns: Array, eye: Array, pose: Pose) -> None:
        """A scan from beside the camera: body-frame returns (N, 3), and the sensor's position."""
        if pose.is_finite:
            self._memory.scanners[scanner].update(returns, eye, pose)

    def plan(
        self,
        prior_output: PriorOutput,
        frame: DepthFrame,
        pose: Pose,
        prior_pose: Pose,
        obstacles: Array | None = None,
    ) -> Plan:
        """`pose` is the robot's at the frame's stamp, and `prior_pose` at the prior's, in odom."""
        reason = prior_output.reason_to_stop
        fault = fault_in(frame, pose, prior_pose)
        self.debug = PlanDebug(pose if pose.is_finite else self.debug.pose, fault)
        if fault:
            return Plan.stop(reason or fault)
        # The memory keeps up while there is nowhere to go.
        local_map = (
            self._memory.update(frame, pose, obstacles) if self._guard_settings.enabled else None
        )
        self.debug.obstacles = self._memory.places
        if reason:
            return Plan.stop(reason)

        samples = _canonical(list(prior_output.samples))
        fixed = self._fixed
        if not (fixed and fixed.seen_from == prior_pose and np.array_equal(fixed.samples, samples)):
            # A new prior has no length yet. The last one's brings it to this frame's pose.
            fixed = _FixedPrior(prior_pose, samples, fixed.reach if fixed else _SHORTEST_REUSE)
        priors = fixed.ahead_of(pose)
        if not len(priors):
            return Plan.stop(Status.STALE_PRIOR)
        self.debug.priors = list(pose.to_world(from_origin(priors)))
        if prior_output.turn_only:
            plan = self._facing(bearing_of(samples[0, -1]) + prior_pose.yaw, pose, local_map)
        elif local_map is None:
            plan = self._unchecked(priors[:1], frame, pose)
        else:
            plan = self._checked(priors, frame, prior_output.goal_proximity, local_map)
        if fixed is not self._fixed:
            lengths = np.linalg.norm(plan.path - prior_pose.position, axis=1)
            self._fixed = replace(fixed, reach=float(lengths.max(initial=_SHORTEST_REUSE)))

        pace = np.interp(prior_output.goal_proximity, (0, 1), (1, _SLOWEST_APPROACH))
        pace = np.minimum(pace, prior_output.pace)
        speed = float(np.minimum(plan.max_speed, self._robot.max_speed * pace))
        return replace(plan, max_speed=speed, expiry=frame.stamp + self.settings.plan_lifetime)

    def _facing(self, heading: float, pose: Pose, local_map: LocalMap | None) -> Plan:
        """A turn on the spot, to a heading in odom."""
        if local_map is None:
            return Plan(Mode.TURN, Status.TURNING, heading=heading)
        if local_map.is_crowded:
            return Plan.stop(Status.TOO_CLOSE)
        return self._guard.face(wrap_angle(heading - pose.yaw), local_map)

    def _lift(self, priors: Array, frame: DepthFrame) -> Array:
        return self._lifter.lift(priors, without_body(frame, self._robot.outline))

    def _checked(
        self, priors: Array, frame: DepthFrame, nearness: float, local_map: LocalMap
    ) -> Plan:
        if local_map.is_crowded:
            return Plan.stop(Status.TOO_CLOSE)
        bearing = bearing_of(priors[0, -1])
        if abs(bearing) > self.settings.turn_angle:
            return self._guard.turn(bearing, local_map)

        def lift() -> list[Array]:
            paths = local_map.pose.to_world(from_origin(self._lift(priors, frame)))
            self.debug.lifted = [path for path in paths if np.isfinite(path).all()]
            return self.debug.lifted

        return self._guard.choose(lift, priors[0, -1], nearness, local_map)

    def _unchecked(self, priors: Array, frame: DepthFrame, pose: Pose) -> Plan:
        bearing = bearing_of(priors[0, -1])
        turn = Plan(Mode.TURN, Status.TURNING, heading=pose.yaw + bearing)
        if abs(bearing) > self.settings.turn_angle:
            return turn
        polyline = from_origin(self._lift(priors, frame)[0])
        if not np.linalg.norm(polyline[-1]) >= _SHORTEST_PATH:
            return turn if abs(bearing) > _FACING else Plan.stop(Status.BLOCKED)
        return Plan(Mode.DRIVE, Status.DRIVING, pose.to_world(polyline))


def fault_in(frame: DepthFrame, *poses: Pose) -> str:
    if not all(pose.is_finite for pose in poses):
        return Status.NO_POSE
    if not shows_enough(frame):
        return Status.NO_DEPTH
    return "" if frame.is_in_metres else Status.WRONG_UNIT


def _canonical(samples: list[Array]) -> Array:
    return np.array([canonicalise(sample) for sample in samples if has_direction(sample)])
