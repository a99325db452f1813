"""Furniture for generated buildings, chosen for what depth cameras find hard."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.surface import box, cylinder

_ORIGIN = Pose()


def random_piece(rng: Generator) -> Array:
    """The triangles of one piece, standing on the origin with its back toward -x."""
    makers: list[Callable[[Generator], list[Array]]] = [
        _table, _table, _chair, _chair, _cabinet, _sofa, _bed, _low_box, _low_box, _pole, _bin, _mat
    ]  # fmt: skip
    return np.concatenate(makers[rng.integers(len(makers))](rng))


def _on_legs(rng: Generator, length: float, width: float, bottom: float, top: float) -> list[Array]:
    thickness = rng.uniform(0.02, 0.06)
    x = (length - thickness) / 2
    y = (width - thickness) / 2
    feet = [Pose(x, y), Pose(x, -y), Pose(-x, y), Pose(-x, -y)]
    legs = [box(foot, thickness, thickness, 0, bottom) for foot in feet]
    return [*legs, box(_ORIGIN, length, width, bottom, top)]


def _table(rng: Generator) -> list[Array]:
    height = rng.uniform(0.4, 0.8)
    return _on_legs(rng, rng.uniform(0.5, 0.9), rng.uniform(0.7, 1.7), height - 0.03, height)


def _chair(rng: Generator) -> list[Array]:
    return [*_on_legs(rng, 0.44, 0.44, 0.42, 0.46), box(Pose(-0.2), 0.04, 0.44, 0.46, 0.9)]


def _bed(rng: Generator) -> list[Array]:
    return _on_legs(rng, rng.uniform(0.9, 1.4), 1.9, rng.uniform(0.15, 0.3), 0.5)


def _cabinet(rng: Generator) -> list[Array]:
    return [box(_ORIGIN, rng.uniform(0.3, 0.6), rng.uniform(0.5, 1.6), 0, rng.uniform(0.7, 2.0))]


def _sofa(rng: Generator) -> list[Array]:
    width = rng.uniform(0.8, 2.0)
    return [box(_ORIGIN, 0.8, width, 0, 0.42), box(Pose(-0.3), 0.2, width, 0.42, 0.85)]


def _low_box(rng: Generator) -> list[Array]:
    return [box(_ORIGIN, rng.uniform(0.15, 0.6), rng.uniform(0.15, 0.6), 0, rng.uniform(0.12, 0.4))]


def _pole(rng: Generator) -> list[Array]:
    return [cylinder(_ORIGIN, rng.uniform(0.03, 0.1), 0, rng.uniform(0.9, 1.8))]


def _bin(rng: Generator) -> list[Array]:
    return [cylinder(_ORIGIN, rng.uniform(0.2, 0.45), 0, rng.uniform(0.3, 0.9))]


def _mat(rng: Generator) -> list[Array]:
    """Flat enough to drive over."""
    return [box(_ORIGIN, rng.uniform(0.2, 1.0), rng.uniform(0.2, 1.2), 0, rng.uniform(0.01, 0.04))]
