"""Pure pursuit along a plan, within the robot's limits."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.control.corridor import Corridor
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.types import Mode, Plan, Status

CONTROL_PERIOD = 0.05  # s
_LONGEST_STEP = 0.25  # s; a longer pause earns no extra acceleration
_LOOKAHEAD_SHARES = np.array([1, 0.65, 0.4, 0.2])
_LOOKAHEAD_TIME = 0.7  # s
_FAST = (0.45, 0.8)  # m/s between which the latency comes to matter
_TURN_GAIN = 2.0  # 1/s, when turning on the spot


class TrackerSettings(Settings):
    """These tune the pure pursuit that steers along a path."""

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
        self.robot = robot
        self._settings = settings or TrackerSettings()
        self.reset()

    def reset(self) -> None:
        self._velocity = (0.0, 0.0)
        self._time = math.inf

    def command(
        self,
        plan: Plan,
        pose: Pose,
        now: float,
        velocity: tuple[float, float] | None = None,
        steered: tuple[float, float] | None = None,
    ) -> Command:
        """Ramp from the last command, kept near the measured `velocity`. A stop is not ramped.

        `steered` is another controller's command, which then takes the place of pure pursuit.
        """
        reason = reason_to_stop(plan, pose, now)
        if reason:
            self.reset()
            return Command(0.0, 0.0, Mode.STOP, reason)
        dt = min(now - self._time, _LONGEST_STEP) if now > self._time else CONTROL_PERIOD
        if velocity is not None and all(map(math.isfinite, velocity)):
            self._velocity = self._near(velocity, dt)
        if plan.mode == Mode.TURN:
            wanted = self._pivot(wrap_angle(plan.heading - pose.yaw))
        elif plan.is_reverse:
            rear = pose._replace(yaw=pose.yaw + math.pi)
            speed, turn_rate = self._pursue(*self._corridor(plan, rear, dt))
            wanted = (-speed, turn_rate)
        elif steered:
            wanted = self._obey(steered, *self._corridor(plan, pose, dt))
        else:
            corridor, max_speed = self._corridor(plan, self._foreseen(pose), dt)
            wanted = self._pursue(corridor, max_speed)
            if wanted[0] > 0:
                wanted = self._on_the_same_arc(wanted, corridor, dt)
        self._velocity = self.robot.reachable(self._velocity, wanted, dt)
        self._time = now
        return Command(*self._velocity, plan.mode, plan.reason)

    def _near(self, measured: tuple[float, float], dt: float) -> tuple[float, float]:
        """The last command, as far as the base can have followed it.

        A measurement trails the commands by the latency. Ramping from it would brake too gently.
        """
        robot = self.robot
        if self._time == math.inf:
            return robot.reachable(measured, (0.0, 0.0), robot.latency)
        speed, turn_rate = robot.reachable(measured, self._velocity, robot.latency + dt)
        return min(speed, self._velocity[0], key=abs), turn_rate

    def _foreseen(self, pose: Pose) -> Pose:
        """Where a fast robot will be when this command takes effect. A slow one strays little."""
        speed, turn_rate = self._velocity
        delay = self.robot.latency * float(np.interp(speed, _FAST, (0, 1)))
        return pose.advanced(speed * delay, turn_rate * delay) if delay else pose

    def _corridor(self, plan: Plan, pose: Pose, dt: float) -> tuple[Corridor, float]:
        """With the speed from which it can still stop within it, after this command has held."""
        robot = self.robot
        corridor = Corridor(pose.to_body(plan.path), plan.leeway, robot.outline.swing)
        room = max(corridor.remaining - abs(self._velocity[0]) * dt, 0)
        return corridor, min(plan.max_speed, robot.max_speed, float(robot.stopping_speed(room)))

    def _pivot(self, angle: float) -> tuple[float, float]:
        """A fast robot first brakes along the arc that it is on."""
        speed, turn_rate = self._velocity
        return 0.0, 0.8 * turn_rate if speed > _FAST[0] else _TURN_GAIN * angle

    def _on_the_same_arc(
        self, wanted: tuple[float, float], corridor: Corridor, dt: float
    ) -> tuple[float, float]:
        """Speed and turn rate change at their own limits, which would bend the arc."""
        robot = self.robot
        curvature = wanted[1] / wanted[0]
        speed = robot.reachable(self._velocity, wanted, dt)[0]
        turn_rate = robot.reachable(self._velocity, (speed, speed * curvature), dt)[1]
        is_safe = speed <= 0 or corridor.holds(turn_rate / speed, robot.stopping_distance(speed))
        return speed if is_safe else 0.0, turn_rate

    def _obey(
        self, steered: tuple[float, float], corridor: Corridor, max_speed: float
    ) -> tuple[float, float]:
        """On the same arc, but never faster, and never backward: nothing looks behind."""
        bearing = bearing_of(corridor.point_ahead(self._settings.lookahead))
        if abs(bearing) > self._settings.pivot_angle:
            return 0.0, _TURN_GAIN * bearing
        speed = max(steered[0], 0.0)
        turn_rate = steered[1]
        share = max_speed / speed if speed > max_speed else 1.0
        return share * speed, share * turn_rate

    def _pursue(self, corridor: Corridor, max_speed: float) -> tuple[float, float]:
        """Steer at the farthest point whose arc stays in the corridor, or else turn on the spot."""
        if corridor.remaining < 0.01:
            return 0.0, 0.0
        farthest = max(self._settings.lookahead, _LOOKAHEAD_TIME * self._velocity[0])
        for lookahead in farthest * _LOOKAHEAD_SHARES:
            target = corridor.point_ahead(lookahead)
            bearing = bearing_of(target)
            distance = max(float(np.linalg.norm(target)), 0.05)
            curvature = 2 * math.sin(bearing) / distance
            if abs(bearing) <= self._settings.pivot_angle and corridor.holds(curvature, distance):
                speed = min(max_speed, self.robot.max_turn_rate / max(abs(curvature), 1e-6))
                return speed, speed * curvature
            if not corridor.is_checked:
                break
        return 0.0, _TURN_GAIN * bearing


def reason_to_stop(plan: Plan, pose: Pose, now: float) -> str | None:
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
        sound &= len(plan.leeway) in (0, len(plan.path)) and bool((plan.leeway >= 0).all())
    return None if sound else Status.BAD_PLAN
