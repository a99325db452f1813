"""A small office for the page's demo: six rooms on a corridor, and someone who shows them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.routes import RouteRecorder
from pathlift_core.sim.buildings import CEILING, DOOR_HEIGHT, WALL
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.joystick import look_round, steer
from pathlift_core.sim.missions import RIG, MissionSimulation
from pathlift_core.sim.scenario import Scenario, grid_planner_for
from pathlift_core.sim.surface import Surface, box, cylinder
from pathlift_core.sim.world import World
from pathlift_core.types import Observation

Point = tuple[float, float]
CHARGER = "dock"
PLACES = {
    CHARGER: (0.9, 0.0),
    "kitchen": (2.6, 2.8),
    "office": (7.0, 2.8),
    "store": (6.4, -2.8),
    "lobby": (1.8, -2.8),
}
EAST_WING = ((11.4, 2.8), (11.0, -2.8))  # rooms that are left to teach
HALL = Pose(3.5, 0.0)
STORE_DOOR = Pose(6.4, -1.0)
_SIZE = (13.0, 9.0)  # m
DOOR_WIDTH = 1.2  # m
# Each is its two ends, and how far along it its doors lie.
_WALLS: list[tuple[Point, Point, Sequence[float]]] = [
    *(((0, y), (13, y), ()) for y in (-4.5, 4.5)),
    *(((x, -4.5), (x, 4.5), ()) for x in (0, 13)),
    ((0, 1), (13, 1), (2.6, 7.4, 11.4)),
    ((0, -1), (13, -1), (1.6, STORE_DOOR.x, 11.0)),
    ((4.6, 1), (4.6, 4.5), (1.8,)),
    ((9.4, 1), (9.4, 4.5), ()),
    ((4.2, -1), (4.2, -4.5), ()),
    ((8.6, -1), (8.6, -4.5), ()),
]
_WOOD, _STEEL, _BLUE = (0.66, 0.5, 0.34), (0.55, 0.58, 0.62), (0.25, 0.4, 0.62)
# x, y, length, width and height, and a colour.
_FURNITURE = [
    (0.4, 3.0, 0.6, 2.8, 0.9, _WOOD),
    (3.9, 4.1, 0.7, 0.6, 1.8, _STEEL),
    (6.0, 4.1, 1.6, 0.7, 0.75, _WOOD),
    (9.0, 2.9, 0.6, 1.6, 1.2, _BLUE),
    (12.6, 3.3, 0.6, 2.2, 0.9, _STEEL),
    (10.0, 4.0, 0.9, 0.8, 1.6, _BLUE),
    (3.7, -3.2, 0.8, 1.9, 0.8, _BLUE),
    (0.2, 0.0, 0.25, 0.6, 0.3, _STEEL),
    (0.7, -4.1, 1.0, 0.6, 1.1, _WOOD),
    (4.6, -3.0, 0.6, 2.6, 1.9, _STEEL),
    (7.6, -4.1, 1.6, 0.6, 1.4, _WOOD),
    (8.2, -1.7, 0.5, 0.7, 0.6, _WOOD),
    (9.2, -3.4, 0.9, 1.8, 0.9, _WOOD),
    (12.5, -2.0, 0.7, 0.7, 1.5, _STEEL),
    (4.9, 0.75, 0.9, 0.35, 1.0, _WOOD),
]
_PLANTS = [(4.2, 1.45), (12.6, -0.55), (0.45, -1.5), (5.1, 1.5)]
# Pictures on the walls, as x, y, length and width. Only they give a photo much to go by.
_PICTURES = [
    *((x, 4.42, 1.6, 0.04) for x in (2.1, 8.0, 11.3)),
    *((x, -4.42, 1.5, 0.04) for x in (2.2, 5.8, 11.2)),
    *((x, y, 1.4, 0.04) for x, y in ((3.6, -0.92), (9.2, 0.92), (5.9, 1.08), (3.2, -1.08))),
    *((x, y, 0.04, 1.3) for x, y in ((0.08, -2.9), (0.08, -0.2), (12.92, 0.2), (8.52, -2.9))),
]
# A little over the recorder's own, so that each frame makes a keyframe.
_FRAME_SPACING = KeyframeSpacing(node_distance=0.53, node_turn=math.radians(24))


def office() -> World:
    middle = Pose(_SIZE[0] / 2)
    parts = [
        Surface.plain(box(middle, *_SIZE, -0.1, 0), (0.5, 0.48, 0.45)),
        Surface.plain(box(middle, *_SIZE, CEILING, CEILING + 0.1), (0.95, 0.95, 0.95)),
        Surface.plain(np.concatenate([*chain(*(wall(*w) for w in _WALLS))]), (0.9, 0.88, 0.83)),
    ]
    for x, y, length, width, height, colour in _FURNITURE:
        parts.append(Surface.plain(box(Pose(x, y), length, width, 0, height), colour))
    for x, y in _PLANTS:
        parts.append(Surface.plain(cylinder(Pose(x, y), 0.35, 0, 0.4), (0.7, 0.4, 0.28)))
        parts.append(Surface.patterned(cylinder(Pose(x, y), 0.45, 0.4, 1.2), (0.3, 0.6, 0.32)))
    for x, y, length, width in _PICTURES:
        parts.append(Surface.patterned(box(Pose(x, y), length, width, 0.35, 1.4), (1, 0.95, 0.85)))
    return World(Surface.join(parts))


def wall(start: Point, end: Point, doors: Sequence[float]) -> Iterator[Array]:
    line = Pose(*start, math.atan2(end[1] - start[1], end[0] - start[0]))
    jambs = [door + side * DOOR_WIDTH / 2 for door in doors for side in (-1, 1)]
    for number, (near, far) in enumerate(pairwise([0, *jambs, math.dist(start, end)])):
        bottom = DOOR_HEIGHT * (number % 2)
        yield box(line.advanced((near + far) / 2, 0), far - near, WALL, bottom, CEILING)


class OfficeSimulation(MissionSimulation):
    """The robot of the missions. It starts at its charger."""

    def __init__(self) -> None:
        world = office()
        self._ways = grid_planner_for(world, RIG.robot)
        start = Pose(*PLACES[CHARGER])
        plan = FloorPlan(world, RIG.robot)
        scenario = Scenario(world, np.array([start.position] * 2), np.empty((0, 2)), world, plan)
        super().__init__(scenario, start, seed=0)

    def teach_map(self, folder: Path) -> None:
        """All of PLACES. The robot is then back at its start."""
        with RouteRecorder(folder) as recorder:
            for name, point in PLACES.items():
                for seen in self.glimpses(point):
                    recorder.add(seen)
                recorder.name(name)
        self.reset()

    def glimpses(self, point: Point) -> Iterator[Observation]:
        """As it is shown to there. It is quick, as it draws only the frames that a map keeps."""
        last = self.base.true_pose
        yield self.observe()
        for _ in self.shown_to(point):
            self.tick()
            if _FRAME_SPACING.is_due(last, self.base.true_pose):
                last = self.base.true_pose
                yield self.observe()
        yield self.observe()
        self.tick()

    def shown_to(self, point: Point) -> Iterator[None]:
        """Someone drives it there by joystick, and turns it round. The caller ticks each time."""
        here = self.base.true_pose.position
        if math.dist(here, point) > RIG.robot.radius:
            way = self._ways.to(np.array(point)).start_at(here)
            assert way is not None
            self.scenario = replace(self.scenario, route=way)
            yield from steer(self, is_careful=True)
        yield from look_round(self)

    def block_store(self, is_blocked: bool) -> None:
        """With a crate in its only door."""
        world = self.scenario.taught_world
        if is_blocked:
            world = world.with_added(Surface.plain(box(STORE_DOOR, 0.9, 0.5, 0, 0.7), _WOOD))
        self.scenario = replace(self.scenario, world=world, plan=FloorPlan(world, RIG.robot))
