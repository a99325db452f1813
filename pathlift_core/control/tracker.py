"""Pure pursuit along a plan, within the robot's limits."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pathlift_core.control.plan import Mode, Plan, Status
from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.settings import Settings

CONTROL_PERIOD = 0.05  # s
_LONGEST_STEP = 0.25  # s; a longer pause earns no extra acceleration
_TURN_GAIN = 2.0  # 1/s, when turning on the spot


class TrackerSettings(Settings):
    lookahead: float = Field(
        default=0.45, ge=0.1, le=2, description="Distance along the path to steer at, m"
    )
    pivot_angle: float = Field(
        default=0.8, ge=0.1, le=1.5, description="Turn on the spot beyond this bearing, rad"
    )


class Command(NamedTuple):
    linear: float  # m/s
    angular: float  # rad/s
    mode: Mode
    reason: str


class Tracker:
    def __init__(self, robot: Robot, settings: TrackerSettings | None = None) -> None:
        self._robot, self._settings = robot, settings or TrackerSettings()
        self.reset()

    def reset(self) -> None:
        self._velocity = (0.0, 0.0)
        self._time = math.inf

    def command(
        self, plan: Plan, pose: Pose, now: float, velocity: tuple[float, float] | None = None
    ) -> Command:
        """Ramp from the measured `velocity`, or else the last command. A stop is not ramped."""
        if reason := _reason_to_stop(plan, pose, now):
            self.reset()
            return Command(0.0, 0.0, Mode.STOP, reason)
        if plan.mode == Mode.TURN:
            wanted = (0.0, _TURN_GAIN * wrap_angle(plan.heading - pose.yaw))
        else:
            wanted = self._pursue(plan, pose)
        if velocity is not None and all(map(math.isfinite, velocity)):
            self._velocity = velocity
        dt = min(now - self._time, _LONGEST_STEP) if now > self._time else CONTROL_PERIOD
        self._velocity, self._time = self._robot.reachable(self._velocity, wanted, dt), now
        return Command(*self._velocity, plan.mode, plan.reason)

    def _pursue(self, plan: Plan, pose: Pose) -> tuple[float, float]:
        robot = self._robot
        progress = progress_along(plan.path, pose.position)
        remaining = arc_lengths(plan.path)[-1] - progress
        if remaining < 0.01:
            return 0.0, 0.0
        target = pose.to_body(points_at(plan.path, progress + self._settings.lookahead))
        bearing = bearing_of(target)
        if abs(bearing) > self._settings.pivot_angle:
            return 0.0, _TURN_GAIN * bearing
        curvature = 2 * math.sin(bearing) / max(float(np.linalg.norm(target)), 0.05)
        lag = robot.braking * robot.latency
        speed = min(
            robot.max_speed,
            plan.max_speed,
            robot.max_turn_rate / max(abs(curvature), 1e-6),
            math.sqrt(lag**2 + 2 * robot.braking * remaining) - lag,  # can stop at the path's end
        )
        return speed, speed * curvature


def _reason_to_stop(plan: Plan, pose: Pose, now: float) -> str | None:
    if plan.mode == Mode.STOP:
        return plan.reason or Status.BAD_PLAN
    if not now <= plan.expiry:
        return Status.STALE_PLAN
    if not pose.is_finite:
        return Status.NO_POSE
    if plan.mode == Mode.TURN:
        sound = math.isfinite(plan.heading)
    else:
        sound = len(plan.path) >= 2 and bool(np.isfinite(plan.path).all()) and plan.max_speed >= 0
    return None if sound else Status.BAD_PLAN
