"""Steers along a route as a person who teaches it would: in curves, and never quite on it."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.simulation import Simulation

_LOOKAHEAD = 0.55  # m
_CAREFUL_LOOKAHEAD = 0.3  # m
_WEAVE = 0.08  # rad
_WEAVE_LENGTHS = (3.0, 6.0)  # m
_PIVOT_ANGLE = 0.7  # rad
_END = 0.08  # m from the route's end at which the stick is let go


class Joystick:
    def __init__(self, route: Array, robot: Robot, rng: Generator, is_careful: bool) -> None:
        """A careful driver neither weaves nor cuts corners."""
        self._lookahead = _CAREFUL_LOOKAHEAD if is_careful else _LOOKAHEAD
        self._weave = 0.0 if is_careful else _WEAVE
        self._route = route
        self._robot = robot
        self._length = arc_lengths(route)[-1]
        self._progress = 0.0  # m
        self._weave_length = rng.uniform(*_WEAVE_LENGTHS)
        self._weave_phase = rng.uniform(0, math.tau)

    def command(self, true_pose: Pose) -> tuple[float, float] | None:
        """The speed and the turn rate, or None at the route's end."""
        stretch = points_at(self._route, self._progress + np.linspace(0, 1, 11))
        self._progress += progress_along(stretch, true_pose.position)
        remaining = self._length - self._progress
        if remaining < _END:
            return None
        target = true_pose.to_body(points_at(self._route, self._progress + self._lookahead))
        phase = self._weave_phase + math.tau * self._progress / self._weave_length
        bearing = bearing_of(target) + self._weave * math.sin(phase)
        if abs(bearing) > _PIVOT_ANGLE:
            return 0.0, math.copysign(self._robot.max_turn_rate, bearing)
        curvature = 2 * math.sin(bearing) / self._lookahead
        speed = min(self._robot.max_speed, float(self._robot.stopping_speed(remaining)))
        return speed, speed * curvature


def steer(simulation: Simulation, is_careful: bool = False) -> Iterator[None]:
    """Drive the route by joystick. The caller ticks after each yield, until the robot rests."""
    rng = np.random.default_rng(simulation.seed)
    joystick = Joystick(simulation.scenario.route, simulation.rig.robot, rng, is_careful)
    base = simulation.base
    while not simulation.contact:
        command = joystick.command(base.true_pose)
        base.command(*command or (0.0, 0.0))
        is_last = command is None and simulation.image_due and not any(base.velocity)
        yield
        if is_last:
            return
    raise ValueError("the joystick drove into something")


def look_round(simulation: Simulation) -> Iterator[None]:
    """One whole turn on the spot. The caller ticks after each yield, until the robot rests."""
    base = simulation.base
    rate = simulation.rig.robot.max_turn_rate
    until = simulation.time + math.tau / rate
    while simulation.time < until or any(base.velocity) or not simulation.image_due:
        base.command(0.0, rate if simulation.time < until else 0.0)
        yield
    yield
