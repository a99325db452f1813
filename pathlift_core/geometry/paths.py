"""Polylines on the floor, and the canonical form of a prior (§3.1).

A *path* starts at the robot, and leaves that first point out. A *polyline* holds all its points.
"""

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points

HORIZON = 24  # waypoints in a canonical prior


def from_origin(path: Array) -> Array:
    """The polyline of a body-frame path (..., N, 2)."""
    return np.concatenate([np.zeros((*path.shape[:-2], 1, 2)), path], axis=-2)


def arc_lengths(polyline: Array) -> Array:
    """Distance along the polyline to each of its points."""
    return kernels.arc_lengths(polyline)


def points_at(polyline: Array, distances: float | Array) -> Array:
    """The points at these distances along the polyline, held at its ends."""
    return to_points(np.interp(distances, arc_lengths(polyline), to_complex(polyline)))


def part_of(polyline: Array, start: float, end: float) -> Array:
    """The stretch between two distances along the polyline, with its points kept."""
    along = arc_lengths(polyline)
    end = min(end, along[-1])
    return points_at(polyline, np.array([start, *along[(along > start) & (along < end)], end]))


def resample(polyline: Array, spacing: float) -> Array:
    """The same polyline, with evenly spread points at most `spacing` apart."""
    return kernels.resample(polyline, spacing)


def nearest_on_segments(starts: Array, ends: Array, point: Array) -> tuple[Array, Array]:
    """For each segment: how far along it (0 to 1) `point` is nearest, and how near."""
    steps = to_complex(ends - starts)
    offsets = to_complex(point - starts)
    fractions = (offsets * steps.conj()).real / np.maximum(np.abs(steps) ** 2, 1e-12)
    fractions = fractions.clip(0, 1)
    return fractions, np.abs(offsets - fractions * steps)


def progress_along(polyline: Array, point: Array) -> float:
    """Distance along the polyline to where it passes nearest to `point`."""
    fractions, gaps = nearest_on_segments(polyline[:-1], polyline[1:], point)
    along = arc_lengths(polyline)
    nearest = gaps.argmin()
    return float(along[nearest] + fractions[nearest] * (along[nearest + 1] - along[nearest]))


def has_direction(prior: Array) -> bool:
    """Whether a prior points anywhere: it is finite, and leaves the origin."""
    return bool(np.isfinite(prior).all() and prior.any())


def canonicalise(prior: Array) -> Array:
    """(N, 2) in any unit to (HORIZON, 2): evenly spaced from the origin, ending at distance 1."""
    if not has_direction(prior):
        raise ValueError("the prior has no direction: it is empty, all zero or not finite")
    polyline = from_origin(prior / np.abs(prior).max())
    reach = lengths(polyline)
    if reach[-1] < reach.max() / 2:  # It doubles back: scaling by its end would blow it up.
        polyline = polyline[: reach.argmax() + 1]
    along = arc_lengths(polyline)
    waypoints = np.interp(along[-1] * progress_fractions(), along, to_complex(polyline))
    return to_points(waypoints / abs(waypoints[-1]))


def progress_fractions() -> Array:
    """The share of a canonical prior's length at each waypoint."""
    return np.arange(1, HORIZON + 1) / HORIZON


def tangents(path: Array) -> Array:
    """Unit directions of the steps into each waypoint of (..., N, 2)."""
    steps = path - from_origin(path)[..., :-1, :]
    return steps / np.maximum(lengths(steps)[..., None], 1e-12)


def normals(path: Array) -> Array:
    """Unit normals at each waypoint, pointing left."""
    return tangents(path)[..., ::-1] * (-1, 1)
