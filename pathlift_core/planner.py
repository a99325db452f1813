"""A prior and a depth frame to a Plan."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from pydantic import Field

from pathlift_core.arrays import Array
from pathlift_core.control.plan import Mode, Plan, Status
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    from_origin,
    has_direction,
    progress_along,
)
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.priors.prior import Guidance
from pathlift_core.settings import Settings

_SHORTEST_PATH = 0.12  # m; the network's way of saying that it sees no way on
_SHORTEST_REUSE = 1.0  # m; a prior fixed any shorter would be used up within a few frames
_FACING = 0.2  # rad
_SLOWEST_APPROACH = 0.4  # share of top speed, at the goal


class PathLifter(Protocol):
    def lift(self, prior: Array, frame: DepthFrame) -> Array: ...


class PlannerSettings(Settings):
    plan_lifetime: float = Field(
        default=0.5, ge=0.05, le=2, description="How long after its depth frame a plan holds, s"
    )
    turn_angle: float = Field(
        default=1.4, ge=0.3, le=1.6, description="Turn to face a prior beyond this bearing, rad"
    )


@dataclass(frozen=True)
class _FixedPrior:
    """A prior pinned to the floor, so that it can be reused after the robot has moved."""

    seen_from: Pose
    canonical: Array
    reach: float  # m

    def ahead_of(self, pose: Pose) -> Array:
        polyline = self.seen_from.to_world(from_origin(self.reach * self.canonical))
        ahead = arc_lengths(polyline) > progress_along(polyline, pose.position) + 0.1
        return pose.to_body(polyline[ahead])


class Planner:
    def __init__(
        self, robot: Robot, lifter: PathLifter, settings: PlannerSettings | None = None
    ) -> None:
        self._robot, self._lifter, self.settings = robot, lifter, settings or PlannerSettings()
        self.reset()

    def reset(self) -> None:
        self._fixed: _FixedPrior | None = None

    def plan(self, guidance: Guidance, frame: DepthFrame, pose: Pose, prior_pose: Pose) -> Plan:
        """`pose` is the robot's at the frame's stamp, and `prior_pose` at the prior's, in odom."""
        if reason := guidance.reason_to_stop:
            return Plan.stop(reason)
        if not (pose.is_finite and prior_pose.is_finite):
            return Plan.stop(Status.NO_POSE)
        if not shows_enough(frame):
            return Plan.stop(Status.NO_DEPTH)

        canonical, fixed = canonicalise(guidance.samples[0]), self._fixed
        if fixed and fixed.seen_from == prior_pose and np.array_equal(fixed.canonical, canonical):
            return self._lift(fixed.ahead_of(pose), guidance, frame, pose)
        # A new prior has no length yet. The last one's serves to bring it to this frame's pose.
        guessed = _FixedPrior(prior_pose, canonical, fixed.reach if fixed else _SHORTEST_REUSE)
        prior = canonical if pose == prior_pose else guessed.ahead_of(pose)
        plan = self._lift(prior, guidance, frame, pose)
        reach = np.linalg.norm(plan.path - prior_pose.position, axis=1).max(initial=_SHORTEST_REUSE)
        self._fixed = _FixedPrior(prior_pose, canonical, float(reach))
        return plan

    def _lift(self, prior: Array, guidance: Guidance, frame: DepthFrame, pose: Pose) -> Plan:
        if not has_direction(prior):
            return Plan.stop(Status.STALE_PRIOR)
        expiry = frame.stamp + self.settings.plan_lifetime
        bearing = bearing_of(canonicalise(prior)[-1])
        turn = Plan(Mode.TURN, Status.TURNING, heading=pose.yaw + bearing, expiry=expiry)
        if abs(bearing) > self.settings.turn_angle:
            return turn
        polyline = from_origin(self._lifter.lift(prior, frame))
        if not np.linalg.norm(polyline[-1]) >= _SHORTEST_PATH:
            return turn if abs(bearing) > _FACING else Plan.stop(Status.BLOCKED)
        pace = np.interp(guidance.goal_proximity, (0, 1), (1, _SLOWEST_APPROACH))
        speed = self._robot.max_speed * float(pace)
        return Plan(
            Mode.DRIVE, Status.DRIVING, pose.to_world(polyline), max_speed=speed, expiry=expiry
        )
