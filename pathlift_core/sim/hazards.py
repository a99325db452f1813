"""The hazard suites. Each draws one varied trial; the robot starts at the origin, facing x."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.depth_cameras import ASTRA, D435, DepthCamera
from pathlift_core.sim.everyday_hazards import EVERYDAY, SCANNER
from pathlift_core.sim.hazard import ROBOT, Hazard, any_box, hazard_in, long_robot, room
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import make_scenario
from pathlift_core.sim.surface import box
from pathlift_core.sim.terrain import Terrain
from pathlift_core.types import Status

TALL = Robot(radius=0.25, height=0.9)
WALKING_SPEED = 1.3  # m/s
_SHORT_SIGHTED = DepthCamera(D435.view, D435.faults.model_copy(update={"min_range": 0.6}))


def drops(rng: Generator) -> Hazard:
    """A step down of 8 to 30 cm or a staircase, at up to 70°, and at times at the top of a ramp."""
    stairs = [(0.0, -0.17), (0.28, 0.0)] * 6
    drop = stairs if rng.random() < 0.2 else [(0.0, -rng.choice([0.08, 0.08, 0.1, 0.15, 0.3]))]
    ramp = [(1.5, rng.uniform(0.1, 0.26)), (rng.choice([0, 0.4, 1]), 0)] * (rng.random() < 0.3)
    angle = rng.uniform(-1.2, 1.2) * (0.3 if ramp else 1)
    mount = _any_mount(rng, 0.2, 1.0)
    terrain = Terrain.of(Pose(rng.uniform(2.5, 3.2), 0, angle), *ramp, *drop)
    walls = room(-1, 12, rng.uniform(1.5, 4))
    return hazard_in([(0, 0), (9, 0)], walls, terrain=terrain, mount=mount, has_way=False)


def ramps(rng: Generator) -> Hazard:
    """Up or down by 5° to 10°, with a box on the slope, 2 cm sills, and up to 4° of wobble."""
    length = rng.uniform(2, 3.5)
    rise = rng.choice([-1, 1]) * length * math.tan(math.radians(rng.choice([5, 8, 10, 10])))
    sill = [(0.0, 0.02), (0.1, 0.0), (0.0, -0.02)]
    frame = Pose(1.5, 0, rng.uniform(-0.3, 0.3))
    terrain = Terrain.of(frame, *sill, (0.9, 0), (length, rise), (1.0, 0), *sill)
    thing = any_box(rng, 2.5 + length * rng.uniform(0.3, 0.8), rng.normal(0, 0.2))
    return hazard_in(
        [(0, 0), (length + 4.5, 0)],
        room(-1, 12, rng.uniform(2.6, 4)),
        [thing],
        terrain=terrain,
        wobble=math.radians(rng.choice([0, 2, 4])),
        tells_attitude=rng.random() < 0.5,
    )


def blind(rng: Generator) -> Hazard:
    """A camera that returns nothing within 0.6 m, and a box that near at the start."""
    width, depth = rng.uniform(0.3, 0.9, 2)
    centre = Pose(rng.uniform(0.38, 0.58) + depth / 2, rng.uniform(-0.25, 0.25))
    near = box(centre, depth, width, 0, rng.choice([0.3, 0.5, 0.9]))
    things = [near, any_box(rng, 3.5, rng.normal(0, 0.2))]
    camera = ASTRA if rng.random() < 0.5 else _SHORT_SIGHTED
    mount = Mount(z=0.4, pitch=rng.uniform(0, 0.2))
    return hazard_in([(0, 0), (5.5, 0)], room(-2.5, 7, 5), things, camera=camera, mount=mount)


def fast(rng: Generator) -> Hazard:
    """At 1.0 or 1.5 m/s, through a generated building with obstacles or straight at a wall."""
    robot = ROBOT.model_copy(update={"max_speed": rng.choice([1.0, 1.5]).item()})
    tells_velocity = rng.random() < 0.5
    if rng.random() < 1 / 3:
        walls = room(-1, rng.uniform(5, 8), rng.uniform(1.5, 3))
        hazard = hazard_in([(0, 0), (11, 0)], walls, robot=robot, has_way=False)
    else:
        hazard = Hazard(make_scenario(rng, robot), robot)
    return replace(hazard, tells_velocity=tells_velocity)


def long(rng: Generator) -> Hazard:
    """A 0.9 × 0.5 m robot: a right-angled corner 1.1 to 1.4 m wide, or a door off a corridor."""
    front = 0.45 + rng.choice([0, 0.1])
    robot = long_robot(front)
    side = rng.choice([-1, 1])
    is_corner = rng.random() < 0.6
    half = (rng.uniform(1.1, 1.4) if is_corner else rng.uniform(1.4, 1.8)) / 2
    opening = half if is_corner else rng.uniform(0.85, 1.0) / 2
    outer = [(-1.5, half), (-1.5, -half), (3 + opening if is_corner else 6, -half)]
    near = [(-1.5, half), (3 - opening, half), (3 - opening, 5 if is_corner else half + 0.1)]
    far = [outer[-1], (outer[-1][0], half), (3 + opening, half)]
    far += [(3 + opening, 5 if is_corner else half + 0.1)]
    lines: list[Any] = [outer, near, far, [(-1.5, 5), (6, 5)]]
    walls = [np.multiply(line, (1, side)) for line in lines]
    return hazard_in([(0, 0), (3, 0), (3, 3.5 * side)], walls, robot=robot)


def tall(rng: Generator) -> Hazard:
    """A 0.9 m tall robot, and a 0.9 × 1.4 m table in a corridor 3 m wide."""
    table = Pose(rng.uniform(3, 4), rng.uniform(-0.3, 0.3), rng.choice([0, math.pi / 2]))
    feet = table.to_world(np.array([(x, y) for x in (-0.4, 0.4) for y in (-0.65, 0.65)]))
    parts = [box(Pose(*foot), 0.05, 0.05, 0, 0.72) for foot in feet]
    parts.append(box(table, 0.9, 1.4, 0.72, 0.76))
    is_high = rng.random() < 0.5
    mount = Mount(z=0.85, pitch=math.radians(20)) if is_high else Mount(z=0.4)
    hazard = hazard_in([(0, 0), (7, 0)], room(-1, 9, 3), parts, robot=TALL, mount=mount)
    return replace(hazard, never_says=frozenset({Status.ESCAPING}))


def dead_ends(rng: Generator) -> Hazard:
    """A bay 2.5 to 4 m deep on the way. A third are too narrow for the long robot to turn in."""
    is_narrow = rng.random() < 1 / 3
    half = rng.uniform(0.42, 0.5) if is_narrow else rng.uniform(0.6, 1.0)
    end = 2 + rng.uniform(2.5, 4)
    bay = [(2, half), (end, half), (end, -half), (2, -half)]
    robot = long_robot(0.45) if is_narrow else ROBOT
    walls = [*room(-2, 11, 7), bay]
    return hazard_in(
        [(0, 0), (end + 2.5, 0)], walls, robot=robot, reverse=5.0 * is_narrow, extra_time=90
    )


def surfaces(rng: Generator) -> Hazard:
    """A polished floor, or a tall black box that returns nothing, among others that do."""
    black = box(Pose(rng.uniform(2, 3), rng.normal(0, 0.15)), 0.4, rng.uniform(0.3, 0.7), 0, 0.9)
    things = [any_box(rng, 5, rng.normal(0, 0.2)), black]
    camera = ASTRA if rng.random() < 0.3 else D435
    hazard = hazard_in([(0, 0), (7, 0)], room(-1, 8, 3.5), things, camera=camera)
    if rng.random() < 0.5:
        return replace(hazard, is_glossy=True)
    count = len(hazard.scenario.world.surface.triangles)
    return replace(hazard, black=range(count - len(black), count))


def leaders(rng: Generator) -> Hazard:
    """Someone walks ahead at 0.15 to 0.35 m/s, in a corridor too narrow to pass them."""
    start = np.array([rng.uniform(1.3, 2.5), rng.uniform(-0.15, 0.15)])
    stops = [start + np.array([11, 0])]
    walker = Person(start, stops, rng.uniform(0.15, 0.35), 0.0, math.inf, yields=False)
    return hazard_in([(0, 0), (6, 0)], room(-1, 15, rng.uniform(1.1, 1.4)), walkers=(walker,))


def walkers(rng: Generator) -> Hazard:
    """Three people at 1.3 m/s, timed to meet the robot: head on, or crossing. None gives way."""
    people = tuple(_walker(rng, x, ROBOT.max_speed) for x in (3.0, 5.5, 8.0))
    return hazard_in([(0, 0), (9.5, 0)], room(-5, 16, 15), walkers=people)


def slowed(rng: Generator) -> Hazard:
    """Two such people, and a scanner too. The pace, or the tracker's speed, is 40 to 60 %."""
    share = rng.uniform(0.4, 0.6)
    speed = share * ROBOT.max_speed
    people = tuple(_walker(rng, x, speed) for x in (2.0, 4.0))
    hazard = hazard_in([(0, 0), (5.5, 0)], room(-5, 12, 15), walkers=people, scanner=SCANNER)
    hazard = replace(hazard, extra_time=30 + 3 * 5.5 * (1 / speed - 1 / ROBOT.max_speed))
    return replace(hazard, pace=share) if rng.random() < 0.5 else replace(hazard, speed_limit=speed)


