"""Place descriptors: each turns an image into a grid of patch vectors."""

from functools import lru_cache
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathlift_core.common.arrays import Array

_SIZE = (224, 128)  # px
_CELL = 8  # px
_BLOCK = 4  # cells along a patch's side
_ORIENTATIONS = 8


class Descriptor(Protocol):
    columns: int  # of its grid

    def grid(self, image: Array) -> Array:
        """From uint8 RGB to (rows, columns, length), which is kept for each keyframe."""

    def patches(self, grid: Array) -> Array:
        """The vectors that are matched, also as a grid."""


class GradientDescriptor:
    """Histograms of the edges' directions. It needs no weights."""

    columns = _SIZE[0] // _CELL

    def grid(self, image: Array) -> Array:
        grey = cv2.resize(
            cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _SIZE, interpolation=cv2.INTER_AREA
        )
        grey = cv2.GaussianBlur(np.log(grey.astype(np.float32) + 16), (0, 0), 0.8)
        strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
        # Light may reverse an edge's contrast, so opposite directions count as one.
        directions = np.arange(_ORIENTATIONS, dtype=np.float32) * np.float32(np.pi / _ORIENTATIONS)
        shares = np.square(np.square(np.maximum(np.cos(2 * (angle[..., None] - directions)), 0)))
        votes = cv2.GaussianBlur(shares * np.sqrt(strength)[..., None], (0, 0), _CELL / 2.5)
        cells = votes[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
        return cells / (np.linalg.norm(cells, axis=-1, keepdims=True) + 0.1)

    def patches(self, grid: Array) -> Array:
        blocks = sliding_window_view(grid, (_BLOCK, _BLOCK), axis=(0, 1))
        return blocks.reshape(*blocks.shape[:2], -1)


@lru_cache(maxsize=2)
def load_descriptors(name: str | Path | None) -> tuple[Descriptor, ...]:
    """The built-in one; and a DINOv2 model, by hub name or folder. The two err differently."""
    if not name:
        return (GradientDescriptor(),)
    from pathlift_core.routes.dino_descriptor import DinoDescriptor  # It needs PyTorch.

    return GradientDescriptor(), DinoDescriptor(name)
