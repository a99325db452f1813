"""A long drive on a site, which changes meanwhile. The robot is that of the missions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import points_at
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim import troubles
from pathlift_core.sim.everyday_hazards import SCANNER
from pathlift_core.sim.hazard_simulation import LIDAR
from pathlift_core.sim.image_marks import ImageMarks, random_marks
from pathlift_core.sim.joystick import steer
from pathlift_core.sim.missions import RIG, MissionSimulation, NewSimulation
from pathlift_core.sim.people import RADIUS, People, Person
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import DAY, EVENING, Light
from pathlift_core.sim.simulation import Outcome, Simulation
from pathlift_core.sim.site import Site
from pathlift_core.sim.troubled_drives import Carried, Marked, OnRealWheels, Slipping, WithTeacher
from pathlift_core.sim.world import World
from pathlift_core.types import Observation

TROUBLES = ("leader", "slip", "carried")  # Each befalls one leg in six.
_DAY_LENGTH = 1200.0  # s from day to evening and back
_CROSSING_SPACING = 30.0  # m of the way for each person who crosses it
_WALKER_SPACING = 40.0  # m, for each who comes along it
_WALKER_SPEEDS = (0.8, 1.3)  # m/s
_WALK = 8.0  # m that such a person walks, or a leader
_LANES = 0.55  # m to each side of the way, within which they walk
_NOTICE = 1.0  # m from the robot to the end of that walk, when they set off
_AT_PLACE = (0.1, 0.3)  # m along and across


@dataclass(frozen=True)
class Kit:
    """What one robot has, both while it is taught and on patrol."""

    has_camera: bool = True  # or else only a planar LiDAR
    lag: float = 0.0  # s
    marks: ImageMarks | None = None

    @classmethod
    def drawn(cls, rng: Generator, has_camera: bool) -> "Kit":
        return cls(has_camera, rng.choice(troubles.LAGS), random_marks(RIG.colour_camera, rng))


class _Equipped(OnRealWheels, Marked):
    def __init__(self, scenario: Scenario, start: Pose, seed: int, kit: Kit) -> None:
        super().__init__(scenario, start, seed, kit.lag)
        self.marks = kit.marks
        self._has_camera = kit.has_camera

    def observe(self, with_colour: bool = True) -> Observation:
        if self._has_camera:
            return super().observe(with_colour)
        scan = LIDAR.scan(self.world(), self.sensed_pose, SCANNER, self.time, self.depth_rng)
        if self.people.everyone:
            self.people.note_seen(scan.points(), self.time, self.sensed_pose)
        return Observation(pose=self.base.odometry, stamp=self.time, scan=scan)


class _Taught(_Equipped, WithTeacher):
    pass


def teaching_drive(
    site: Site, seed: int, new_simulation: NewSimulation = MissionSimulation
) -> Iterator[tuple[Simulation, str | None]]:
    """By day and by joystick: the simulation at each colour frame, and any place to name there."""
    tour = site.tour()
    whole = Scenario.clear(site.world(), np.concatenate([way for way, _ in tour]), RIG.robot)
    simulation = new_simulation(whole, pose_along(whole.route, 0), seed)
    for way, places in tour:
        simulation.scenario = replace(whole, route=way)
        unnamed = {name: site.position_of(name) for name in places}
        is_narrow = whole.plan.clearance_at(way).min() < RIG.robot.radius + 0.2
        for _ in steer(simulation, is_careful=is_narrow):
            if simulation.image_due:
                pose = simulation.base.true_pose
                offsets = {name: np.abs(pose.to_body(place)) for name, place in unnamed.items()}
                name = next((n for n, offset in offsets.items() if all(offset < _AT_PLACE)), None)
                unnamed.pop(name or "", None)
                yield simulation, name
            simulation.tick()


def teach_site(site: Site, kit: Kit, seed: int, folder: Path) -> None:
    """Record that drive, with the teacher in view."""
    with RouteRecorder(folder) as recorder:
        for simulation, place in teaching_drive(site, seed, partial(_Taught, kit=kit)):
            recorder.add(simulation.observe())
            if place:
                recorder.name(place)


class PatrolSimulation(_Equipped, Slipping, Carried):
    """It goes on from leg to leg. The light changes all the time, and the rest between legs."""

    def __init__(self, site: Site, kit: Kit, start: str, rng: Generator) -> None:
        self._site = site
        self._rng = rng
        self._phase = rng.uniform(0, math.tau)
        self._unmet: list[Person] = []  # They appear as they set off.
        self.bumps = 0  # people who have walked into the robot on this leg
        position = site.position_of(start)
        scenario = Scenario.clear(site.world(), np.array([position, position + 1]), RIG.robot)
        pose = Pose(position[0], position[1], rng.uniform(-math.pi, math.pi))
        super().__init__(scenario, pose, int(rng.integers(2**62)), kit)

    def begin_leg(self, start: str, goal: str, trouble: str = "") -> None:
        rng = self._rng
        self.scenario = self._site.leg(start, goal, self.base.true_pose.position, rng)
        self.started_at = self.time
        self.bumps, self.spin_left, self.to = 0, 0.0, None
        length = self.scenario.length
        count = rng.poisson(length / _CROSSING_SPACING)
        self.people = People(self.scenario, count, RIG.robot.outline, rng)
        for person in self.people.everyone:
            person.yields = person.pause > 0  # Only those who stop for a while look out.
        alongs = rng.uniform(0, length, rng.poisson(length / _WALKER_SPACING))
        walkers = (self._walker(along) for along in alongs if _WALK + 2 < along < length - 1)
        self._unmet = [person for person in walkers if person]
        if trouble == "leader":
            self.people.everyone.append(troubles.leader_for(self.scenario.route, _WALK, rng))
        elif trouble == "slip":
            self.spin_after, self.spin_left = troubles.slip_on(self.scenario, rng)
        elif trouble == "carried":
            self.carried_after, self.to = troubles.carry_on(self.scenario, rng)

    def tick(self) -> None:
        """People leave when their walk ends, or when they have walked into the robot."""
        super().tick()
        pose, people = self.base.true_pose, self.people
        is_person = self.contact in (Outcome.SEEN_PERSON, Outcome.UNSEEN_PERSON)
        bumped = people.touched_by(pose) if is_person and not self.is_at_fault else None
        if bumped:
            bumped.stops = []
            self.bumps += 1
            self.contact = None
        is_due = [math.dist(one.stops[0], pose.position) < one.notice for one in self._unmet]
        people.everyone += [one for one, due in zip(self._unmet, is_due, strict=True) if due]
        self._unmet = [one for one, due in zip(self._unmet, is_due, strict=True) if not due]
        people.everyone = [one for one in people.everyone if one.stops]

    def put_down_at(self, place: str) -> None:
        x, y = self._site.position_of(place)
        self.put_down(Pose(x, y, self._rng.uniform(-math.pi, math.pi)))

    def world(self) -> World:
        world = self.scenario.world
        return world.with_passing(self.people.surface()) if self.people.everyone else world

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        share = np.float32((1 - math.cos(self._phase + math.tau * self.time / _DAY_LENGTH)) / 2)
        ends: list[tuple[Any, Any]] = list(zip(DAY, EVENING, strict=True))
        mixed = Light(*(day + share * (evening - day) for day, evening in ends))
        self._light = mixed._replace(direction=mixed.direction / np.linalg.norm(mixed.direction))
        return super()._colour(world, pose, rng)

    def _walker(self, along: float) -> Person | None:
        """Someone who comes straight toward the robot, where there is room for that."""
        start, end = points_at(self.scenario.route, np.array([along, along - _WALK]))
        left = (end - start)[::-1] * (-1, 1) / math.dist(start, end)
        line = np.linspace(start, end, 60) + self._rng.uniform(-_LANES, _LANES) * left
        if self.scenario.plan.clearance_at(line).min() < RADIUS + 0.08:
            return None
        speed = self._rng.uniform(*_WALKER_SPEEDS)
        return Person(line[0], [line[-1]], speed, 0, _NOTICE, yields=False)
