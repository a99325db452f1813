"""Generated buildings: a corridor between two rows of furnished rooms."""

import math
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import rotation_about
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.sim.furniture import random_piece
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World

DOOR_WIDTHS = (1.0, 1.4)  # m
CEILING = 2.5  # m
DOOR_HEIGHT = 2.05  # m
WALL = 0.12  # m thick
_DOOR_APPROACH = 1.1  # m around a door that furniture leaves free


def generate_building(rng: Generator) -> World:
    return _Builder(rng).build()


class _Builder:
    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._parts: list[Surface] = []
        self._doors: list[Array] = []

    def build(self) -> World:
        rng = self._rng
        length = rng.uniform(12, 20)
        half_corridor = rng.uniform(0.85, 1.5)
        south = -half_corridor - rng.uniform(3.2, 6)
        north = half_corridor + rng.uniform(3.2, 6)
        middle = Pose(length / 2, (south + north) / 2)
        self._add(box(middle, length, north - south, -0.1, 0), (0.62, 0.55, 0.47))
        self._add(box(middle, length, north - south, CEILING, CEILING + 0.1), (1.0, 1.0, 1.0))
        corners = [(0.0, south), (length, south), (length, north), (0.0, north)]
        for start, end in pairwise([*corners, corners[0]]):
            self._wall(start, end, has_door=False)
        rooms = self._row(length, half_corridor, north) + self._row(length, -half_corridor, south)
        for low, high in rooms:
            self._furnish(low, high, pieces_per_m2=rng.uniform(0.08, 0.3))
        self._furnish(np.array([0, -half_corridor]), np.array([length, half_corridor]), 0.03)
        return World(Surface.join(self._parts), np.array(self._doors))

    def _row(self, length: float, inner: float, outer: float) -> list[tuple[Array, Array]]:
        """Wall one side of the corridor into rooms, and return each room's opposite corners."""
        widths = self._rng.uniform(1, 1.5, round(length / self._rng.uniform(4, 6)))
        edges = np.concatenate([[0], widths.cumsum()]) * length / widths.sum()
        rooms = []
        for left, right in pairwise(edges):
            self._wall((left, inner), (right, inner), has_door=True)
            if left > 0:
                self._wall((left, inner), (left, outer), has_door=self._rng.random() < 0.5)
            rooms.append(
                (np.array([left, min(inner, outer)]), np.array([right, max(inner, outer)]))
            )
        return rooms

    def _wall(self, start: tuple[float, float], end: tuple[float, float], has_door: bool) -> None:
        length = math.dist(start, end)
        along = Pose(*start, math.atan2(end[1] - start[1], end[0] - start[0]))
        spans = [(0.0, length, 0.0)]  # from, to, lower edge
        if has_door:
            width = self._rng.uniform(*DOOR_WIDTHS)
            opens = self._rng.uniform(0.4, length - width - 0.4)
            closes = opens + width
            spans = [(0, opens, 0), (opens, closes, DOOR_HEIGHT), (closes, length, 0)]
            self._doors.append(along.advanced(opens + width / 2, 0).position)
        pieces = [
            box(along.advanced((near + far) / 2, 0), far - near, WALL, bottom, CEILING)
            for near, far, bottom in spans
        ]
        self._add(np.concatenate(pieces), tuple(self._rng.uniform(0.82, 1.0, 3)))

    def _furnish(self, low: Array, high: Array, pieces_per_m2: float) -> None:
        rng = self._rng
        taken = [(door, _DOOR_APPROACH) for door in self._doors]
        for _ in range(rng.poisson(2 * pieces_per_m2 * np.prod(high - low))):  # Half do not fit.
            against_wall = rng.random() < 0.6
            yaw = rng.integers(4) * math.pi / 2 if against_wall else rng.uniform(0, math.tau)
            piece = random_piece(rng) @ rotation_about(2, yaw).T
            half_size = np.abs(piece[..., :2]).max(axis=(0, 1))
            lowest = low + half_size + WALL / 2
            highest = high - half_size - WALL / 2
            if (lowest > highest).any():
                continue
            centre = rng.uniform(lowest, highest)
            if against_wall:
                centre = (centre - 100 * unit_vector(yaw)).clip(lowest, highest)
            radius = float(np.linalg.norm(half_size))
            if all(math.dist(centre, other) > 0.8 * radius + room for other, room in taken):
                taken.append((centre, 0.8 * radius))
                self._add(piece + np.append(centre, 0), tuple(rng.uniform(0.35, 0.9, 3)))

    def _add(self, triangles: Array, colour: tuple[float, ...]) -> None:
        self._parts.append(Surface.patterned(triangles, colour))
