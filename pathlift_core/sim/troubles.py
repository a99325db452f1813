"""Missions that tempt the robot to arrive at the wrong place. Their difficulty is fixed here."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, points_at, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim import people
from pathlift_core.sim.image_marks import random_marks
from pathlift_core.sim.look_alikes import LookAlikes
from pathlift_core.sim.missions import (
    END,
    HOME,
    RIG,
    MissionSimulation,
    MissionTrial,
    NewSimulation,
    Teaching,
    start_near,
)
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import Scenario, grid_planner_for, pose_along
from pathlift_core.sim.troubled_drives import (
    Carried,
    Marked,
    OnRealWheels,
    Slipping,
    WithTeacher,
    WithWalker,
)

WALKERS = ("leader", "oncoming")  # They need a corridor.
TWINS = ("twin", "twin-wrong", "twin-corrected")  # They need `teach_twins`.
TROUBLES = (*WALKERS, "teacher", "slip", "carried", *TWINS, "fixed-marks", "real-wheels")
_ROUTE_LENGTHS = (8.0, 25.0)  # m between twins
_WALKING_SPEEDS = (0.2, 0.35)  # m/s
_HEAD_STARTS = (1.2, 2.5)  # m, of a leader
_STRIDE = 0.5  # m between the stops of a walk
_KEEPS_ASIDE = 0.35  # m from the taught line, of someone who comes the other way
_SPINS = (0.5, 2.0)  # m
_SPIN_PLACES = (1.0, 6.0)  # m before the goal
_CARRIES = (2.0, 10.0)  # m
_ROOMY = 0.55  # m from anything, where the robot is put down or a place is named
LAGS = (0.05, 0.1, 0.15)  # s
_ATTEMPTS = 200


def teach_twins(building: LookAlikes, rng: Generator) -> Teaching:
    """From a place deep in one bay to the same place in another. Half look round at both."""
    ways = grid_planner_for(building.world, RIG.robot)
    x, y = ways.points.T
    is_deep = (np.abs(x) < building.pitch / 2) & (y > 0.4 * building.depth)
    places = ways.points[is_deep & (ways.clearance > _ROOMY)]
    for place in rng.permutation(places)[:_ATTEMPTS]:
        start, goal = place + np.outer(rng.permutation(building.bays)[:2], (building.pitch, 0))
        route = ways.to(goal).start_at(start)
        if route is None or not _ROUTE_LENGTHS[0] <= arc_lengths(route)[-1] <= _ROUTE_LENGTHS[1]:
            continue
        try:
            return Teaching(building.world, route, int(rng.integers(2**62)), rng.random() < 0.5)
        except ValueError:
            continue
    raise ValueError("found no route between two like bays")


def trouble(name: str, teaching: Teaching, rng: Generator) -> MissionTrial:
    """From home to the end of what was taught, with no box on the way."""
    scenario = Scenario.clear(teaching.world, teaching.line, RIG.robot)
    start = start_near(teaching.poses[0], rng)
    hint: str | None = HOME
    new: NewSimulation = MissionSimulation
    if name in WALKERS:
        walker = _leader(scenario, rng) if name == "leader" else _oncoming(scenario, rng)
        new = partial(WithWalker, walker=walker)
    elif name == "teacher":
        teaching = teaching.repeated_in(WithTeacher)
    elif name == "slip":
        after, spin = slip_on(scenario, rng)
        new = partial(Slipping, after=after, spin=spin)
    elif name == "carried":
        after, to = carry_on(scenario, rng)
        new = partial(Carried, after=after, to=to)
    elif name in TWINS:
        start = start._replace(yaw=rng.uniform(-math.pi, math.pi))
        hint = None if name == "twin" else END
    elif name == "fixed-marks":
        new = partial(Marked, marks=random_marks(RIG.colour_camera, rng))
        teaching = teaching.repeated_in(new)
    elif name == "real-wheels":
        new = partial(OnRealWheels, lag=rng.choice(LAGS))
        teaching = teaching.repeated_in(new)
    else:
        raise ValueError(f"no trouble is called {name!r}: try {', '.join(TROUBLES)}")
    simulation = new(scenario, start, int(rng.integers(2**62)))
    correction = HOME if name == "twin-corrected" else None
    goal_yaw = teaching.poses[-1].yaw
    return MissionTrial(simulation, END, hint, goal_yaw, teaching.line, teaching, correction)


def _leader(scenario: Scenario, rng: Generator) -> Person:
    """They walk the taught line, and on from its end to as far from it as 4 m take them."""
    line = scenario.route
    ways = grid_planner_for(scenario.world, RIG.robot)
    to_goal = ways.to(line[-1], max_cost=4.0)
    near = ways.points[np.isfinite(to_goal.cost)]
    back = to_goal.start_at(near[KDTree(line).query(near)[0].argmax()])
    ahead = points_at(line, np.arange(rng.uniform(*_HEAD_STARTS), scenario.length, _STRIDE))
    walk = resample(ahead if back is None else np.vstack([ahead, back[::-1]]), _STRIDE)
    return Person(walk[0], list(walk[1:]), rng.uniform(*_WALKING_SPEEDS), 0.0, math.inf)


def leader_for(route: Array, distance: float, rng: Generator) -> Person:
    """They walk that far along the route."""
    walk = points_at(route, rng.uniform(*_HEAD_STARTS) + np.arange(0, distance, _STRIDE))
    return Person(walk[0], list(walk[1:]), rng.uniform(*_WALKING_SPEEDS), 0.0, math.inf)


def _oncoming(scenario: Scenario, rng: Generator) -> Person:
    """They walk the longest stretch that has room for two, and set off as the robot enters it."""
    poses = [pose_along(scenario.route, d) for d in np.arange(1, scenario.length, _STRIDE)]
    stretches = []
    for side in rng.permutation([1, -1]):
        across = np.array([[0, side * _KEEPS_ASIDE], [0, -side * _KEEPS_ASIDE]])
        lanes = np.array([pose.to_world(across) for pose in poses])
        is_narrow = scenario.plan.clearance_at(lanes).min(axis=1) < people.RADIUS + 0.05
        stretches += [part[1:] for part in np.split(lanes[:, 0], np.flatnonzero(is_narrow))]
    walk = max(stretches, key=len)[::-1]
    notice = math.dist(walk[1], walk[-1]) + _KEEPS_ASIDE
    return Person(walk[0], list(walk[1:]), rng.uniform(*_WALKING_SPEEDS), 0.0, notice)


def slip_on(scenario: Scenario, rng: Generator) -> tuple[float, float]:
    """How far along the wheels begin to spin, and for how many metres."""
    return scenario.length - rng.uniform(*_SPIN_PLACES), rng.uniform(*_SPINS)


def carry_on(scenario: Scenario, rng: Generator) -> tuple[float, Pose]:
    """How far along the robot is picked up, and where on the route it is put down.

    Half face along the route there, which is the easiest to miss, and half face any way.
    """
    for _ in range(_ATTEMPTS):
        after = rng.uniform(0.2, 0.8) * scenario.length
        to = pose_along(scenario.route, rng.uniform(0, scenario.length))
        distance = math.dist(points_at(scenario.route, after), to.position)
        has_room = scenario.plan.clearance_at(to.position) > _ROOMY
        if has_room and _CARRIES[0] <= distance <= _CARRIES[1]:
            turn = rng.uniform(-math.pi, math.pi) * rng.integers(2)
            return after, to.compose(Pose(0, 0, turn))
    raise ValueError("found no room on the route to put the robot down")
