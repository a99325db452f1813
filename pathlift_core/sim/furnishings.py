"""Things in plain paint, for the showroom. Each stands on the origin, with its back toward -x."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import trimesh

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.buildings import CEILING, DOOR_HEIGHT, WALL
from pathlift_core.sim.surface import Surface, box, cylinder

Paint = tuple[float, float, float]
Span = tuple[float, float]  # m
Parts = Iterator[Surface]
WHITE, DARK, STEEL = (1.0, 1.0, 1.0), (0.2, 0.21, 0.25), (0.72, 0.75, 0.79)
OAK, WALNUT = (0.82, 0.62, 0.4), (0.52, 0.35, 0.24)
NAVY, TEAL, MUSTARD, CORAL = (
    (0.2, 0.33, 0.55),
    (0.2, 0.55, 0.58),
    (0.96, 0.74, 0.25),
    (0.9, 0.4, 0.3),
)
_ACCENTS = (NAVY, CORAL, WHITE, TEAL, MUSTARD)
_GLOW = 1.4  # Brighter than white, so that it is white in any light.
_BALL = np.array(trimesh.creation.icosphere(1).triangles)


def block(x: Span, y: Span, z: Span, paint: Paint) -> Surface:
    middle = Pose(sum(x) / 2, sum(y) / 2)
    return Surface.plain(box(middle, abs(x[1] - x[0]), abs(y[1] - y[0]), *z), paint)


def _about(size: float, middle: float = 0.0) -> Span:
    return middle - size / 2, middle + size / 2


def _ball(centre: tuple[float, float, float], radii: tuple[float, float, float]) -> Array:
    return _BALL * radii + centre


def door_frame(width: float) -> Parts:
    """The wall runs along y."""
    depth = _about(WALL + 0.05)
    for side in (-1, 1):
        yield block(depth, _about(0.1, side * (width / 2 + 0.04)), (0, DOOR_HEIGHT), WALNUT)
    yield block(depth, _about(width + 0.18), (DOOR_HEIGHT - 0.01, DOOR_HEIGHT + 0.09), WALNUT)


def shut_door(paint: Paint) -> Parts:
    """In a wall that runs along y."""
    yield from door_frame(0.9)
    yield block(_about(WALL + 0.035), _about(0.9), (0, DOOR_HEIGHT), paint)
    yield block(_about(WALL + 0.045), (-0.3, -0.12), (0.9, 1.8), (0.85, 0.95, 1.0))
    yield block(_about(WALL + 0.12), (0.22, 0.38), (1.0, 1.03), STEEL)


def window(width: float) -> Parts:
    yield block((0, 0.03), _about(width + 0.14), (0.83, 2.17), WHITE)
    yield block((0, 0.09), _about(width + 0.24), (0.8, 0.84), WHITE)
    for side in (-1, 1):
        pane = (0.03 * side, width / 2 * side)
        yield block((0, 0.035), pane, (1.2, 2.1), (0.7, 0.92, 1.15))
        yield block((0, 0.035), pane, (0.9, 1.2), (0.6, 0.82, 0.62))


def painting(first: Paint, second: Paint) -> Parts:
    yield block((0, 0.02), _about(0.96), (0.92, 1.68), DARK)
    yield block((0, 0.025), _about(0.9), (0.95, 1.65), WHITE)
    yield block((0, 0.03), (-0.35, 0.1), (1.05, 1.42), first)
    yield Surface.plain(_ball((0.03, 0.14, 1.37), (0.01, 0.2, 0.2)), second)


def lamp() -> Parts:
    yield block(_about(0.9), _about(0.4), (CEILING - 0.03, CEILING), (_GLOW, _GLOW, _GLOW))


def table(depth: float, width: float, height: float = 0.74) -> Parts:
    yield block(_about(depth), _about(width), (height - 0.05, height), OAK)
    for x, y in product((-0.5, 0.5), repeat=2):
        leg = _about(0.05, x * (depth - 0.1)), _about(0.05, y * (width - 0.1))
        yield block(*leg, (0, height - 0.05), DARK)


def chair(paint: Paint) -> Parts:
    yield from table(0.42, 0.42, 0.44)
    yield block(_about(0.44), _about(0.44), (0.42, 0.48), paint)
    yield block((-0.23, -0.18), _about(0.44), (0.48, 0.9), paint)


def desk() -> Parts:
    yield from table(0.7, 1.5)
    yield block((-0.3, 0.3), (0.28, 0.66), (0, 0.62), WHITE)
    yield block((-0.06, -0.02), _about(0.06), (0.74, 0.9), STEEL)
    yield block((-0.02, 0.01), _about(0.62), (0.86, 1.24), DARK)
    yield block((0, 0.015), _about(0.57), (0.89, 1.21), (0.5, 0.75, 0.95))


def sofa(width: float, paint: Paint) -> Parts:
    yield from table(0.8, width - 0.05, 0.16)
    yield block(_about(0.8), _about(width - 0.02), (0.16, 0.42), paint)
    yield block((-0.42, -0.2), _about(width), (0.16, 0.85), paint)
    for side in (-1, 1):
        yield block((-0.2, 0.44), _about(0.16, side * (width / 2 - 0.08)), (0.16, 0.6), paint)
        yield Surface.plain(_ball((-0.1, side * (width / 2 - 0.4), 0.6), (0.1, 0.22, 0.2)), MUSTARD)


def bookcase() -> Parts:
    yield block((-0.17, -0.13), _about(1.2), (0, 1.7), WALNUT)
    for side in (-1, 1):
        yield block(_about(0.34), _about(0.04, side * 0.6), (0, 1.7), OAK)
    for shelf, height in enumerate(np.linspace(0.06, 1.66, 5)):
        yield block(_about(0.34), _about(1.2), (height - 0.04, height + 0.04), OAK)
        for book in range(shelf % 2 * 3, 8 + shelf % 2 * 3) if shelf < 4 else ():
            top = height + 0.24 + 0.04 * (book * 2 % 3)
            spine = _about(0.09, 0.1 * book - 0.5)
            yield block((-0.13, 0.12), spine, (height, top), _ACCENTS[(2 * book + shelf) % 5])


def cupboards(count: int, paint: Paint, bottom: float = 0.0, top: float = 0.86) -> Parts:
    width = 0.6 * count
    yield block(_about(0.5), _about(width), (bottom, top), DARK)
    yield block((-0.25, 0.29), _about(width + 0.02), (top, top + 0.04), OAK)
    for middle in 0.6 * np.arange(count) - width / 2 + 0.3:
        yield block((-0.25, 0.27), _about(0.585, middle * 1.005), (bottom + 0.08, top), paint)
        yield block((0.27, 0.29), _about(0.24, middle), (top - 0.13, top - 0.1), DARK)


def fridge() -> Parts:
    for bottom, top in ((0.02, 0.7), (0.72, 1.85)):
        yield block(_about(0.6), _about(0.66), (bottom, top), STEEL)
        yield block((0.3, 0.33), (0.22, 0.25), (bottom + 0.2, bottom + 0.55), DARK)


def plant() -> Parts:
    yield Surface.plain(cylinder(Pose(), 0.34, 0, 0.38), (0.82, 0.48, 0.34))
    yield Surface.plain(cylinder(Pose(), 0.04, 0.38, 0.9), WALNUT)
    for leaf in range(9):
        turn, reach = 2.4 * leaf, 0.16 - 0.014 * leaf
        centre = (reach * math.cos(turn), reach * math.sin(turn), 0.68 + 0.08 * leaf)
        green = (0.22, 0.5, 0.28) if leaf % 2 else (0.34, 0.64, 0.34)
        yield Surface.plain(_ball(centre, (0.14, 0.14, 0.15)), green)


def parcel(size: float, height: float) -> Parts:
    yield block(_about(size), _about(size), (0, height), (0.85, 0.6, 0.3))
    yield block(_about(size + 0.004), _about(0.06), (0.6 * height, height + 0.002), WALNUT)
    label = (0.3 * height, 0.55 * height)
    yield block((0.02, 0.4 * size), _about(size + 0.004), label, WHITE)


def figure(stride: float, shirt: Paint) -> Parts:
    """Someone who faces along x, with the left foot `stride` m ahead."""
    skin = (0.87, 0.66, 0.52)

    def limb(y: float, z: Span, thickness: float, swing: float, paint: Paint) -> Surface:
        triangles = cylinder(Pose(0, y), thickness, *z)
        triangles[..., 0] += swing * (z[1] - triangles[..., 2]) / (z[1] - z[0])
        return Surface.plain(triangles, paint)

    for side in (-1, 1):
        step = side * stride
        yield limb(0.08 * side, (0.06, 0.9), 0.13, step, NAVY)
        yield block(_about(0.2, step + 0.02), _about(0.1, 0.08 * side), (0, 0.07), DARK)
        yield limb(0.195 * side, (0.86, 1.38), 0.08, -step, shirt)
        yield Surface.plain(_ball((-step, 0.195 * side, 0.82), (0.04, 0.035, 0.06)), skin)
    yield Surface.plain(cylinder(Pose(), 0.32, 0.84, 1.36) * (0.7, 1, 1), shirt)
    yield Surface.plain(_ball((0, 0, 1.36), (0.115, 0.235, 0.09)), shirt)
    yield Surface.plain(_ball((0.01, 0, 1.56), (0.1, 0.09, 0.125)), skin)
    yield Surface.plain(_ball((-0.02, 0, 1.61), (0.11, 0.1, 0.1)), (0.28, 0.19, 0.14))
