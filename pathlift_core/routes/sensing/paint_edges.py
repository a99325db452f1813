"""Upright edges in a wall's colour, such as a shut door's.

Depth alone cannot tell how far along a flat corridor the robot is. These edges can, and unlike
image features they look the same from either direction.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.routes.sensing.scan import PAINT, SurfacePoints

_BAND = 1
_HEIGHTS = np.array([0.38, 0.5, 0.62])  # m, within that band
_WINDOW = 8  # points of the outline, half on each side of an edge
CONTRAST = 0.2  # least difference in the logarithm of brightness
DARK = 8  # grey levels added, so that noise in a black image makes no edge
_FLATNESS = 0.07  # m by which the wall may stray from a line
_LONGEST_STEP = 0.25  # m between two points of the outline


def paint_edges(outlines: Array, image: Array, camera: Camera, mount: Mount) -> SurfacePoints:
    """Each edge is a surface point whose normal runs along the wall, toward the brighter side."""
    outline = outlines[_BAND]
    places = sliding_window_view(outline, _WINDOW)
    shades = sliding_window_view(_shades(outline, image, camera, mount), _WINDOW, axis=1)
    half = _WINDOW // 2
    contrasts = shades[..., half + 1 : -1].mean(axis=2) - shades[..., 1 : half - 1].mean(axis=2)
    is_upright = (contrasts > CONTRAST).all(axis=0) | (contrasts < -CONTRAST).all(axis=0)

    steps = np.abs(np.diff(shades.mean(axis=0), axis=1))
    is_steepest = steps[:, half - 1] >= steps.max(axis=1)
    chords = places[:, -1] - places[:, 0]
    chords *= 1 / np.maximum(np.abs(chords), 1e-9)
    is_flat = (
        np.abs(((places - places[:, :1]) * chords.conj()[:, None]).imag).max(axis=1) < _FLATNESS
    )
    spacings = np.abs(np.diff(places, axis=1))
    found = is_upright & is_steepest & is_flat & (spacings.max(axis=1) < _LONGEST_STEP)

    middle = slice(half - 2, half + 1)
    midpoints = (places[found, 1:] + places[found, :-1])[:, middle] / 2
    weights = steps[found, middle]
    return SurfacePoints(
        places=(midpoints * weights).sum(axis=1) / weights.sum(axis=1),
        normals=chords[found] * np.sign(contrasts[0, found]),
        bands=np.full(np.count_nonzero(found), PAINT),
        deviations=0.02 + 0.4 * spacings[found, half - 1],
        is_loose=np.zeros(np.count_nonzero(found), bool),
    )


def _shades(outline: Array, image: Array, camera: Camera, mount: Mount) -> Array:
    """(heights, bins) logarithms of the outline's brightness; NaN outside the image."""
    points = np.stack(np.broadcast_arrays(outline.real, outline.imag, _HEIGHTS[:, None]), axis=-1)
    height, width = image.shape[:2]
    pixels = camera.resampled(width, height).project(mount.to_optical(points.reshape(-1, 3)))
    pixels = np.nan_to_num(pixels, nan=-9).reshape(len(_HEIGHTS), -1, 2).astype(np.float32)
    is_inside = ((pixels >= 0) & (pixels <= (width - 1, height - 1))).all(axis=-1)
    grey = cv2.blur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3))
    levels = cv2.remap(grey, pixels[..., 0].copy(), pixels[..., 1].copy(), cv2.INTER_LINEAR)
    return np.where(is_inside, np.log(levels.astype(np.float32) + DARK), np.nan)
