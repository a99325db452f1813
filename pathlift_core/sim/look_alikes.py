"""Generated buildings in which one room, or one aisle, repeats exactly along a corridor."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.buildings import CEILING, DOOR_HEIGHT, DOOR_WIDTHS, WALL
from pathlift_core.sim.furniture import random_piece
from pathlift_core.sim.surface import Surface, box, moved
from pathlift_core.sim.world import World


class LookAlikes(NamedTuple):
    """The bays open onto y = 0, and lie at positive y. The first is centred on x = 0."""

    world: World
    bays: int
    pitch: float  # m from one bay to the next, along x
    depth: float  # m


def generate_twin_rooms(rng: Generator) -> LookAlikes:
    """Three or four rooms with the same furniture. In half of the buildings they are bare."""
    width, depth = rng.uniform(4, 5, 2)
    door = rng.uniform(*DOOR_WIDTHS)
    beside_door = (width - door) / 2
    walls = [box(Pose(0, WALL / 2), door, WALL, DOOR_HEIGHT, CEILING)]
    for side in (-1, 1):
        front = Pose(side * (width - beside_door) / 2, WALL / 2)
        walls.append(box(front, beside_door, WALL, 0, CEILING))
        walls.append(box(Pose(side * (width - WALL) / 2, depth / 2), WALL, depth, 0, CEILING))
    paint = Surface.patterned if rng.random() < 0.5 else Surface.plain
    parts = [paint(np.concatenate([*walls, _back_wall(width, depth)]), rng.uniform(0.75, 0.9, 3))]
    for back in (
        Pose(rng.uniform(-0.8, 0.8), depth, -math.pi / 2),
        Pose(WALL - width / 2, rng.uniform(1.2, depth - 1.2), 0),
        Pose(width / 2 - WALL, rng.uniform(1.2, depth - 1.2), math.pi),
    ):
        piece = random_piece(rng)
        against_wall = back.compose(Pose(-piece[..., 0].min()))
        parts.append(paint(moved(piece, against_wall), rng.uniform(0.2, 0.9, 3)))
    return _row_of(Surface.join(parts), int(rng.integers(3, 5)), width, depth, rng)


def generate_aisles(rng: Generator) -> LookAlikes:
    """Four to six aisles, between racks that hold the same goods."""
    rack = rng.uniform(0.4, 0.6)  # m deep
    width = rng.uniform(1.6, 2.2) + 2 * rack
    shelves = int(rng.integers(5, 8))
    shelf = rng.uniform(1.0, 1.3)  # m long
    depth = shelves * shelf
    frames = []
    goods = []
    for side in (-1, 1):
        x = side * (width - rack) / 2
        frames.append(box(Pose(side * (width - WALL) / 2, depth / 2), WALL, depth, 0, CEILING))
        frames += [box(Pose(x, depth / 2), rack, depth, z, z + 0.05) for z in (0.1, 0.9, 1.7)]
        for index in range(shelves):
            frames.append(box(Pose(x, index * shelf + 0.03), rack, 0.06, 0, CEILING))
            for z in (0.15, 0.95):
                length = rng.uniform(0.4, 0.8) * shelf
                middle = Pose(x, (index + 0.5) * shelf)
                goods.append(box(middle, 0.8 * rack, length, z, z + rng.uniform(0.3, 0.7)))
    parts = [
        Surface.plain(np.concatenate(frames), rng.uniform(0.2, 0.6, 3)),
        Surface.plain(_back_wall(width, depth), rng.uniform(0.75, 0.9, 3)),
        Surface.patterned(np.concatenate(goods), (0.9, 0.7, 0.45)),
    ]
    return _row_of(Surface.join(parts), int(rng.integers(4, 7)), width, depth, rng)


def _back_wall(width: float, depth: float) -> Array:
    return box(Pose(0, depth + WALL / 2), width, WALL, 0, CEILING)


def _row_of(bay: Surface, count: int, pitch: float, depth: float, rng: Generator) -> LookAlikes:
    """Only the corridor tells the bays apart: its ends, and a sign or a cabinet between each two.

    Those stand against the bays' own fronts, so none shows from inside a bay.
    """
    width = rng.uniform(2.0, 2.6)
    length = count * pitch
    middle = (length - pitch) / 2
    walls = [box(Pose(middle, -width - WALL / 2), length, WALL, 0, CEILING)]
    for side in (-1, 1):
        end = Pose(middle + side * (length + WALL) / 2, -width / 2)
        walls.append(box(end, WALL, width, 0, CEILING))
    floor = box(Pose(middle, (depth - width) / 2), length, depth + width, -0.1, 0)
    parts = [
        *(bay.moved(Pose(index * pitch)) for index in range(count)),
        Surface.plain(np.concatenate(walls), rng.uniform(0.75, 0.9, 3)),
        Surface.plain(floor, rng.uniform(0.35, 0.6) * rng.uniform(0.9, 1, 3)),
        Surface.plain(floor + np.array([0, 0, CEILING + 0.1]), (0.95, 0.95, 0.95)),
    ]
    for x in (np.arange(1, count) - 0.5) * pitch:
        is_sign = rng.random() < 0.5
        thickness, bottom = (0.02, 0.3) if is_sign else (0.3, 0.0)
        thing = box(Pose(x, -thickness / 2), 0.7, thickness, bottom, rng.uniform(0.9, 1.4))
        parts.append(Surface.patterned(thing, rng.uniform(0.4, 1, 3)))
    return LookAlikes(World(Surface.join(parts)), count, pitch, depth)
