"""Cleaning depth. In an image, NaN is no reading."""

import cv2
import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.perception.constants import Memory, Readings


def nearest_within(depth: Array, window: Array) -> Array:
    nearest = cv2.erode(np.fmin(depth, np.float32(1e6)), window)
    nearest[nearest == 1e6] = np.nan
    return nearest


def denoised(depth: Array) -> Array:
    """Average each reading with the neighbours that agree, and drop it unless two do.

    A leg one pixel wide has two. The mean is of inverse depth, which is linear on a plane.
    """
    return kernels.denoised(depth, *Readings.AGREEING)


def without_flying_pixels(depth: Array) -> Array:
    """At the side of a thing, a pixel may read anywhere between it and what lies behind.

    A wall that is seen at a grazing angle recedes as steeply, but goes on doing so.
    """
    return kernels.without_flying_pixels(depth, *Readings.FLYING)


def between_readings(depth: Array, rows: int) -> Array:
    """Which pixels have a reading within that many rows above them, and another below."""
    valid = (depth > 0).view(np.uint8)
    upper = np.pad(np.ones((rows, 3), np.uint8), ((0, rows + 1), (0, 0)))
    return (cv2.dilate(valid, upper) > 0) & (cv2.dilate(valid, upper[::-1]) > 0)


def filled_downward(depth: Array) -> Array:
    """Each hole takes the reading above it."""
    return kernels.filled_downward(depth, depth, np.inf, 0)


def averaged_along_rays(points: Array, eye: Array) -> Array:
    """(N, 3) points, each at the mean range of those above and below it on the same surface.

    The memory keeps the outermost of all readings, so their noise would narrow every gap.
    """
    if not len(points):
        return points
    offsets = to_complex(points[:, :2] - eye[:2])
    ranges = np.abs(offsets)
    bearings = np.angle(offsets)
    columns = ((bearings - bearings.min()) / Readings.BEAM).astype(np.intp)
    rows = (ranges / Memory.OBSTACLE_CELL).astype(np.intp)
    shape = (columns.max() + 1, rows.max() + 1)
    cells = columns * shape[1] + rows
    window = (round(Memory.SAME_SURFACE / Memory.OBSTACLE_CELL) | 1, 1)  # in range and in bearing
    counts, sums = (
        cv2.blur(
            np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape),
            window,
            borderType=cv2.BORDER_CONSTANT,
        ).take(cells)
        for weights in (np.ones(len(cells)), ranges)
    )
    averaged = points.copy()
    averaged[:, :2] = eye[:2] + to_points(sums / counts * np.exp(1j * bearings))
    return averaged
