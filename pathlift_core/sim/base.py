"""A differential-drive base with acceleration limits and odometry that drifts."""

import math
from collections import deque
from typing import NamedTuple

from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot

COMMAND_TIMEOUT = 0.5  # s
_DISTANCE_ERROR = 0.02
_TURN_ERROR = 0.01
_DRIFT = 0.01  # rad/m
_AT_REST = 0.005  # m/s and rad/s, below which friction stops a base that coasts


def benchmark_errors(rng: Generator) -> Array:
    """Odometry errors of the obstacle benchmark's size, with random signs."""
    return rng.choice([-1, 1], 3) * (_DISTANCE_ERROR, _TURN_ERROR, _DRIFT)


class Motors(NamedTuple):
    """How the wheels fall short of a command. The defaults follow it exactly."""

    dead_band: tuple[float, float] = (0.0, 0.0)  # m/s and rad/s; it stands while both are less
    is_per_axis: bool = False  # Each is ignored while it is less, whatever the other is.
    lag: float = 0.0  # s, the time constant with which they follow

    def answer(
        self, wanted: tuple[float, float], velocity: tuple[float, float], dt: float
    ) -> tuple[float, float]:
        is_enough = [abs(part) >= least for part, least in zip(wanted, self.dead_band, strict=True)]
        kept = math.exp(-dt / self.lag) if self.lag else 0.0
        parts = []
        for part, now, is_heard in zip(wanted, velocity, is_enough, strict=True):
            aim = part if (is_heard if self.is_per_axis else any(is_enough)) else 0.0
            parts.append(aim + kept * (now - aim) if aim or abs(now) > _AT_REST else 0.0)
        return parts[0], parts[1]


class Base:
    def __init__(
        self, robot: Robot, start: Pose, errors: Array, delay: int = 0, motors: Motors | None = None
    ) -> None:
        """`errors` are odometry's: shares of distance and of turn, and the drift in rad/m.

        A command reaches the wheels `delay` calls of `advance` late.
        """
        self._robot = robot
        self.true_pose = start
        self.odometry = Pose()
        self.velocity = (0.0, 0.0)  # m/s, rad/s
        self.distance_driven = 0.0  # m
        self._command = (0.0, 0.0)
        self._command_age = 0.0
        self._errors = errors
        self._motors = motors or Motors()
        self._on_the_way = deque([(0.0, 0.0)] * delay)

    def command(self, linear: float, angular: float) -> None:
        if math.isfinite(linear) and math.isfinite(angular):
            self._command = (linear, angular)
            self._command_age = 0.0

    def advance(self, dt: float) -> None:
        self._command_age += dt
        wanted = self._command if self._command_age < COMMAND_TIMEOUT + dt / 2 else (0.0, 0.0)
        self._on_the_way.append(wanted)
        answer = self._motors.answer(self._on_the_way.popleft(), self.velocity, dt)
        self.velocity = self._robot.reachable(self.velocity, answer, dt)
        self.move(self.velocity[0] * dt, self.velocity[1] * dt)

    def move(self, distance: float, turn: float) -> None:
        """Roll along an arc, whatever drives the wheels."""
        self.true_pose = self.true_pose.advanced(distance, turn)
        self.distance_driven += abs(distance)
        distance_error, turn_error, drift = self._errors
        self.odometry = self.odometry.advanced(
            distance * (1 + distance_error), turn * (1 + turn_error) + drift * abs(distance)
        )
