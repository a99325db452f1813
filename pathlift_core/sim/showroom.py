"""The demos' own building: a lounge, a corridor, an office and a kitchen."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim import furnishings as make
from pathlift_core.sim.buildings import CEILING, WALL
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.furnishings import CORAL, MUSTARD, NAVY, TEAL, WHITE, Paint, Parts, block
from pathlift_core.sim.office import DOOR_WIDTH, Point, wall
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import Scenario, grid_planner_for
from pathlift_core.sim.sensors import render_clean
from pathlift_core.sim.simulation import Simulation
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World


class Walk(NamedTuple):
    cue: Point
    stops: list[Point]


ENDS = ((4.3, -2.6), (2.7, 2.7))  # of the route: in the lounge, and in the kitchen
_LENGTH, _HALF_WIDTH = 10.0, 4.2  # m
_EAST, _NORTH, _WEST, _SOUTH = (quarter * math.pi / 2 for quarter in range(4))
_CREAM, _SAGE, _SKY = (0.98, 0.95, 0.88), (0.72, 0.84, 0.76), (0.72, 0.83, 0.92)
# Each is its two ends, how far along it its open doors lie, and its paint.
_WALLS: list[tuple[Point, Point, Sequence[float], Paint]] = [
    ((0, -4.2), (10, -4.2), (), _CREAM),
    ((0, 4.2), (10, 4.2), (), _CREAM),
    ((0, -4.2), (0, 4.2), (), _SAGE),
    ((10, -4.2), (10, 4.2), (), _SKY),
    ((0, -1), (10, -1), (2.0, 6.2), _CREAM),
    ((0, 1), (10, 1), (7.6,), _CREAM),
    ((5.2, -4.2), (5.2, -1), (), _SKY),
    ((5.2, 1), (5.2, 4.2), (1.6,), _SKY),
]
# What was not there when the route was taught: each parcel's pose, side and height.
_PARCELS = [(Pose(4.3, 0.3, 0.5), 0.4, 0.36), (Pose(4.0, 2.3, 2.6), 0.34, 0.45)]
# Someone goes to the store, and comes out again as the robot drives home. Each walk begins as
# the robot passes its cue.
_WALK_OUT = Walk((2.9, 0.0), [(9.2, -0.4), (6.5, -0.3), (6.2, -1.0), (6.2, -2.2)])
_WALK_HOME = Walk((6.9, 2.3), [(6.2, -1.0), (5.8, -0.45), (3.0, -0.3), (0.7, 0.35)])
_CUE_RADIUS = 0.7  # m
_PACE = 0.6  # m/s
_STEP = 0.5  # m
_SWING = 0.15  # m that a foot is ahead of the hips, at most
_SHIRTS = (CORAL, TEAL, MUSTARD)
_PLANK = (1.8, 0.3)  # m
_PICTURE_SIZE = (480, 360)  # px


def showroom(robot: Robot) -> Scenario:
    taught = World(Surface.join([*_shell(), *_placed(_furniture())]))
    start, end = np.array(ENDS)
    route = grid_planner_for(taught, robot).to(end).start_at(start)
    if route is None:
        raise ValueError("the robot is too large for the showroom")
    parcels = _placed((pose, make.parcel(*size)) for pose, *size in _PARCELS)
    world = taught.with_added(Surface.join([*parcels]))
    centres = np.array([pose.position for pose, *_ in _PARCELS])
    return Scenario(taught, route, centres, world, FloorPlan(world, robot))


class ShowroomSimulation(Simulation):
    """Its people have arms and legs, and one goes about their business."""

    looks_round = True

    def reset(self) -> None:
        super().reset()
        start, *stops = np.array(_WALK_OUT.stops)
        self._cue = _WALK_OUT.cue
        self._walker = Person(start, stops, _PACE, pause=0.0, notice=0.0)
        if len(self.scenario.obstacles):  # Nobody is about while the route is taught.
            self.people.everyone.insert(0, self._walker)

    def turn_back(self) -> None:
        super().turn_back()
        self._cue = _WALK_HOME.cue
        self._walker.stops += list(np.array(_WALK_HOME.stops))
        self._walker.notice = 0.0

    def tick(self) -> None:
        if math.dist(self.base.true_pose.position, self._cue) < _CUE_RADIUS:
            self._walker.notice = math.inf
        super().tick()

    def picture(self) -> Array:
        """With no noise, which would make a GIF several times as large."""
        camera = self.rig.colour_camera.resampled(*_PICTURE_SIZE)
        light = render_clean(self.world(), self.base.true_pose, camera, self.rig.mount)
        return (255 * light).clip(0, 255).astype(np.uint8)

    def world(self) -> World:
        figures = [_figure(*one) for one in enumerate(self.people.everyone)]
        world = self.scenario.world
        return world.with_passing(Surface.join([*_placed(figures)])) if figures else world


def _figure(number: int, person: Person) -> tuple[Pose, Parts]:
    ahead = person.stops[0] - person.position if person.stops else np.zeros(2)
    stride = _SWING * math.sin(math.pi * math.hypot(*ahead) / _STEP)
    shirt = _SHIRTS[number % len(_SHIRTS)]
    stride *= math.isinf(person.notice)  # They are under way.
    x, y = person.position
    return Pose(x, y, bearing_of(ahead)), make.figure(stride, shirt)


def _placed(things: Iterable[tuple[Pose, Parts]]) -> Parts:
    return (part.moved(pose) for pose, parts in things for part in parts)


def _shell() -> Parts:
    across = (-_HALF_WIDTH, _HALF_WIDTH)
    yield block((0, _LENGTH), across, (CEILING, CEILING + 0.1), (0.93, 0.93, 0.92))
    length, width = _PLANK
    for row, y in enumerate(np.arange(*across, width)):
        joints = np.arange(-length * (row % 3) / 3, _LENGTH + length, length).clip(0, _LENGTH)
        for plank, x in enumerate(pairwise(np.unique(joints))):
            shade = 0.03 * ((plank + 2 * row) % 3)
            yield block(x, (y, y + width), (-0.1, 0), (0.72 + shade, 0.64 + shade, 0.55 + shade))
    for start, end, doors, paint in _WALLS:
        line = Pose(*start, bearing_of(np.subtract(end, start)))
        yield Surface.plain(np.concatenate([*wall(start, end, doors)]), paint)
        jambs = [door + side * DOOR_WIDTH / 2 for door in doors for side in (-1, 1)]
        for span in np.reshape([0, *jambs, math.dist(start, end)], (-1, 2)):
            yield block(span, (-WALL / 2 - 0.01, WALL / 2 + 0.01), (0, 0.09), WHITE).moved(line)
        yield from _placed(
            (line.compose(Pose(x, 0, _NORTH)), make.door_frame(DOOR_WIDTH)) for x in doors
        )


def _furniture() -> list[tuple[Pose, Parts]]:
    lamps = [(1.2, 0), (3.7, 0), (6.2, 0), (8.7, 0), *product((1.6, 3.8, 6.6, 8.6), (-2.6, 2.6))]
    plants = [(0.45, -3.75), (4.75, -1.5), (9.55, 0.55), (0.45, -0.55), (5.7, 3.75), (0.45, 1.55)]
    return [
        *((Pose(*place), make.lamp()) for place in lamps),
        *((Pose(*place), make.plant()) for place in plants),
        # The lounge
        (Pose(0.52, -2.35, _EAST), make.sofa(1.9, NAVY)),
        (Pose(0.06, -2.35, _EAST), make.window(1.7)),
        (Pose(2.0, -3.95, _NORTH), make.bookcase()),
        (Pose(3.9, -3.7, _NORTH), make.sofa(1.5, TEAL)),
        (Pose(3.9, -4.14, _NORTH), make.window(1.5)),
        (Pose(3.5, -1.06, _SOUTH), make.painting(CORAL, NAVY)),
        (Pose(5.14, -2.6, _WEST), make.painting(TEAL, MUSTARD)),
        # The corridor
        (Pose(0, 0.3, _EAST), make.shut_door(NAVY)),
        (Pose(3.9, 1, _SOUTH), make.shut_door(TEAL)),
        (Pose(8.6, -1, _NORTH), make.shut_door(TEAL)),
        (Pose(9.94, 0, _WEST), make.window(1.2)),
        (Pose(1.9, 0.94, _SOUTH), make.painting(NAVY, MUSTARD)),
        (Pose(5.9, 0.94, _SOUTH), make.painting(MUSTARD, CORAL)),
        (Pose(4.3, -0.94, _NORTH), make.painting(TEAL, CORAL)),
        # The office
        (Pose(7.3, 3.75, _SOUTH), make.desk()),
        (Pose(8.9, 3.75, _SOUTH), make.desk()),
        (Pose(8.8, 3.2, _NORTH), make.chair(CORAL)),
        (Pose(8.0, 4.14, _SOUTH), make.window(2.4)),
        (Pose(9.75, 2.0, _WEST), make.bookcase()),
        (Pose(6.0, 1.32, _NORTH), make.cupboards(2, MUSTARD)),
        # The kitchen
        (Pose(0.32, 2.9, _EAST), make.cupboards(3, NAVY)),
        (Pose(0.06, 2.9, _EAST), make.window(1.5)),
        (Pose(4.5, 3.82, _SOUTH), make.fridge()),
        (Pose(2.6, 3.88, _SOUTH), make.cupboards(4, WHITE)),
        (Pose(0.9, 4.14, _SOUTH), make.painting(CORAL, MUSTARD)),
        (Pose(2.2, 1.48, _NORTH), make.table(0.8, 0.9)),
        (Pose(2.95, 1.45, _WEST), make.chair(MUSTARD)),
        # The store
        (Pose(6.2, -3.88, _NORTH), make.cupboards(3, TEAL)),
        (Pose(7.9, -3.95, _NORTH), make.bookcase()),
    ]
