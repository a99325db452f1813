"""A long drive on a campus, which changes meanwhile. The robot is that of the missions."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim.campus import Campus
from pathlift_core.sim.joystick import steer
from pathlift_core.sim.missions import RIG, MissionSimulation
from pathlift_core.sim.people import People, Person
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import DAY, EVENING, Light
from pathlift_core.sim.simulation import Simulation
from pathlift_core.sim.world import World

_DAY_LENGTH = 1200.0  # s from day to evening and back
_CROSSING_SPACING = 30.0  # m of the way for each person who crosses it
_WALKER_SPACING = 40.0  # m, for each who comes along it
_WALK = 8.0  # m that such a person walks
_NOTICE = 1.0  # m from the robot to the end of that walk, when they set off
_AT_PLACE = 0.1  # m


def teaching_drive(campus: Campus, seed: int) -> Iterator[tuple[Simulation, str | None]]:
    """By day and by joystick: the simulation at each colour frame, and any place to name there."""
    tour = campus.tour()
    scenario = Scenario.clear(campus.world(), tour, RIG.robot)
    simulation = MissionSimulation(scenario, pose_along(tour, 0), seed)
    unnamed = {name: campus.position_of(name) for name in campus.places}
    for _ in steer(simulation):
        if simulation.image_due:
            pose = simulation.base.true_pose
            offsets = {name: pose.to_body(place) for name, place in unnamed.items()}
            beside = (n for n, (x, y) in offsets.items() if abs(x) < _AT_PLACE and abs(y) < 1)
            name = next(beside, None)
            unnamed.pop(name or "", None)
            yield simulation, name
        simulation.tick()


def teach_campus(campus: Campus, seed: int, folder: Path) -> None:
    """Record that drive."""
    with RouteRecorder(folder) as recorder:
        for simulation, place in teaching_drive(campus, seed):
            recorder.add(simulation.observe())
            if place:
                recorder.name(place)


class PatrolSimulation(MissionSimulation):
    """It goes on from leg to leg. The light changes all the time, and the rest between legs."""

    def __init__(self, campus: Campus, start: str, rng: Generator) -> None:
        self._campus = campus
        self._rng = rng
        self._phase = rng.uniform(0, math.tau)
        self._shown: tuple[list[tuple[float, ...]], World] | None = None
        position = campus.position_of(start)
        scenario = Scenario.clear(campus.world(), np.array([position, position + 1]), RIG.robot)
        pose = Pose(position[0], position[1], rng.uniform(-math.pi, math.pi))
        super().__init__(scenario, pose, int(rng.integers(2**62)))

    def begin_leg(self, start: str, goal: str) -> None:
        rng = self._rng
        self._campus.change(rng, self.base.true_pose.position)
        way = resample(self._campus.way(start, goal), 0.1)
        self.scenario = Scenario.clear(self._campus.world(), way, RIG.robot)
        self.started_at = self.time
        self._shown = None
        length = self.scenario.length
        count = rng.poisson(length / _CROSSING_SPACING)
        self.people = People(self.scenario, count, RIG.robot.outline, rng)
        for along in rng.uniform(0, length, rng.poisson(length / _WALKER_SPACING)):
            if _WALK + 2 < along < length - 1:
                self._add_walker(along)

    def put_down_at(self, place: str) -> None:
        x, y = self._campus.position_of(place)
        self.put_down(Pose(x, y, self._campus.places[place].start.yaw))

    def world(self) -> World:
        """It is built again only when someone has moved."""
        positions = [tuple(person.position) for person in self.people.everyone]
        if self._shown is None or self._shown[0] != positions:
            self._shown = (positions, super().world())
        return self._shown[1]

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        share = np.float32((1 - math.cos(self._phase + math.tau * self.time / _DAY_LENGTH)) / 2)
        ends: list[tuple[Any, Any]] = list(zip(DAY, EVENING, strict=True))
        mixed = Light(*(day + share * (evening - day) for day, evening in ends))
        self._light = mixed._replace(direction=mixed.direction / np.linalg.norm(mixed.direction))
        return super()._colour(world, pose, rng)

    def _add_walker(self, along: float) -> None:
        """Someone who comes toward the robot on one side of its way, and stops short of it."""
        scenario = self.scenario
        end, start = (pose_along(scenario.route, d) for d in (along - _WALK, along))
        heading = Pose(0, 0, bearing_of(end.position - start.position))
        side = heading.to_world(np.array([0, self._rng.choice([-1, 1]) * 0.55]))
        line = np.linspace(start.position, end.position, 60) + side
        if scenario.plan.clearance_at(line).min() > 0.3:
            speed = self._rng.uniform(0.8, 1.3)
            self.people.everyone.append(Person(line[0], [line[-1]], speed, 0, _NOTICE))
