"""Point clouds to depth images."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array, as_floats, as_numbers, check_kind
from pathlift_core.geometry.cameras import Camera

_GAP = math.radians(3.2)  # Returns from one surface lie closer together; 16 beams are 2° apart.
_BEHIND = 1.3  # times the depth of the surface in front
_BATCH = 16_384  # points; that many stay in the CPU's cache


def from_points(points: ArrayLike, sensor_to_optical: ArrayLike, camera: Camera) -> Array:
    """Project (N, 3) points through a 4x4 transform. The nearest wins; other pixels are NaN.

    A point that shows through the gaps between those of a nearer surface is dropped.
    """
    cloud = as_numbers(points, "points", ("N", 3))
    transform = as_floats(sensor_to_optical, "sensor_to_optical", (4, 4))
    if not np.isfinite(transform).all() or not np.allclose(transform[3], (0, 0, 0, 1)):
        raise ValueError("sensor_to_optical must be finite, with (0, 0, 0, 1) as its last row")
    check_kind(camera, "camera", Camera)
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    hit = [
        _draw(cloud[start : start + _BATCH], transform, camera, depth)
        for start in range(0, len(cloud) + 1, _BATCH)
    ]
    pixels = np.concatenate(hit)
    image = np.full_like(depth, np.nan)
    in_front = cv2.morphologyEx(depth, cv2.MORPH_OPEN, _gap_window(camera)).take(pixels)
    pixels = pixels[depth.take(pixels) < _BEHIND * in_front]
    image.put(pixels, depth.take(pixels))
    return image


def _draw(cloud: Array, transform: Array, camera: Camera, depth: Array) -> Array:
    """Returns the flat pixels that were hit."""
    with np.errstate(invalid="ignore", over="ignore"):  # Misses are NaN, infinite or zero.
        optical = (transform[:3, :3] @ cloud.T + transform[:3, 3:]).T
        columns, rows = np.rint(camera.project(optical)).T
    seen = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    seen &= (cloud[:, 0] != 0) | (cloud[:, 1] != 0) | (cloud[:, 2] != 0)
    pixels = (rows[seen] * camera.width + columns[seen]).astype(np.intp)
    np.minimum.at(depth.reshape(-1), pixels, camera.depth_of(optical)[seen].astype(np.float32))
    return pixels


@lru_cache(maxsize=4)
def _gap_window(camera: Camera) -> Array:
    half = math.tan(_GAP / 2)
    corners = camera.project(np.array([(-half, -half, 1), (half, half, 1)]))
    return np.ones(2 * np.ceil(np.abs(corners[1] - corners[0])[::-1] / 2).astype(int) + 1, np.uint8)
