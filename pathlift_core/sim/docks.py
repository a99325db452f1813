"""A charger against a wall, and a robot that is taught to dock. The difficulty is fixed here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.base import Base, Motors
from pathlift_core.sim.missions import RIG, MissionSimulation
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.sensors import PlanarScanner
from pathlift_core.sim.simulation import TICK, Simulation
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World
from pathlift_core.types import Observation

BODIES = {
    "round": RIG.robot,
    "rectangular": Robot(footprint=((0.3, 0.22), (0.3, -0.22), (-0.3, -0.22), (-0.3, 0.22))),
}
SENSORS = ("camera", "scanner")
SCANNER = Mount(z=0.18)
_LIDAR = PlanarScanner(range_min=0.1)
_END_GAPS = (0.02, 0.05)  # m between the body and the charger
_SIDE_GAPS = (0.04, 0.08)  # m between the body and each side of a bay
_DEAD_BANDS = ((0.01, 0.05), (0.05, 0.2))  # m/s and rad/s: the least, and the most
_LAGS = (0.1, 0.3)  # s, of the motors
_DELAY = 0.1  # s


@dataclass(frozen=True)
class Dock:
    """The station lies at the origin, and the charger toward +x."""

    robot: Robot
    sensor: str
    is_reverse: bool
    world: World
    start: Pose  # of the teaching
    lined_up: float  # m before the station, where the teacher is on its axis
    camera: Mount  # anywhere from the middle to the front, where it is blind at the end

    @classmethod
    def drawn(
        cls, rng: Generator, robot: Robot, sensor: str, is_reverse: bool, is_bay: bool
    ) -> "Dock":
        """A room with bare walls and three cupboards. A bay has one more on each side."""
        front, side = robot.outline.border.max(axis=0)
        face = front + rng.uniform(*_END_GAPS)
        depth, width, height = rng.uniform((0.12, 0.3, 0.25), (0.3, 0.42, 0.5))
        wall = face + depth
        back, left, right = rng.uniform((-5.5, 2.2, -3.2), (-4.5, 3.2, -2.2))
        parts = [
            box(Pose(-2), 8, 8, -0.1, 0),
            box(Pose(face + depth / 2), depth, width, 0, height),
            *(box(Pose(x), 0.1, 8, 0, 2.5) for x in (wall + 0.05, back)),
            *(box(Pose(-2, y), 8, 0.1, 0, 2.5) for y in (left, right)),
        ]
        spots = [(back + 0.3, rng.uniform(-1.5, 1.5))]
        spots += [(rng.uniform(-3.5, -0.5), y) for y in (left - 0.3, right + 0.3)]
        for x, y in spots:
            length, breadth, top = rng.uniform((0.4, 0.4, 0.6), (0.8, 0.8, 1.8))
            parts.append(box(Pose(x, y), length, breadth, 0, top))
        for sign in (1, -1) if is_bay else ():
            y = sign * (side + rng.uniform(*_SIDE_GAPS) + 0.25)
            parts.append(box(Pose(wall / 2 - 0.05, y), wall + 0.1, 0.5, 0, 0.9))
        world = World(Surface.plain(np.concatenate(parts), (0.8, 0.8, 0.8)))
        x, y = rng.uniform((-3.2, -1.0), (-2.8, 1.0))
        lined_up = rng.uniform(1.0, 1.5)
        start = Pose(x, y, math.atan2(-y, -lined_up - x))
        camera = Mount(x=rng.uniform(0, front - 0.03), z=RIG.mount.z)
        return cls(robot, sensor, is_reverse, world, start, lined_up, camera)

    def simulation(self, start: Pose, seed: int) -> "DockSimulation":
        return DockSimulation(self, start, seed)


class DockSimulation(Simulation):
    """Each drive has odometry errors and motors of its own. The camera gives only depth."""

    def __init__(self, dock: Dock, start: Pose, seed: int) -> None:
        self._dock = dock
        self._start = start
        scenario = Scenario.clear(dock.world, np.array([dock.start[:2], (0, 0)]), dock.robot)
        super().__init__(scenario, replace(RIG, robot=dock.robot, mount=dock.camera), seed)

    def _new_base(self, rng: Generator) -> Base:
        errors = rng.normal(0, MissionSimulation.odometry_deviations)
        speed, turn_rate = rng.uniform(*_DEAD_BANDS)
        motors = Motors((speed, turn_rate), lag=rng.uniform(*_LAGS))
        base = Base(self.rig.robot, self._start, errors, round(_DELAY / TICK), motors)
        base.odometry = Pose(*rng.uniform(-1, 1, 3) * (20, 20, math.pi))
        return base

    def observe(self, with_colour: bool = False) -> Observation:
        stamp = 1 + self.time
        if self._dock.sensor == "camera":
            depth = replace(self.depth(), stamp=stamp)
            return Observation(pose=self.base.odometry, stamp=stamp, depth=depth)
        scan = _LIDAR.scan(self.world(), self.base.true_pose, SCANNER, stamp, self.depth_rng)
        return Observation(pose=self.base.odometry, stamp=stamp, scan=scan)

    def taught(self) -> Iterator[Observation]:
        """What its sensors report while the joystick drives it."""
        for speed, turn_rate in self.joystick():
            if self.image_due:
                yield self.observe()
            self.base.command(speed, turn_rate)
            self.tick()
        if self.contact:
            raise ValueError("the joystick drove into something")
        yield self.observe()

    def joystick(self) -> Iterator[tuple[float, float]]:
        """A command for each tick: a look round, and then a curve, or a turn and backward."""
        dock, base = self._dock, self.base
        yield from [(0.0, 1.0)] * round(math.tau / TICK)
        while base.true_pose.x < -dock.lined_up - 0.2:
            yield _toward(base.true_pose, np.array([-dock.lined_up, 0]), 0.35)
        while dock.is_reverse and abs(turn := wrap_angle(math.pi - base.true_pose.yaw)) > 0.1:
            yield 0.0, math.copysign(min(0.3 + abs(turn), 1), turn)
        while (pose := base.true_pose).x < -0.015 and not self.contact:
            front = pose._replace(yaw=pose.yaw + math.pi * dock.is_reverse)
            speed = float(np.clip(-0.7 * pose.x, 0.055, 0.25))
            speed, turn_rate = _toward(front, np.array([pose.x + 0.3, 0]), speed)
            yield -speed if dock.is_reverse else speed, turn_rate
        while any(base.velocity) or not self.image_due:
            yield 0.0, 0.0


def _toward(pose: Pose, target: Array, speed: float) -> tuple[float, float]:
    offset = pose.to_body(target)
    return speed, 2 * speed * math.sin(bearing_of(offset)) / math.hypot(*offset)
