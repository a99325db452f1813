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


def area_of(corners: Array) -> float:
    places = to_complex(corners - corners[0])
    return abs(float((places.conj() * np.roll(places, 1)).imag.sum())) / 2


def crosses_itself(corners: Array) -> bool:
    """Sides that only touch, to within a millimetre, do not cross."""
    starts = to_complex(corners)
    sides = np.roll(starts, -1) - starts
    lefts = ((starts - starts[:, None]) * np.exp(-1j * np.angle(sides))[:, None]).imag
    signs = np.sign(lefts) * (np.abs(lefts) > 1e-3)
    straddles = signs * np.roll(signs, -1, axis=1) < 0  # [i, j]: side j, the line of side i
    return bool((straddles & straddles.T).any())
