"""A differential-drive base with acceleration limits and odometry that drifts."""

import math
from collections import deque

from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot

COMMAND_TIMEOUT = 0.5  # s
_DISTANCE_ERROR = 0.02
_TURN_ERROR = 0.01
_DRIFT = 0.01  # rad/m


def benchmark_errors(rng: Generator) -> Array:
    """Odometry errors of the obstacle benchmark's size, with random signs."""
    return rng.choice([-1, 1], 3) * (_DISTANCE_ERROR, _TURN_ERROR, _DRIFT)


class Base:
    def __init__(self, robot: Robot, start: Pose, errors: Array, delay: int = 0) -> None:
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
        self._on_the_way = deque([(0.0, 0.0)] * delay)

    def command(self, linear: float, angular: float) -> None:
        if math.isfinite(linear) and math.isfinite(angular):
            self._command = (linear, angular)
            self._command_age = 0.0

    def advance(self, dt: float) -> None:
        self._command_age += dt
        wanted = self._command if self._command_age < COMMAND_TIMEOUT + dt / 2 else (0.0, 0.0)
        self._on_the_way.append(wanted)
        self.velocity = self._robot.reachable(self.velocity, self._on_the_way.popleft(), dt)
        distance = self.velocity[0] * dt
        turn = self.velocity[1] * dt
        self.true_pose = self.true_pose.advanced(distance, turn)
        self.distance_driven += abs(distance)
        distance_error, turn_error, drift = self._errors
        self.odometry = self.odometry.advanced(
            distance * (1 + distance_error), turn * (1 + turn_error) + drift * abs(distance)
        )
