"""One hazard trial as data, and the parts that its world is built from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.base import Motors
from pathlift_core.sim.depth_cameras import D435, DepthCamera, Lamps
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.terrain import Terrain
from pathlift_core.sim.world import World
from pathlift_core.types import Status

ROBOT = Robot(radius=0.25)
_FLAT = Terrain()
_WALL_HEIGHT = 2.5  # m above the highest ground
Polyline = Sequence[tuple[float, float]]


class Door(NamedTuple):
    shut: Scenario
    x: float  # m, of the leaf
    wait: float  # s from when the robot comes within 2 m, until it opens


class NewGoal(NamedTuple):
    """It is given once the robot has turned by `after` radians, within 1.2 m of `corner`."""

    corner: tuple[float, float]
    after: float
    goal: tuple[float, float]
    backed_to: float | None = None  # First the goal is cancelled, and a joystick backs it to x.


@dataclass(frozen=True)
class Hazard:
    """Contact is judged in `scenario`, where all stands at z = 0."""

    scenario: Scenario
    robot: Robot
    start: Pose | None = None  # in place of the route's first pose
    motors: Motors = field(default_factory=Motors)
    # Its sensors
    mount: Mount = field(default_factory=lambda: Mount(z=0.4))
    camera: DepthCamera = D435
    has_camera: bool = True
    further_cameras: tuple[Mount, ...] = ()
    scanner: Mount | None = None  # of a planar LiDAR that sees all round
    tells_velocity: bool = False
    tells_attitude: bool = False
    # Its settings
    predicts: bool = True
    reverse: float = 0.0  # m that the guard may reverse
    pace: float = 1.0  # the prior's
    looks_round: int = 0  # The prior first asks for a whole turn: 1 is left, and -1 right.
    speed_limit: float | None = None  # m/s, to which the tracker alone is lowered
    # With these moves of (m, rad) a route map is taught, which replaces the `route` prior.
    taught: tuple[tuple[float, float], ...] = ()
    # Its world
    terrain: Terrain = field(default_factory=Terrain)
    world: World | None = None  # what the camera sees, with the terrain's triangles first
    wobble: float = 0.0  # rad
    is_glossy: bool = False
    lamps: Lamps | None = None
    black: range = range(0)  # the triangles that return nothing
    walkers: tuple[Person, ...] = ()
    door: Door | None = None
    new_goal: NewGoal | None = None
    other: "Hazard | None" = None  # a second round robot, which must arrive too
    # How it is judged
    has_way: bool = True  # Without one, the right end is a stop.
    may_stay: frozenset[Status] = frozenset()  # It need not set off, if it ends with one of these.
    never_says: frozenset[Status] = frozenset()
    extra_time: float = 30.0  # s beyond three times the nominal time


def hazard_in(
    route: Polyline,
    walls: Sequence[Any],
    things: Sequence[Array] = (),
    robot: Robot = ROBOT,
    terrain: Terrain = _FLAT,
    **rest: Any,
) -> Hazard:
    """`walls` are polylines. `things` stand at z = 0, and are put on the terrain."""
    top = _WALL_HEIGHT + terrain.knots[:, 1].max()
    sheets = [_sheet(np.array(line, float), top) for line in walls]
    flat = _world(_FLAT, *sheets, *things)
    placed = []
    for thing in things:
        rise = terrain.height_at(thing[..., :2])
        placed.append(thing + rise[..., None] * (0, 0, 1))
    scenario = Scenario.clear(flat, smoothed(np.array(route, float), 0.1, 2.0), robot)
    return Hazard(scenario, robot, terrain=terrain, world=_world(terrain, *sheets, *placed), **rest)


def _world(terrain: Terrain, *parts: Array) -> World:
    return World(Surface.plain(np.concatenate([terrain.triangles(), *parts]), (0.8, 0.8, 0.8)))


def _sheet(line: Array, top: float) -> Array:
    """The triangles of a wall along a polyline."""
    low, high = (np.column_stack([line, np.full(len(line), z)]) for z in (0, top))
    halves = ([low[:-1], low[1:], high[1:]], [low[:-1], high[1:], high[:-1]])
    return np.concatenate([np.stack(corners, axis=1) for corners in halves])


def room(start: float, end: float, width: float) -> list[Polyline]:
    half = width / 2
    return [[(start, half), (end, half), (end, -half), (start, -half), (start, half)]]


def rectangle(length: float, width: float, front: float | None = None) -> Robot:
    """`front` is how far it reaches ahead of its centre of rotation: by default, half way."""
    front = length / 2 if front is None else front
    rear, half = front - length, width / 2
    return Robot(footprint=((front, half), (front, -half), (rear, -half), (rear, half)))


def long_robot(front: float) -> Robot:
    return rectangle(0.9, 0.5, front)


def any_box(
    rng: Generator, x: float, y: float, heights: Sequence[float] = (0.15, 0.3, 0.6)
) -> Array:
    width = rng.uniform(0.2, 0.5)
    return box(Pose(x, y, rng.uniform(0, 1.57)), width, width, 0, rng.choice(heights))
