"""Polygons on the floor, as (N, 2) corners in order. The last is joined to the first."""

import numpy as np

from pathlift_core.common.arrays import Array, to_complex
from pathlift_core.geometry.paths import nearest_on_segments


def encloses(corners: Array, points: Array) -> Array:
    """Which (M, 2) points lie inside. Seen from there, the corners go once round."""
    rays = to_complex(corners) - to_complex(points)[:, None]
    return np.abs(np.angle(np.roll(rays, 1, axis=1) * rays.conj()).sum(axis=1)) > np.pi


def gaps_to(corners: Array, points: Array) -> Array:
    """How far each of the (M, 2) points lies outside; 0 for one inside."""
    gaps = nearest_on_segments(corners, np.roll(corners, 1, axis=0), points[:, None])[1]
    return np.where(encloses(corners, points), 0.0, gaps.min(axis=1))
