"""Remembered obstacles as further scene tokens. This is our extension, not the paper's."""

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.lift import tokens

SECTORS = 64  # all round the robot
_REACH = 2.8  # m
_HEIGHT = 0.4  # m, at which every obstacle is shown
_MARK = -1.0  # as its variance, which no patch can have


def nearest_by_sector(obstacles: Array) -> Array:
    """(N, 2) body-frame points to the nearest in each sector, (64, 2). An empty one has zeros."""
    ranges = lengths(obstacles)
    order = np.flatnonzero(ranges < _REACH)
    order = order[ranges[order].argsort()]
    points = obstacles[order]
    turns = np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi) + 0.5
    sectors, first = np.unique((turns * SECTORS).astype(np.intp) % SECTORS, return_index=True)
    nearest = np.zeros((SECTORS, 2), np.float32)
    nearest[sectors] = points[first]
    return nearest


def with_memory(patches: Array, nearest: Array) -> Array:
    """Append (..., 64, 2) points to (..., 256, 16) patches, each as a level ray's reading."""
    ranges = np.linalg.norm(nearest, axis=-1, keepdims=True)
    is_seen = ranges > 0
    directions = nearest / np.where(is_seen, ranges, 1)
    extra = np.zeros((*nearest.shape[:-1], tokens.PATCH_TOKEN_SIZE), np.float32)
    extra[..., tokens.QUANTILES] = np.where(is_seen, ranges, tokens.INVALID)
    extra[..., tokens.VARIANCE] = _MARK
    extra[..., tokens.VALID_SHARE] = is_seen[..., 0]
    extra[..., tokens.RAY][..., :2] = np.where(is_seen, directions, (-1, 0))
    extra[..., tokens.ANCHOR][..., :2] = nearest
    extra[..., tokens.ANCHOR][..., 2] = _HEIGHT
    return np.concatenate([patches, extra], axis=-2, dtype=np.float32)
