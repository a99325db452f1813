"""The network's inputs (§3.3): 256 patch tokens of 16 numbers, and prior tokens of 12."""

from functools import lru_cache

import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.paths import normals, progress_fractions, tangents

GRID = 16  # patches along each side of the image
PATCH = 14  # samples along each side of a patch, as in a 224x224 image
MAX_DEPTH = 10.0  # m; anything farther reads as this
INVALID = -1.0  # the range quantiles of a patch with no reading
_MIN_SEEN_PATCHES = 0.05  # share of the patches

PATCH_TOKEN_SIZE = 16
QUANTILES = slice(0, 5)  # of range along the ray, m: median, p10, p25, p75, p90
MEDIAN, NEAR, FAR = 0, 1, 4
VARIANCE, VALID_SHARE = 5, 6
RAY, MOMENT, ANCHOR = slice(7, 10), slice(10, 13), slice(13, 16)  # body frame
_QUANTILE_LEVELS = np.array([0.5, 0.1, 0.25, 0.75, 0.9])

PRIOR_TOKEN_SIZE = 12
POSITION, NORMAL = slice(0, 2), slice(10, 12)


def patch_tokens(frame: DepthFrame) -> Array:
    """(256, 16) float32: range statistics, Plücker ray and anchor of each patch."""
    ordered = np.sort(patch_ranges(frame), axis=1)  # NaN sorts last.
    valid = np.isfinite(ordered)
    count = valid.sum(axis=1, keepdims=True)
    ranks = np.rint(_QUANTILE_LEVELS * np.maximum(count - 1, 0)).astype(np.intp)
    quantiles = np.where(count > 0, np.take_along_axis(ordered, ranks, axis=1), INVALID)
    filled, divisor = np.where(valid, ordered, 0), np.maximum(count, 1)
    mean = filled.sum(axis=1, keepdims=True) / divisor
    variance = np.maximum((filled**2).sum(axis=1, keepdims=True) / divisor - mean**2, 0)

    origin = frame.mount.position
    rays = _sampling(frame.camera)[2] @ frame.mount.rotation.T
    anchors = origin + rays * np.maximum(quantiles[:, [MEDIAN]], 0)
    parts = [quantiles, variance, count / ordered.shape[1], rays, np.cross(origin, rays), anchors]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def patch_ranges(frame: DepthFrame) -> Array:
    """(256, samples) ranges along the rays, in metres, with NaN where there is no reading."""
    pixels, range_per_depth, _ = _sampling(frame.camera)
    return np.minimum(readings(frame.depth.take(pixels)), MAX_DEPTH) * range_per_depth


def shows_enough(frame: DepthFrame) -> bool:
    """Whether the frame has readings to go by. To the network, an empty one looks wide open."""
    return bool(np.isfinite(patch_ranges(frame)).any(axis=1).mean() >= _MIN_SEEN_PATCHES)


def prior_tokens(canonical: Array) -> Array:
    """(..., 24, 2) canonical priors to (..., 24, 12): position, progress, Plücker line, normal."""
    zero = np.zeros((*canonical.shape[:-1], 1))
    positions = np.concatenate([canonical, zero], axis=-1)
    directions = np.concatenate([tangents(canonical), zero], axis=-1)
    progress = zero + progress_fractions()[:, None]
    parts = [positions, progress, directions, np.cross(positions, directions), normals(canonical)]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


@lru_cache(maxsize=4)
def _sampling(camera: Camera) -> tuple[Array, Array, Array]:
    """For each patch: its flat pixel indices, their range per unit of depth, its central ray."""

    def spread(size: int) -> Array:
        count = GRID * min(PATCH, -(-size // GRID))
        return ((np.arange(count) + 0.5) * size / count).astype(np.intp).reshape(GRID, -1)

    rows, columns = np.broadcast_arrays(
        spread(camera.height)[:, None, :, None], spread(camera.width)[None, :, None, :]
    )
    pixels = np.stack([columns, rows], axis=-1).reshape(GRID * GRID, -1, 2)
    centre_rays = camera.unproject(pixels.mean(axis=1))
    range_per_depth = 1 / camera.depth_of(camera.unproject(pixels))
    range_per_depth[np.isnan(centre_rays[:, 0])] = np.nan  # outside a fisheye's image circle
    indices = pixels[..., 1] * camera.width + pixels[..., 0]
    return indices, range_per_depth.astype(np.float32), np.nan_to_num(centre_rays)
