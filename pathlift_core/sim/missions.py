"""Teach-and-repeat missions. Their difficulty is fixed here."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import progress_along, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.base import Base
from pathlift_core.sim.joystick import look_round, steer
from pathlift_core.sim.scenario import Scenario, draw_route, grid_planner_for, obstruct, pose_along
from pathlift_core.sim.sensors import DAY, EVENING, DepthFaults, Light, motion_blurred, render_rgb
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.sim.world import World
from pathlift_core.types import Observation

MISSIONS = ("repeat", "evening", "offset", "return", "branch", "blackout")
ELSEWHERE = "elsewhere"  # The robot is put down in another building.
FREE = "free"  # as repeat, with no box on the route
HOME = "home"
END = "end"
OTHER_END = "other end"
ROUTE_LENGTHS = (12.0, 25.0)  # m
RIG = Rig(
    Robot(radius=0.22, max_speed=0.4, max_turn_rate=1.0),
    Mount(z=0.4),
    depth_camera=PinholeCamera.from_fov(160, 90, math.radians(87)),
    depth_sensor=DepthFaults(min_range=0.28),
    colour_camera=PinholeCamera.from_fov(320, 180, math.radians(69)),
)
_ODOMETRY_DEVIATIONS = (0.02, 0.03, 0.015)  # of distance, of turn, and the drift in rad/m
_START_ERROR = (0.15, 0.2)  # m, rad
_OFFSET = 0.6  # m, in x and in y
_BOXES = 2
_BLACKOUT = (3.0, 9.0)  # m along the route
_EXPOSURE = 0.02  # s
_GOAL_RADIUS = 0.5  # m
_EXTRA_TIME = 30.0  # s
_SHORTEST_BRANCH = 3.0  # m of each route beyond the fork
_SAME_WAY = 0.4  # m between two routes that have not yet forked
_ATTEMPTS = 200


class MissionSimulation(Simulation):
    """One drive. Each has odometry errors of its own, in an odom frame with any origin."""

    goal_radius = _GOAL_RADIUS
    extra_time = _EXTRA_TIME
    odometry_deviations = _ODOMETRY_DEVIATIONS

    def __init__(
        self,
        scenario: Scenario,
        start: Pose,
        seed: int,
        light: Light = DAY,
        has_blackout: bool = False,
    ) -> None:
        self._start = start
        self._light = light
        self._has_blackout = has_blackout
        super().__init__(scenario, RIG, seed)

    def _new_base(self, rng: Generator) -> Base:
        base = Base(self.rig.robot, self._start, rng.normal(0, self.odometry_deviations))
        base.odometry = Pose(*rng.uniform(-1, 1, 3) * (20, 20, math.pi))
        return base

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        camera = RIG.colour_camera
        if self._has_blackout:
            along = progress_along(self.scenario.route, pose.position)
            if _BLACKOUT[0] <= along <= _BLACKOUT[1]:
                return np.zeros((camera.height, camera.width, 3), np.uint8)
        image = render_rgb(world, pose, camera, self.rig.mount, rng, self._light)
        return motion_blurred(image, camera, self.base.velocity[1] * _EXPOSURE)


NewSimulation = Callable[[Scenario, Pose, int], MissionSimulation]  # from a start and a seed


class Teaching:
    """One drive by joystick, by day, before any box is placed."""

    def __init__(self, world: World, route: Array, seed: int, looks_round: bool = False) -> None:
        """With `looks_round`, the robot makes a whole turn at each end."""
        self.world = world
        self._scenario = Scenario.clear(world, route, RIG.robot)
        self._seed = seed
        self._looks_round = looks_round
        self._new_simulation: NewSimulation = MissionSimulation
        self.poses = [simulation.base.true_pose for simulation in self._ticks()]
        self.line = resample(np.array(self.poses)[:, :2], 0.02)  # where it really drove

    def repeated_in(self, new_simulation: NewSimulation) -> "Teaching":
        """The same true poses, as another kind of simulation senses them."""
        repeated = copy(self)
        repeated._new_simulation = new_simulation
        return repeated

    def observations(self) -> Iterator[Observation]:
        return (simulation.observe() for simulation in self._ticks())

    def _ticks(self) -> Iterator[Simulation]:
        """The simulation at each colour frame, until the robot has come to rest."""
        route = self._scenario.route
        simulation = self._new_simulation(self._scenario, pose_along(route, 0), self._seed)
        steps = steer(simulation)
        if self._looks_round:
            steps = chain(look_round(simulation), steps, look_round(simulation))
        for _ in steps:
            if simulation.image_due:
                yield simulation
            simulation.tick()


@dataclass(frozen=True)
class MissionTrial:
    simulation: MissionSimulation
    goal: str
    start: str | None  # the hint
    goal_yaw: float  # rad, the way that the goal was taught
    taught: Array  # (N, 2) points of the taught lines
    teaching: Teaching  # what makes its map
    correction: str | None = None  # a second hint, which follows the first


class Course:
    """Two routes from one home, and the missions on them. Only `branch` uses the second."""

    def __init__(self, world: World, rng: Generator) -> None:
        self._world = world
        self._seed = int(rng.integers(2**62))
        self.first, self.second = _teach_fork(world, rng)

    def mission(self, name: str, other_world: World | None = None) -> MissionTrial:
        """`other_world` is where the robot is put down for ELSEWHERE."""
        rng = np.random.default_rng([self._seed, (*MISSIONS, ELSEWHERE, FREE).index(name)])
        seed = int(rng.integers(2**62))
        outward = self._outward
        first = self.first
        line = first.line
        end_yaw = first.poses[-1].yaw
        if other_world is not None:
            route = any_route(other_world, rng)
            scenario = Scenario.clear(other_world, route, RIG.robot)
            start = Pose(route[0, 0], route[0, 1], rng.uniform(-math.pi, math.pi))
            simulation = MissionSimulation(scenario, start, seed)
            return MissionTrial(simulation, END, None, end_yaw, line, first)
        if name == "offset":
            simulation = MissionSimulation(outward, _off_route(outward, rng), seed)
            return MissionTrial(simulation, END, None, end_yaw, line, first)
        if name == "return":
            back = replace(outward, route=outward.route[::-1])
            simulation = MissionSimulation(back, start_near(first.poses[-1], rng), seed)
            return MissionTrial(simulation, HOME, END, first.poses[0].yaw, line, first)
        if name == "branch":
            across = self._obstructed(way_across(line, self.second.line))
            simulation = MissionSimulation(across, start_near(first.poses[-1], rng), seed)
            lines = np.concatenate([line, self.second.line])
            return MissionTrial(simulation, OTHER_END, END, self.second.poses[-1].yaw, lines, first)
        if name == FREE:
            outward = Scenario.clear(self._world, line, RIG.robot)
        start = start_near(first.poses[0], rng)
        light = EVENING if name == "evening" else DAY
        simulation = MissionSimulation(outward, start, seed, light, name == "blackout")
        return MissionTrial(simulation, END, HOME, end_yaw, line, first)

    @cached_property
    def _outward(self) -> Scenario:
        return self._obstructed(self.first.line)

    def _obstructed(self, line: Array) -> Scenario:
        return obstruct(np.random.default_rng(self._seed), RIG.robot, self._world, line, _BOXES)


def any_route(world: World, rng: Generator) -> Array:
    for _ in range(_ATTEMPTS):
        route = draw_route(rng, grid_planner_for(world, RIG.robot), None, ROUTE_LENGTHS)
        if route is not None:
            return route
    raise ValueError("found no route of {:g} to {:g} m".format(*ROUTE_LENGTHS))


def _teach_fork(world: World, rng: Generator) -> tuple[Teaching, Teaching]:
    ways = grid_planner_for(world, RIG.robot)
    for _ in range(_ATTEMPTS):
        first = any_route(world, rng)[::-1]
        second = draw_route(rng, ways, None, ROUTE_LENGTHS, end=first[0])
        if second is None:
            continue
        second = second[::-1]
        pairs = ((first, second), (second, first))
        if min(KDTree(other).query(one[-1])[0] for one, other in pairs) < _SHORTEST_BRANCH:
            continue
        seeds = rng.integers(2**62, size=2).tolist()
        try:
            return Teaching(world, first, seeds[0]), Teaching(world, second, seeds[1])
        except ValueError:
            continue
    raise ValueError("found no two routes that fork: the world is too small")


def way_across(first: Array, second: Array) -> Array:
    """From the end of one line to the end of the other, changing over where they last meet."""
    gaps, nearest = KDTree(second).query(first)
    fork = np.flatnonzero(gaps < _SAME_WAY)[-1]
    return np.concatenate([first[fork:][::-1], second[nearest[fork] + 1 :]])


def start_near(pose: Pose, rng: Generator) -> Pose:
    distance = _START_ERROR[0] * math.sqrt(rng.random())
    direction = rng.uniform(0, math.tau)
    turn = rng.uniform(-1, 1) * _START_ERROR[1]
    return pose.compose(Pose(distance * math.cos(direction), distance * math.sin(direction), turn))


def _off_route(scenario: Scenario, rng: Generator) -> Pose:
    """Anywhere that the robot fits, near the route's first half."""
    while True:
        on_route = pose_along(scenario.route, rng.uniform(0, scenario.length / 2))
        position = on_route.position + rng.uniform(-_OFFSET, _OFFSET, 2)
        between = np.linspace(on_route.position, position, 20)
        clearances = scenario.plan.clearance_at(between)
        if clearances[-1] > RIG.robot.radius + 0.1 and clearances.min() > 0:
            return Pose(position[0], position[1], rng.uniform(-math.pi, math.pi))
