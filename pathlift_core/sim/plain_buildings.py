"""Generated buildings with little to go by: bare walls, like doors and long corridors."""

import math

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.buildings import CEILING, DOOR_HEIGHT, DOOR_WIDTHS, WALL
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World

_OPEN_SHARE = 0.3  # of the main corridor's doors
_DOOR_LEAF = 0.04  # m thick, in the middle of the wall


def generate_plain_building(rng: Generator) -> World:
    """A corridor of 22 to 40 m with a side corridor. Its doors are evenly spaced and all alike.

    Most are shut. The rest lead into empty rooms of one size.
    """
    return _Builder(rng).build()


class _Builder:
    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._width = rng.uniform(1.6, 2.4)  # of the corridors, m
        self._bay = rng.uniform(3.2, 4.4)  # from one door to the next, m
        self._door = rng.uniform(*DOOR_WIDTHS)
        self._room_depth = rng.uniform(3, 4.5)
        self._walls: list[Array] = []
        self._leaves: list[Array] = []
        self._floors: list[Array] = []

    def build(self) -> World:
        rng = self._rng
        bays = int(rng.integers(7, 10))
        junction = int(rng.integers(bays))
        self._corridor(Pose(), bays, _OPEN_SHARE, junction)
        self._wall(Pose(0, -self._width / 2, math.pi / 2), 0, self._width)
        side = Pose((junction + 0.5) * self._bay, self._width / 2, math.pi / 2)
        self._corridor(side, int(rng.integers(2, 5)), 0.0, None)

        floors = np.concatenate(self._floors)
        parts = [
            Surface.plain(floors, rng.uniform(0.35, 0.6) * rng.uniform(0.9, 1, 3)),
            Surface.plain(floors + np.array([0, 0, CEILING + 0.1]), (0.95, 0.95, 0.95)),
            Surface.plain(np.concatenate(self._walls), rng.uniform(0.75, 0.9, 3)),
            Surface.plain(np.concatenate(self._leaves), rng.uniform(0.2, 0.55, 3)),
        ]
        return World(Surface.join(parts))

    def _corridor(self, start: Pose, bays: int, open_share: float, junction: int | None) -> None:
        """`start` is the middle of its open end. The bay `junction` has a gap on the left."""
        length = bays * self._bay
        half = self._width / 2
        self._floor(start.compose(Pose(length / 2)), length, self._width)
        self._wall(start.compose(Pose(length, -half, math.pi / 2)), 0, self._width)
        for index in range(bays):
            middle = (index + 0.5) * self._bay
            left = start.compose(Pose(middle, half))
            right = start.compose(Pose(middle, -half, math.pi))
            if index == junction:
                self._wall_with_gap(left, self._width)
            else:
                self._doorway(left, self._rng.random() < open_share)
            self._doorway(right, self._rng.random() < open_share)

    def _doorway(self, door: Pose, is_open: bool) -> None:
        """The wall runs along the pose's x, and the room lies to its left."""
        self._wall_with_gap(door, self._door)
        self._walls.append(box(door, self._door, WALL, DOOR_HEIGHT, CEILING))
        if not is_open:
            self._leaves.append(box(door, self._door, _DOOR_LEAF, 0, DOOR_HEIGHT))
            return
        half = self._bay / 2
        depth = self._room_depth
        self._floor(door.compose(Pose(0, depth / 2)), self._bay, depth)
        self._wall(door.compose(Pose(0, depth)), -half, half)
        for along in (-half, half):
            self._wall(door.compose(Pose(along, 0, math.pi / 2)), 0, depth)

    def _wall_with_gap(self, middle: Pose, gap: float) -> None:
        self._wall(middle, -self._bay / 2, -gap / 2)
        self._wall(middle, gap / 2, self._bay / 2)

    def _wall(self, line: Pose, start: float, end: float) -> None:
        middle = line.compose(Pose((start + end) / 2))
        self._walls.append(box(middle, end - start, WALL, 0, CEILING))

    def _floor(self, middle: Pose, length: float, width: float) -> None:
        self._floors.append(box(middle, length, width, -0.1, 0))
