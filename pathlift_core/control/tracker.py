"""Pure pursuit along a plan, within the robot's limits."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.control.corridor import Corridor
from pathlift_core.control.plausibility import StallCheck
from pathlift_core.control.response import Response
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.types import Mode, Plan, Status, code_of

CONTROL_PERIOD = 0.05  # s
_LONGEST_STEP = 0.25  # s; a longer pause earns no extra acceleration
_LONGEST_PUSH = 10.0  # s after which it blames the base. A supervisor stops it far sooner.
_LOOKAHEAD_SHARES = np.array([1, 0.65, 0.4, 0.2])
_LOOKAHEAD_TIME = 0.7  # s
_ALIGNED = 0.05  # rad
_FAST = 0.45  # m/s above which it cannot stop and turn at once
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
    """It steers from where the commands already sent will take the base."""

    def __init__(self, robot: Robot, settings: TrackerSettings | None = None) -> None:
        self.robot = robot
        self.is_obeyed = True  # False while its commands reach no wheels
        self._settings = settings or TrackerSettings()
        self.reset()

    def reset(self) -> None:
        self._velocity = (0.0, 0.0)
        self._time = math.inf
        self._is_halted = True
        self._response = Response(self.robot.latency)
        self._stall = StallCheck(self.robot, _LONGEST_STEP)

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
        elapsed = now - self._time if now > self._time else CONTROL_PERIOD
        self._time = now
        is_stalled = self._watch(pose, elapsed)
        reason = reason_to_stop(plan, pose, now)
        if reason:
            self._velocity = (0.0, 0.0)
            self._is_halted = True
            return Command(0.0, 0.0, Mode.STOP, reason)
        dt = CONTROL_PERIOD if self._is_halted else min(elapsed, _LONGEST_STEP)
        if velocity is not None and all(map(math.isfinite, velocity)):
            self._velocity = self._near(velocity, dt)
        wanted = self._wanted(plan, self._response.foreseen(pose), steered, dt)
        self._velocity = self.robot.reachable(self._velocity, wanted, dt)
        self._is_halted = False
        blames_the_way = code_of(plan.reason) is Status.BLOCKED
        is_dead = is_stalled and (blames_the_way or self._stall.pushed > _LONGEST_PUSH)
        return Command(*self._velocity, plan.mode, Status.STALLED if is_dead else plan.reason)

    def _watch(self, pose: Pose, elapsed: float) -> bool:
        """Learn from how the base has answered the last command. True if it does not at all."""
        if not pose.is_finite:
            return False
        self._response.update(pose, self._velocity, elapsed, self.is_obeyed)
        return self.is_obeyed and self._stall.is_stalled(pose, self._velocity, elapsed)

    def _wanted(
        self, plan: Plan, pose: Pose, steered: tuple[float, float] | None, dt: float
    ) -> tuple[float, float]:
        if plan.mode == Mode.TURN:
            speed, turn_rate = self._pivot(wrap_angle(plan.heading - pose.yaw))
        elif plan.is_reverse:
            rear = pose._replace(yaw=pose.yaw + math.pi)
            speed, turn_rate = self._pursue(*self._corridor(plan, rear, dt))
            speed, turn_rate = -speed, self._response.steering.raised(turn_rate)
        else:
            corridor, max_speed = self._corridor(plan, pose, dt)
            if obeyed := steered and self._obey(steered, corridor, max_speed, dt):
                return obeyed
            speed, turn_rate = self._pursue(corridor, max_speed)
            if speed > 0:
                speed, turn_rate = self._on_the_same_arc((speed, turn_rate), corridor, dt)
        if speed:
            return speed, turn_rate
        # One more command of the least size must end nearer to the heading than none.
        pivot = self._response.pivot
        return 0.0, pivot.raised(turn_rate, worth=_TURN_GAIN * pivot.least * dt / 2)

    def _near(self, measured: tuple[float, float], dt: float) -> tuple[float, float]:
        """The last command, as far as the base can have followed it.

        A measurement trails the commands by the latency. Ramping from it would brake too gently.
        """
        robot = self.robot
        if self._is_halted:
            return robot.reachable(measured, (0.0, 0.0), robot.latency)
        speed, turn_rate = robot.reachable(measured, self._velocity, robot.latency + dt)
        return min(speed, self._velocity[0], key=abs), turn_rate

    def _corridor(self, plan: Plan, pose: Pose, dt: float) -> tuple[Corridor, float]:
        """With the speed from which it can still stop within it, after this command has held."""
        robot = self.robot
        corridor = Corridor(
            pose.to_body(plan.path), plan.leeway, robot.outline.swing, self._response.coasting
        )
        room = max(corridor.remaining - abs(self._velocity[0]) * dt, 0)
        band = self._response.speed
        stoppable = float(robot.stopping_speed(room))
        if room > band.least**2 / (2 * robot.braking):  # `pose` allows for the latency already.
            stoppable = max(stoppable, band.least)
        return corridor, min(band.raised(plan.max_speed), robot.max_speed, stoppable)

    def _pivot(self, angle: float) -> tuple[float, float]:
        """A fast robot first brakes along the arc that it is on."""
        speed, turn_rate = self._velocity
        return 0.0, 0.8 * turn_rate if speed > _FAST else _TURN_GAIN * angle

    def _on_the_same_arc(
        self, wanted: tuple[float, float], corridor: Corridor, dt: float
    ) -> tuple[float, float]:
        """Speed and turn rate change at their own limits, which would bend the arc."""
        robot = self.robot
        curvature = wanted[1] / wanted[0]
        speed = robot.reachable(self._velocity, wanted, dt)[0]
        steering = self._response.steering.raised(speed * curvature)
        turn_rate = robot.reachable(self._velocity, (speed, steering), dt)[1]
        if speed <= 0 or (speed <= _FAST and math.isclose(turn_rate, steering)):
            return speed, turn_rate  # That arc has been checked.
        is_safe = corridor.holds(turn_rate / speed, robot.stopping_distance(speed))
        return speed if is_safe else 0.0, turn_rate

    def _obey(
        self, steered: tuple[float, float], corridor: Corridor, max_speed: float, dt: float
    ) -> tuple[float, float] | None:
        """On the same arc, but never faster or backward. None if that would leave the corridor."""
        bearing = bearing_of(corridor.point_ahead(self._settings.lookahead))
        if abs(bearing) > self._settings.pivot_angle:
            return 0.0, _TURN_GAIN * bearing
        speed = max(steered[0], 0.0)
        turn_rate = steered[1]
        share = max_speed / speed if speed > max_speed else 1.0
        if speed:
            fastest = max(share * speed, self._velocity[0])
            way = self.robot.stopping_distance(fastest) + fastest * dt
            is_safe = corridor.holds(turn_rate / speed, way, may_return=False)
        else:  # A body that is not round has been checked only in the turn toward its path.
            sweeps = corridor.is_checked and self.robot.outline.swing > 0
            direction = corridor.segment()[0]
            is_toward = turn_rate * direction > 0 and abs(direction) > _ALIGNED
            is_safe = not (sweeps and turn_rate) or is_toward
        return (share * speed, share * turn_rate) if is_safe else None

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
                return 0.0, _TURN_GAIN * bearing
        # No arc fits a tight bend. So it moves as the guard has checked: by turns and straights.
        direction, left = corridor.segment()
        if abs(wrap_angle(direction - bearing)) > self._settings.pivot_angle / 2:
            return 0.0, _TURN_GAIN * bearing
        if abs(direction) > _ALIGNED or not corridor.holds(0.0, left / 2):
            return 0.0, _TURN_GAIN * direction
        speed = max(float(self.robot.stopping_speed(left)), self._response.speed.least)
        return min(max_speed, speed), 0.0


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
