"""The things in one scan that may be people. Places are x + iy, and lengths in metres."""

import cmath
import math
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory, Tracking
from pathlift_core.perception.local_map import flat_cells
from pathlift_core.perception.scan import Scan, at_height


class _Silhouette(NamedTuple):
    """One thing's readings, in the body frame."""

    near_side: complex  # their mean
    height: float  # their mean
    ray: complex  # of length 1, from the eye to the near side
    right: float  # the least offset to the left of that ray
    left: float  # the greatest
    span: float  # in height
    samples: Array  # (N, 3), spread evenly from right to left

    def beside(self) -> list[tuple[float, float, float]]:
        """A point a little past each of its sides."""
        offsets = (self.right - Tracking.RADIUS / 2, self.left + Tracking.RADIUS / 2)
        places = (self.near_side + 1j * self.ray * offset for offset in offsets)
        return [(place.real, place.imag, self.height) for place in places]


class Sighting(NamedTuple):
    """In the tracker's frame."""

    scan: Scan
    pose: Pose  # the robot's
    centre: complex
    radius: float
    samples: Array  # (N, 3)
    is_whole: bool  # The edge of the view does not cut it, which would shift its centre.
    doubt: float  # how far its centre may be off for that: half of the width that is cut off

    @property
    def offset(self) -> complex:
        """From the robot, along that frame's axes."""
        return self.centre - complex(self.pose.x, self.pose.y)

    def nearest_to(self, expected: complex) -> "Sighting":
        """With its centre as near to that as its doubt allows."""
        shift = expected - self.centre
        shift *= self.doubt / abs(shift) if abs(shift) > self.doubt else 1
        return self._replace(centre=self.centre + shift)

    def share_seen_through(self, other: "Sighting") -> float:
        """Of its samples, by the other's scan. That always sees past the other's very edge."""
        points = self.samples.copy()
        points[:, :2] = other.pose.to_body(points[:, :2])
        scan = other.scan
        beyond = scan.depths_beyond(points)
        # In a hall, nothing behind them is in range but the floor behind their feet.
        feet = at_height(points[:, :2], points[:, 2].min() - Memory.SAME_SURFACE)
        beyond = np.where(np.isnan(beyond), scan.depths_beyond(feet), beyond)
        is_empty = beyond > scan.noise_at(lengths(points))
        gaps = lengths(self.samples[:, None, :2] - other.samples[:, :2]).min(axis=1)
        is_empty &= gaps > Tracking.CELL / 2
        return int(np.count_nonzero(is_empty)) / len(points)


def sightings_in(scan: Scan, pose: Pose) -> list[Sighting]:
    """Of the things that stand alone, and are no wider than a person."""
    eye = complex(scan.eye[0], scan.eye[1])
    count = 2 * Tracking.FEWEST_POINTS[1]
    shapes = [_Silhouette(*kernels.silhouette(thing, eye, count)) for thing in _things(scan)]
    shapes = [shape for shape in shapes if scan.is_planar or shape.span > Tracking.RADIUS]
    if not shapes:
        return []
    beside = np.array([shape.beside() for shape in shapes]).reshape(-1, 3)
    goes_on = np.abs(scan.depths_beyond(beside)) < Tracking.RADIUS / 2
    is_in_a_wall = goes_on.reshape(-1, 2).all(axis=1)
    is_whole = np.logical_and(*scan.in_view(beside).reshape(-1, 2).T)
    return [
        _sighting(shapes[i], scan, pose, bool(is_whole[i])) for i in np.flatnonzero(~is_in_a_wall)
    ]


def _things(scan: Scan) -> list[Array]:
    """The (N, 3) readings of each."""
    points = scan.upright_points()
    reach = Tracking.RANGE[not scan.is_planar]
    side = 2 * round(reach / Tracking.CELL) + 1
    cells = flat_cells(points, np.full(2, -reach), Tracking.CELL, side)
    owners, diagonals = kernels.clusters(cells, side, side)
    sizes = Tracking.CELL * diagonals
    if scan.is_planar:
        owners = _with_legs_paired(points, owners, sizes)
    fewest = Tracking.FEWEST_POINTS[not scan.is_planar]
    is_small = (sizes < Tracking.WIDEST) & (np.bincount(owners, minlength=len(sizes)) >= fewest)
    chosen = np.flatnonzero(is_small.take(owners))
    points, owners = points[chosen], owners[chosen]
    return [points.compress(owners == label, axis=0) for label in np.flatnonzero(is_small)]


def _with_legs_paired(points: Array, owners: Array, sizes: Array) -> Array:
    """Two thin things within a stride, each the other's nearest, get one owner."""
    legs = np.flatnonzero(sizes < Tracking.WIDEST / 2)
    if len(legs) < 2:
        return owners
    sums = np.bincount(owners, points[:, 0]) + 1j * np.bincount(owners, points[:, 1])
    centres = (sums / np.bincount(owners))[legs]
    gaps = np.abs(centres[:, None] - centres)
    np.fill_diagonal(gaps, np.inf)
    nearest = gaps.argmin(axis=1)
    is_paired = nearest[nearest] == np.arange(len(legs))
    is_paired &= gaps.min(axis=1) < Tracking.WIDEST - Tracking.RADIUS
    merged = np.arange(len(sizes))
    merged[legs[is_paired]] = np.minimum(legs, legs[nearest])[is_paired]
    return merged[owners]


def _sighting(shape: _Silhouette, scan: Scan, pose: Pose, is_whole: bool) -> Sighting:
    half_width = (shape.left - shape.right) / 2
    cut_off = 0.0 if is_whole else max(0.9 * Tracking.RADIUS - half_width, 0)
    outward = math.copysign(cut_off, shape.ray.imag) * 1j * shape.ray
    centre = shape.near_side + 0.7 * Tracking.RADIUS * shape.ray + outward
    centre = complex(pose.x, pose.y) + centre * cmath.rect(1, pose.yaw)
    samples = shape.samples
    samples[:, :2] = pose.to_world(samples[:, :2])
    radius = max(half_width, Tracking.RADIUS)
    return Sighting(scan, pose, centre, radius, samples, is_whole, cut_off)
