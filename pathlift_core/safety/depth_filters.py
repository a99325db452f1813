"""Cleaning depth. In an image, NaN is no reading."""

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.safety.constants import Readings


def nearest_within(depth: Array, window: Array) -> Array:
    nearest = cv2.erode(np.fmin(depth, np.float32(1e6)), window)
    nearest[nearest == 1e6] = np.nan
    return nearest


def denoised(depth: Array) -> Array:
    """Average each reading with the neighbours that agree, and drop it unless two do.

    A leg one pixel wide has two. The mean is of inverse depth, which is linear on a plane.
    """
    padded = cv2.copyMakeBorder(
        np.fmax(1 / depth, -1), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(-1,)
    )
    width = padded.shape[1]
    flat = padded.ravel()  # Flat slices are quicker.
    count = np.ones(len(flat), np.uint8)
    total = flat.copy()
    tolerance = 0.06 + 0.02 * flat
    tolerance *= flat
    for shift in (1, width - 1, width, width + 1):
        before = slice(-shift)
        after = slice(shift, None)
        difference = np.abs(flat[before] - flat[after])
        for own, other in ((before, after), (after, before)):
            agrees = (difference < tolerance[own]).view(np.uint8)
            count[own] += agrees
            cv2.accumulate(flat[None, other], total[None, own], agrees[None])
    total[count < 3] = np.nan
    return (count / total).reshape(padded.shape)[1:-1, 1:-1].copy()


def without_flying_pixels(depth: Array) -> Array:
    """At the side of a thing, a pixel may read anywhere between it and what lies behind.

    A wall that is seen at a grazing angle recedes as steeply, but goes on doing so.
    """
    inverse = 1 / depth
    middle = inverse[:, 2:-2]
    before = middle - inverse[:, 1:-3]
    after = inverse[:, 3:-1] - middle
    jump = np.abs(before + after)
    is_flying = (before * after > (Readings.FLYING[0] * middle) ** 2) & (
        jump > Readings.FLYING[1] * middle
    )
    is_flying &= np.abs(inverse[:, 4:] - inverse[:, :-4]) < 1.4 * jump
    cleaned = depth.copy()
    cleaned[:, 2:-2][is_flying] = np.nan
    return cleaned


def between_readings(depth: Array) -> Array:
    """Which pixels have a reading a little above them, and another a little below."""
    valid = (depth > 0).view(np.uint8)
    rows = round(Readings.BEAM_GAP * depth.shape[1])
    upper = np.pad(np.ones((rows, 3), np.uint8), ((0, rows + 1), (0, 0)))
    return (cv2.dilate(valid, upper) > 0) & (cv2.dilate(valid, upper[::-1]) > 0)


def filled_downward(depth: Array) -> Array:
    """Each hole takes the reading above it."""
    return at_rows(depth, rows_above(depth))


def rows_above(depth: Array) -> Array:
    """For each pixel, the row of the nearest reading at or above it; 0 if there is none."""
    rows = np.arange(len(depth), dtype=np.int16)[:, None] * (depth > 0)
    return np.maximum.accumulate(rows, axis=0, out=rows)


def at_rows(image: Array, rows: Array) -> Array:
    return image.take(rows * np.intp(image.shape[1]) + np.arange(image.shape[1]))


def averaged_along_rays(points: Array, eye: Array) -> Array:
    """(N, 3) points, each at the mean range of those above and below it on the same surface.

    The memory keeps the outermost of all readings, so their noise would narrow every gap.
    """
    if not len(points):
        return points
    offsets = to_complex(points[:, :2] - eye[:2])
    ranges = np.abs(offsets)
    bearings = np.angle(offsets)
    columns = ((bearings - bearings.min()) / Readings.AVERAGING_CELL[0]).astype(np.intp)
    rows = (ranges / Readings.AVERAGING_CELL[1]).astype(np.intp)
    shape = (columns.max() + 1, rows.max() + 1)
    cells = columns * shape[1] + rows
    counts, sums = (
        cv2.blur(
            np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape),
            Readings.AVERAGING_WINDOW,
            borderType=cv2.BORDER_CONSTANT,
        ).take(cells)
        for weights in (np.ones(len(cells)), ranges)
    )
    averaged = points.copy()
    averaged[:, :2] = eye[:2] + to_points(sums / counts * np.exp(1j * bearings))
    return averaged
