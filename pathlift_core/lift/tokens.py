"""The network's inputs (§3.3): 256 patch tokens of 16 numbers, and prior tokens of 12."""

from functools import lru_cache

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import progress_fractions, tangents

GRID = 16  # patches along each side of the image
PATCH = 14  # samples along each side of a patch, as in a 224x224 image
MAX_DEPTH = 10.0  # m; anything farther reads as this
INVALID = -1.0  # the range quantiles of a patch with no reading
_MIN_SEEN_PATCHES = 0.05  # share of the patches

PATCH_TOKEN_SIZE = 16
QUANTILES = slice(0, 5)  # of range along the ray, m: median, p10, p25, p75, p90
MEDIAN = 0
NEAR = 1
FAR = 4
VARIANCE = 5
VALID_SHARE = 6
RAY = slice(7, 10)
MOMENT = slice(10, 13)
ANCHOR = slice(13, 16)  # These three are in the body frame.
_QUANTILE_LEVELS = np.array([0.5, 0.1, 0.25, 0.75, 0.9])
_PATCHES = np.arange(GRID**2)[:, None]

PRIOR_TOKEN_SIZE = 12
POSITION = slice(0, 2)
NORMAL = slice(10, 12)
_PROGRESS = 3
_DIRECTION = slice(4, 6)
_MOMENT_Z = 9  # The rest is 0, as a prior lies on the floor.


def patch_tokens(frame: DepthFrame) -> Array:
    """(256, 16) float32: range statistics, Plücker ray and anchor of each patch."""
    pixels, range_per_depth, _ = _sampling(frame.camera)
    ranges = np.minimum(readings(frame.depth.take(pixels)), MAX_DEPTH, dtype=np.float32)
    ranges *= range_per_depth
    ranges.sort(axis=1)  # NaN sorts last.
    count = np.isfinite(ranges).sum(axis=1, dtype=np.uint8)
    ranks = np.rint(_QUANTILE_LEVELS * (np.maximum(count, 1) - 1)[:, None]).astype(np.intp)
    np.fmax(ranges, 0, out=ranges)
    weight = 1 / np.maximum(count, 1)
    mean = weight * ranges.sum(axis=1)
    mean_square = weight * np.einsum("ij,ij->i", ranges, ranges)

    patches = _rays(frame.camera, frame.mount).copy()
    patches[:, QUANTILES] = ranges[_PATCHES, ranks]
    patches[:, ANCHOR] += patches[:, RAY] * patches[:, MEDIAN, None]
    patches[count == 0, QUANTILES] = INVALID
    patches[:, VARIANCE] = np.maximum(mean_square - mean**2, 0)
    patches[:, VALID_SHARE] = count / ranges.shape[1]
    return patches


def shows_enough(frame: DepthFrame) -> bool:
    """Whether the frame has readings to go by. To the network, an empty one looks wide open."""
    pixels, range_per_depth, _ = _sampling(frame.camera)
    for samples in (slice(1), slice(None)):  # One of each patch's usually settles it.
        ranges = readings(frame.depth.take(pixels[:, samples])) * range_per_depth[:, samples]
        if np.count_nonzero((ranges > 0).any(axis=1)) >= _MIN_SEEN_PATCHES * len(pixels):
            return True
    return False


def prior_tokens(canonical: Array) -> Array:
    """(..., 24, 2) canonical priors to (..., 24, 12): position, progress, Plücker line, normal."""
    prior = np.zeros((*canonical.shape[:-1], PRIOR_TOKEN_SIZE), np.float32)
    direction = tangents(canonical)
    normal = direction[..., ::-1] * (-1, 1)
    prior[..., POSITION] = canonical
    prior[..., _PROGRESS] = progress_fractions()
    prior[..., _DIRECTION] = direction
    prior[..., NORMAL] = normal
    prior[..., _MOMENT_Z] = -(canonical * normal).sum(axis=-1)
    return prior


@lru_cache(maxsize=4)
def _rays(camera: Camera, mount: Mount) -> Array:
    """Patch tokens that lack only the readings."""
    patches = np.zeros((GRID**2, PATCH_TOKEN_SIZE), np.float32)
    patches[:, RAY] = rays = _sampling(camera)[2] @ mount.rotation.T
    patches[:, MOMENT] = np.cross(mount.position, rays)
    patches[:, ANCHOR] = mount.position
    return patches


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