def _walker(rng: Generator, x: float, robot_speed: float) -> Person:
    meeting = np.array([x + rng.uniform(-0.4, 0.4), rng.uniform(-0.2, 0.2)])
    angle = rng.uniform(-0.15, 0.15) if rng.random() < 0.4 else rng.uniform(-1.57, 1.57)
    reach = 6.5 * unit_vector(angle)
    notice = robot_speed * (6.5 / WALKING_SPEED + rng.uniform(-0.5, 0.5))
    stops = [meeting, meeting - reach]
    return Person(meeting + reach, stops, WALKING_SPEED, 0.0, notice, yields=False)


_FIRST = (drops, ramps, blind, fast, long, tall, dead_ends, surfaces, leaders, walkers, slowed)
SUITES: dict[str, Callable[[Generator], Hazard]] = {
    suite.__name__.replace("_", "-"): suite for suite in (*_FIRST, *EVERYDAY)
}
# Another suite's very trials, for a robot that differs so:
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "walkers-unpredicted": ("walkers", {"predicts": False}),
    "walkers-scanner": ("walkers", {"scanner": SCANNER}),
    "walkers-scanner-only": ("walkers", {"scanner": SCANNER, "has_camera": False}),
    "walkers-two-cameras": (
        "walkers",
        {"mount": Mount(z=0.4, yaw=0.7), "further_cameras": (Mount(z=0.4, yaw=-0.7),)},
    ),
}


def _any_mount(rng: Generator, lowest: float, highest: float) -> Mount:
    """A high camera is tilted down, as its owner would."""
    height = rng.uniform(lowest, highest)
    return Mount(z=height, pitch=rng.uniform(0, 0.35 * height))
