"""Place descriptors: each turns an image into a grid of patch vectors."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathlift_core.common.arrays import Array
from pathlift_core.common.extras import naming_extras

_SIZE = (224, 128)  # px
_CELL = 8  # px
_BLOCK = 4  # cells along a patch's side
_ORIENTATIONS = 8


class Descriptor(Protocol):
    columns: int  # of its grid
    stride: int  # Where patches overlap, only one in so many of a keyframe's is matched, each way.

    def grid(self, image: Array) -> Array:
        """From uint8 RGB to (rows, columns, length), which is kept for each keyframe."""

    def patches(self, grid: Array) -> Array:
        """The vectors that are matched, also as a grid."""


class GradientDescriptor:
    """Histograms of the edges' directions. It needs no weights."""

    columns = _SIZE[0] // _CELL
    stride = _BLOCK // 2

    def grid(self, image: Array) -> Array:
        grey = cv2.resize(
            cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _SIZE, interpolation=cv2.INTER_AREA
        )
        grey = cv2.GaussianBlur(np.log(grey.astype(np.float32) + 16), (0, 0), 0.8)
        across = cv2.Sobel(grey, -1, 1, 0)
        down = cv2.Sobel(grey, -1, 0, 1)
        # Light may reverse an edge's contrast, so angles are doubled: opposite ones count as one.
        # Each orientation gets the fourth power of its cosine, times the root of the strength.
        scale = (across * across + down * down + np.float32(1e-12)) ** np.float32(1 / 16 - 1)
        cosines = (across * across - down * down) * scale
        sines = 2 * across * down * scale
        cells = np.empty((_SIZE[1] // _CELL, self.columns, _ORIENTATIONS), np.float32)
        for index, angle in enumerate(np.linspace(0, math.tau, _ORIENTATIONS, endpoint=False)):
            along = cv2.addWeighted(cosines, math.cos(angle), sines, math.sin(angle), 0)
            votes = np.square(np.square(cv2.threshold(along, 0, 0, cv2.THRESH_TOZERO)[1]))
            cells[..., index] = _pooling(_SIZE[1]) @ votes @ _pooling(_SIZE[0]).T
        return cells / (np.linalg.norm(cells, axis=-1, keepdims=True) + 0.1)

    def patches(self, grid: Array) -> Array:
        blocks = sliding_window_view(grid, (_BLOCK, _BLOCK), axis=(0, 1))
        return blocks.reshape(*blocks.shape[:2], -1)


@lru_cache(maxsize=2)
def _pooling(pixels: int) -> Array:
    """(cells, pixels) weights of a Gaussian blur along one axis, at each cell's centre only."""
    blur = cv2.GaussianBlur(np.eye(pixels, dtype=np.float32), (1, 0), 1, sigmaY=_CELL / 2.5)
    return blur[_CELL // 2 :: _CELL].copy()


@lru_cache(maxsize=2)
def load_descriptors(name: str | Path | None) -> tuple[Descriptor, ...]:
    """The built-in one; and a DINOv2 model, by hub name or folder. The two err differently."""
    if not name:
        return (GradientDescriptor(),)
    with naming_extras():
        from pathlift_core.routes.sensing.dino_descriptor import DinoDescriptor

    return GradientDescriptor(), DinoDescriptor(name)
