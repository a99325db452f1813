"""People who cross the route as the robot comes, stand on it for a while, or keep their course."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.surface import Surface, cylinder

RADIUS = 0.22  # m
HEIGHT = 1.7  # m
_SPEEDS = (0.6, 1.2)  # m/s
_PAUSES = (3.0, 8.0)  # s that someone stands on the route
_NOTICE = (1.2, 3.0)  # m from the robot to the crossing, when they set off
_PERSONAL_SPACE = 0.2  # m; nobody takes a step that would leave less to the robot's body
_ACROSS = np.linspace(0, 2.5, 51)  # m from the route
_ASIDE = 0.9  # m from the route at which someone is out of the way
_PIXELS_SEEN = 10


@dataclass
class Person:
    position: Array
    stops: list[Array]  # still to walk to; the first is on the route
    speed: float  # m/s
    pause: float  # s still to stand at the first
    notice: float  # m; infinite once under way
    yields: bool = True  # They stop short of the robot.
    sightings: list[float] = field(default_factory=list)  # the stamps of the frames that show them

    @property
    def was_seen(self) -> bool:
        return bool(self.sightings)

    def walk(self, robot: Array, robot_radius: float, dt: float) -> None:
        if not self.stops or np.linalg.norm(self.stops[0] - robot) > self.notice:
            return
        self.notice = np.inf
        remaining = np.linalg.norm(self.stops[0] - self.position)
        if remaining < 1e-6:
            self.pause -= dt
            self.stops = self.stops[self.pause <= 0 :]
            if not self.yields:
                self.walk(robot, robot_radius, dt)
            return
        step = (self.stops[0] - self.position) * min(1.0, float(self.speed * dt / remaining))
        now, then = (np.linalg.norm(self.position + move - robot) for move in (0, step))
        if not self.yields or then >= min(float(now), robot_radius + RADIUS + _PERSONAL_SPACE):
            self.position = self.position + step


class People:
    """Every other one stands in the way. They never walk into the robot."""

    def __init__(
        self, scenario: Scenario, count: int, footprint: Footprint, rng: Generator
    ) -> None:
        self._footprint = footprint
        self.everyone: list[Person] = []
        for distance in rng.uniform(min(3, scenario.length), max(scenario.length - 1, 3), 200):
            if len(self.everyone) < count:
                self._add(scenario, pose_along(scenario.route, distance), rng)

    def _add(self, scenario: Scenario, crossing: Pose, rng: Generator) -> None:
        ends = []
        for side in rng.permutation([1, -1]):
            line = crossing.to_world(np.outer(_ACROSS, (0, side)))
            line = line[np.logical_and.accumulate(scenario.plan.clearance_at(line) > RADIUS)]
            if not len(line) or _ACROSS[len(line) - 1] < _ASIDE:
                return
            ends.append(line[-1])
        if any(np.linalg.norm(p.stops[0] - crossing.position) < 1 for p in self.everyone):
            return
        pause = rng.uniform(*_PAUSES) * (len(self.everyone) % 2)
        speed = rng.uniform(*_SPEEDS)
        notice = rng.uniform(*_NOTICE)
        self.everyone.append(Person(ends[0], [crossing.position, ends[1]], speed, pause, notice))

    def advance(self, robot: Pose, dt: float) -> None:
        for person in self.everyone:
            person.walk(robot.position, self._footprint.outer_radius, dt)

    def surface(self) -> Surface:
        bodies = [cylinder(Pose(*p.position), 2 * RADIUS, 0, HEIGHT) for p in self.everyone]
        return Surface.patterned(np.concatenate(bodies), (0.3, 0.4, 0.8))

    def note_seen(self, points: Array, stamp: float, robot: Pose) -> None:
        """With a sensor's (N, 3) body-frame readings."""
        places = robot.to_world(points[points[:, 2] > 0.1, :2])
        for person in self.everyone:
            on_them = np.linalg.norm(places - person.position, axis=1) < RADIUS + 0.05
            if on_them.sum() >= _PIXELS_SEEN and stamp not in person.sightings[-1:]:
                person.sightings.append(stamp)

    def touched_by(self, robot: Pose) -> Person | None:
        discs = robot.to_world(self._footprint.disc_centres)
        radii = self._footprint.disc_radii
        for person in self.everyone:
            if (np.linalg.norm(discs - person.position, axis=1) < radii + RADIUS).any():
                return person
        return None
