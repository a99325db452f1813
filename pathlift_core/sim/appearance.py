"""Random paint and light for generated buildings, so that a policy cannot rely on their look."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.sim.sensors import Light
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.world import World

_SIDE = 256  # px of a texture
_TEXTURE_COUNT = 200
_MATERIALS = 12  # in one building
_ZOOMS = (3.0, 30.0)  # times that a texture repeats within the built-in pattern's 25 m


def repainted(world: World, rng: Generator) -> World:
    """Whatever had one colour gets one material: bare, mottled, striped, tiled or a collage."""
    surface = world.surface
    things = np.unique(surface.colours[:, 0], axis=0, return_inverse=True)[1].ravel()
    count = things.max() + 1
    materials = rng.integers(_MATERIALS, size=count)
    textures = [_texture(index) for index in rng.integers(_TEXTURE_COUNT, size=_MATERIALS)]
    materials[rng.random(count) < rng.uniform(0, 0.7)] = _MATERIALS  # bare
    tints = rng.uniform(0.35, 1, (count, 1)) * rng.uniform(1 - rng.uniform(0, 0.7), 1, (count, 3))
    zooms = np.exp(rng.uniform(np.log(_ZOOMS[0]), np.log(_ZOOMS[1]), count))
    patterned = Surface.patterned(surface.triangles, tints[things, None])
    painted = replace(
        patterned,
        uv=patterned.uv * zooms[things, None, None],
        texture_index=materials[things],
        textures=(*textures, np.full((1, 1, 3), 255, np.uint8)),
    )
    return World(painted, world.doors)


def random_light(rng: Generator) -> Light:
    direction = rng.normal(size=3).astype(np.float32)
    tint = rng.uniform(0.6, 1.2) * rng.uniform(0.85, 1.1, 3).astype(np.float32)
    ambient = rng.uniform(0.5, 0.8)
    return Light(direction / np.linalg.norm(direction), ambient, rng.uniform(0.15, 0.6), tint)


@cache
def _texture(seed: int) -> Array:
    rng = np.random.default_rng(seed)
    shade = (_mottled, _mottled, _striped, _tiled, _collage, _collage)[seed % 6](rng)
    contrast = rng.uniform(0.1, 0.9)
    return np.asarray(255 * (1 - contrast * shade.clip(0, 1))).astype(np.uint8)


def _blocks(rng: Generator, size: Array, interpolation: int) -> Array:
    cells = rng.random((*size, 1)) + rng.normal(0, 0.08, (*size, 3))
    return cv2.resize(cells, (_SIDE, _SIDE), interpolation=interpolation)


def _mottled(rng: Generator) -> Array:
    """As stone, carpet or wood."""
    sizes = [rng.integers(2, 6, 2) * octave for octave in (1, 3, 9)]
    return np.mean([_blocks(rng, size, cv2.INTER_CUBIC) for size in sizes], axis=0)


def _striped(rng: Generator) -> Array:
    """As planks, shelves or curtains."""
    return _blocks(rng, rng.permutation([rng.integers(1, 4), rng.integers(6, 30)]), 0)


def _tiled(rng: Generator) -> Array:
    size = 2 ** rng.integers(1, 5, 2)
    tiles = rng.random() * _blocks(rng, size, cv2.INTER_NEAREST)
    tiles[np.arange(_SIDE) % (_SIDE // size[0]) < 2] = 1
    tiles[:, np.arange(_SIDE) % (_SIDE // size[1]) < 2] = 1
    return tiles


def _collage(rng: Generator) -> Array:
    """As pictures, signs, windows or goods."""
    shade = np.zeros((_SIDE, _SIDE, 3))
    for _ in range(int(2 ** rng.uniform(0.5, 6))):
        row, column = rng.integers(_SIDE, size=2)
        height, width = rng.integers(6, 80, 2)
        shade[row : row + height, column : column + width] = rng.uniform(0, 1.5, 3)
    return shade
