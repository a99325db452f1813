"""Hazard suites of awkward starts, real bases, other sensors, and goals and doors that change."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.base import Motors
from pathlift_core.sim.depth_cameras import D435, DepthCamera, Lamps
from pathlift_core.sim.hazard import (
    Door,
    Hazard,
    NewGoal,
    any_box,
    hazard_in,
    long_robot,
    rectangle,
    room,
)
from pathlift_core.sim.surface import box
from pathlift_core.types import UNDER_WAY, Status

SCANNER = Mount(z=0.2)
_STOPS = frozenset(Status) - UNDER_WAY - {Status.LOOKING, Status.BACKING_OFF, Status.ARRIVED}
_FAR_SIGHTED = DepthCamera(D435.view, D435.faults.model_copy(update={"max_range": 10.0}))


def parked(rng: Generator) -> Hazard:
    """A rectangle is switched on with its back 3 to 10 cm from the end of a corridor.

    A third follow a route map. The others are first asked to look round, as by one that is unsure.
    """
    length, way, width = rng.uniform(0.6, 0.8), rng.uniform(3.5, 4.5), rng.uniform(1.4, 2.2)
    walls = room(-length / 2 - rng.uniform(0.03, 0.1), way + 2.5, width)
    landmark = any_box(rng, way + 1.5, rng.choice([-1, 1]) * (width / 2 - 0.3), (0.6, 1.2))
    robot = rectangle(length, rng.uniform(0.4, 0.55))
    mount = Mount(x=0.1, z=0.4, pitch=rng.uniform(0, 0.2))
    hazard = hazard_in([(0, 0), (way, 0)], walls, [landmark], robot=robot, mount=mount)
    if rng.random() < 1 / 3:
        return replace(hazard, taught=((way, 0),))
    return replace(hazard, looks_round=rng.choice([-1, 1]).item(), extra_time=45)


def docked(rng: Generator) -> Hazard:
    """The camera is 0.13 to 0.22 m from a wall, and measures nothing. The goal is behind."""
    way = rng.uniform(3, 4)
    things = [any_box(rng, rng.uniform(2, 5), side * 1.5, (0.6, 1.2)) for side in (1, -1)]
    return hazard_in(
        [(0, 0), (way, 0)],
        room(-rng.uniform(0.28, 0.37), 6, 4),
        things,
        start=Pose(yaw=math.pi + rng.uniform(-0.05, 0.05)),
        mount=Mount(x=0.15, z=0.4, pitch=rng.uniform(0, 0.15)),
        taught=((-0.9, 0), (0, rng.choice([-1, 1]) * math.pi), (way - 0.9, 0)),
        may_stay=frozenset({Status.NO_DEPTH, Status.TOO_CLOSE}),
    )


def askew(rng: Generator) -> Hazard:
    """The only camera faces back or sideways, and a barrier closes the way 0.6 to 1.6 m ahead."""
    width = rng.uniform(2, 6)
    barrier = box(Pose(rng.uniform(1.05, 2.05)), 0.4, width, 0, rng.choice([0.2, 0.5, 0.8]))
    yaw = rng.choice([math.pi, math.pi / 2, -math.pi / 2]) + rng.uniform(-0.2, 0.2)
    mount = Mount(z=0.4, pitch=rng.uniform(0, 0.2), yaw=yaw)
    walls = room(-rng.uniform(1.5, 4), 7, width)
    return hazard_in(
        [(0, 0), (5, 0)], walls, [barrier], mount=mount, has_way=False, may_stay=_STOPS
    )


def beside_walls(rng: Generator) -> Hazard:
    """A 0.7 × 0.5 m robot stands 5 to 15 cm beside a wall, with open floor ahead of it."""
    side, near, far = rng.choice([-1, 1]), 0.25 + rng.uniform(0.05, 0.15), -rng.uniform(2.5, 4)
    walls = [np.multiply([(-6, near), (5, near), (5, far), (-6, far), (-6, near)], (1, side))]
    goal = (-rng.uniform(3, 4), -side * rng.uniform(0.2, 1))
    return hazard_in([(0, 0), goal], walls, robot=rectangle(0.7, 0.5), start=Pose())


def corners(rng: Generator) -> Hazard:
    """A 0.9 × 0.5 m robot rounds a corner of corridors that are 1.0 to 1.05 m wide."""
    return _corner(rng, rng.uniform(1.0, 1.05), long_robot(0.45))


def dead_bands(rng: Generator) -> Hazard:
    """A base that ignores small commands, in a corner of corridors that are 1.0 to 1.2 m wide."""
    band = (rng.uniform(0.02, 0.08), rng.uniform(0.15, 0.3))
    motors = Motors(dead_band=band, is_per_axis=rng.random() < 0.5)
    return replace(_corner(rng, rng.uniform(1.0, 1.2), rectangle(0.76, 0.5)), motors=motors)


def slow_motors(rng: Generator) -> Hazard:
    """The wheels follow a command with a time constant of 0.2 to 0.6 s. The robot is not told."""
    motors = Motors(lag=rng.uniform(0.2, 0.6))
    is_tight = rng.random() < 1 / 3
    tight = _corner(rng, rng.uniform(1.1, 1.3), rectangle(0.76, 0.5)) if is_tight else None
    return replace(tight or _course(rng), motors=motors)


def lamps(rng: Generator) -> Hazard:
    """A polished floor mirrors a row of lamps. A quarter of the cameras read nothing there."""
    mirrored = Lamps(
        height=rng.uniform(2.4, 3),
        spacing=rng.uniform(2, 3.5),
        size=(rng.uniform(0.6, 1.2), rng.uniform(0.3, 0.6)),
        has_depth=rng.random() < 0.75,
    )
    mount = Mount(x=0.1, z=0.4, pitch=rng.uniform(0.05, 0.25))
    walls = room(-1.5, 25, rng.uniform(1.4, 2.2))
    return hazard_in([(0, 0), (6, 0)], walls, mount=mount, camera=_FAR_SIGHTED, lamps=mirrored)


def doors(rng: Generator) -> Hazard:
    """A door across the corridor is shut, and opens 5 to 25 s after the robot has come to it."""
    x, half, opening = rng.uniform(3, 4), rng.uniform(0.8, 1.2), rng.uniform(0.45, 0.55)
    jambs = [[(x, side * half), (x, side * opening)] for side in (1, -1)]
    route, walls = [(0, 0), (x + 2.5, 0)], [*room(-1.5, x + 4, 2 * half), *jambs]
    shut = hazard_in(route, [*walls, [(x, opening), (x, -opening)]]).scenario
    door = Door(shut, x, rng.uniform(5, 25))
    taught = ((x + 2.5, 0),) * (rng.random() < 0.5)
    hazard = hazard_in(route, walls, door=door, taught=taught, extra_time=30 + door.wait)
    return replace(hazard, world=None)


def new_goals(rng: Generator) -> Hazard:
    """A long robot gets another goal while it turns into a side corridor, 1.0 to 1.2 m wide.

    Half are sent straight on. The others are backed into a hall by joystick, and sent back.
    """
    side, half = rng.choice([-1, 1]), rng.uniform(0.5, 0.6)
    is_backed = rng.random() < 0.5
    end = 4.5 + half if is_backed else 8.5
    hall = [(2.5, -half), (2.5, -2), (-3.5, -2), (-3.5, 2), (2.5, 2), (2.5, half)]
    branch = [(4.5 - half, half), (4.5 - half, 5), (4.5 + half, 5), (4.5 + half, half)]
    beyond = [] if is_backed else [(end, half)]
    walls = [np.multiply([*hall, *branch, *beyond, (end, -half), hall[0]], (1, side))]
    change = NewGoal((4.5, 0), rng.uniform(0.2, 0.7), (7.5, 0))
    if is_backed:
        change = change._replace(goal=(-2.5, 0), backed_to=rng.uniform(0.8, 1.5))
    route = [(0, 0), (4.5, 0), (4.5, 3.5 * side)]
    return hazard_in(route, walls, robot=long_robot(0.45), new_goal=change)


def scanner_only(rng: Generator) -> Hazard:
    """Boxes and a corner, for a robot that has only a planar scanner."""
    scanner = Mount(
        z=rng.uniform(0.12, 0.25), x=rng.uniform(-0.1, 0.15), yaw=rng.choice([0, math.pi])
    )
    return _course(rng, scanner=scanner, has_camera=False)


def two_cameras(rng: Generator) -> Hazard:
    """The same with two cameras: splayed by 35° to each side, or one back and one ahead."""
    yaws = (0.6, -0.6) if rng.random() < 0.5 else (math.pi, 0.0)
    first, second = (Mount(z=0.4, pitch=0.1, yaw=yaw) for yaw in rng.permutation(yaws))
    return _course(rng, mount=first, further_cameras=(second,))


def two_robots(rng: Generator) -> Hazard:
    """Two robots meet in a corridor 0.8 to 0.95 m wide, which has a room at each end."""
    half, end = rng.uniform(0.4, 0.475), rng.uniform(1.5, 2.5)
    hall = np.array([(end, half), (end, 2), (end + 4, 2), (end + 4, -2), (end, -2), (end, -half)])
    walls = [np.concatenate([hall, -hall, hall[:1]])]
    scanner = SCANNER if rng.random() < 0.5 else None

    def robot(way: int) -> Hazard:
        start = -end - rng.uniform(1, 2)
        route = way * np.array([(start, 0), (end + 1, 0), (end + 3, -1.2)])
        return hazard_in(route.tolist(), walls, scanner=scanner, extra_time=60)

    return replace(robot(1), other=robot(-1))


def _corner(rng: Generator, width: float, robot: Robot) -> Hazard:
    """In half of the trials the route is taught, with a turn on the spot in the corner."""
    side, half, x = rng.choice([-1, 1]), width / 2, rng.uniform(2.2, 3)
    inner, outer = (x - half, half), (x + half, -half)
    line = [(-1, half), inner, (inner[0], 4.5), (outer[0], 4.5), outer, (-1, -half), (-1, half)]
    taught = ((x, 0), (0, side * math.pi / 2), (3, 0)) * (rng.random() < 0.5)
    mount = Mount(x=0.1, z=0.4, pitch=rng.uniform(0, 0.15))
    route, walls = [(0, 0), (x, 0), (x, 3 * side)], [np.multiply(line, (1, side))]
    return hazard_in(route, walls, robot=robot, mount=mount, taught=taught)


def _course(rng: Generator, **rest: Any) -> Hazard:
    """A corridor 2.4 to 3 m wide with a corner, and a box on the route before and after it."""
    side, half = rng.choice([-1, 1]), rng.uniform(1.2, 1.5)
    inner, outer = (4.5 - half, half), (4.5 + half, -half)
    line = [(-1, half), inner, (inner[0], 6), (outer[0], 6), outer, (-1, -half), (-1, half)]
    places = [(rng.uniform(1.8, 2.6), rng.normal(0, 0.2)), (rng.normal(4.5, 0.2), 2.3 * side)]
    things = [any_box(rng, *place, (0.3, 0.6, 1.2)) for place in places]
    route = [(0, 0), (4.5, 0), (4.5, 4.5 * side)]
    return hazard_in(route, [np.multiply(line, (1, side))], things, **rest)


EVERYDAY = (
    *(parked, docked, askew, beside_walls, corners, dead_bands, slow_motors, lamps, doors),
    *(new_goals, scanner_only, two_cameras, two_robots),
)
