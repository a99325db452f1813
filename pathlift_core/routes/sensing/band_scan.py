"""Depth as planar scans in a few bands of height. Places on the floor are complex, x + iy."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose

BAND_EDGES = np.array([0.1, 0.32, 0.7, 1.2, 1.9])  # m above the floor
BANDS = len(BAND_EDGES) - 1
PAINT = BANDS  # the band of edges in a surface's colour, which no depth reading shows
MAX_RANGE = 7.0  # m
_BINS = 360
_BEARINGS = np.exp(1j * math.tau * ((np.arange(_BINS) + 0.5) / _BINS - 0.5))
_FLOOR_SLACK = 0.012  # m of height for each metre of range
_LONGEST_SEGMENT = 1.0  # m between two readings of a wall that is seen at a grazing angle
_STRAIGHT = 0.15  # rad between two segments of such a wall
_SHORT_SEGMENT = 0.05  # m; the direction of a shorter one is mostly noise
_THINNING = 0.1  # m


class SurfacePoints(NamedTuple):
    places: Array
    normals: Array  # of length 1, pointing out of the surface
    bands: Array
    deviations: Array  # along the normal, m

    @classmethod
    def join(cls, parts: "list[SurfacePoints]") -> "SurfacePoints":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def moved(self, pose: Pose) -> "SurfacePoints":
        """From the body frame of `pose` to the frame that it is given in."""
        turn = cmath.rect(1, pose.yaw)
        places = self.places * turn + complex(pose.x, pose.y)
        return self._replace(places=places, normals=self.normals * turn)

    def select(self, chosen: Array | slice) -> "SurfacePoints":
        return SurfacePoints(*(column[chosen] for column in self))

    def thinned(self) -> "SurfacePoints":
        """The surest of each cell and facing, so that a count of points measures surface."""
        order = np.argsort(self.deviations, kind="stable")
        cells = np.rint(self.places[order] / _THINNING)
        facings = np.rint(np.angle(self.normals[order]) / (math.pi / 2)) % 4
        keys = ((cells.real * 4096 + cells.imag) * 4 + facings) * (PAINT + 1) + self.bands[order]
        return self.select(order[np.unique(keys, return_index=True)[1]])


@dataclass(frozen=True, eq=False)
class BandScan:
    """In the body frame. Each band holds the nearest surface in each degree of bearing."""

    points: SurfacePoints
    free: Array  # (BANDS, corners) polygons that were seen to be empty

    def with_points(self, more: SurfacePoints) -> "BandScan":
        return replace(self, points=SurfacePoints.join([self.points, more]))


def scan_of(points: Array, eye: Array) -> tuple[BandScan, Array]:
    """From (3, N) body-frame readings, and the position of the sensor that took them.

    Also its outline: (BANDS, bins) surfaces in order of bearing, with NaN where there is none.
    """
    origin = complex(eye[0], eye[1])
    outline, farthest, *slopes = kernels.sort_readings(
        points.T, origin, eye[2], BAND_EDGES, _BINS, _FLOOR_SLACK, MAX_RANGE
    )
    reach = _reach(farthest, eye[2])
    free = _free_space(np.fmin(np.abs(outline), reach), np.array(slopes), eye[2])
    surface = _surface_points(outline).moved(Pose(origin.real, origin.imag))
    return BandScan(surface.thinned(), free + origin), outline + origin


def _reach(farthest: Array, eye_height: float) -> Array:
    """(BANDS, bins): how far rays have gone that passed through each band, m.

    `farthest` holds the range of those that ended in each, with the floor and the ceiling.
    """
    from_below = np.maximum.accumulate(farthest)[1:-1]
    from_above = np.maximum.accumulate(farthest[::-1])[::-1][1:-1]
    from_below[BAND_EDGES[:-1] > eye_height] = 0
    from_above[BAND_EDGES[1:] < eye_height] = 0
    return np.maximum(from_below, from_above)


def _free_space(ranges: Array, slopes: Array, eye_height: float) -> Array:
    """A band is known to be empty only from where the view spans its whole height."""
    above = (BAND_EDGES[1:] - eye_height) / slopes.max(initial=1e-3)
    below = (BAND_EDGES[:-1] - eye_height) / slopes.min(initial=-1e-3)
    near = np.clip(np.maximum(above, below), 0.3, MAX_RANGE)[:, None]
    far = np.minimum(ranges, np.minimum(np.roll(ranges, 1, axis=1), np.roll(ranges, -1, axis=1)))
    far = np.maximum(far - 0.05 - 0.005 * far**2, near)
    in_view = np.flatnonzero((far > near).any(axis=0))
    seen = slice(in_view.min(initial=_BINS), in_view.max(initial=0) + 1)
    return np.hstack([(far * _BEARINGS)[:, seen], (near * _BEARINGS[seen])[:, ::-1]])


def _surface_points(outline: Array) -> SurfacePoints:
    """Normals come from the neighbours on the same surface. A pole's faces the sensor."""
    ranges = np.abs(outline)
    segments = np.roll(outline, -1, axis=1) - outline
    lengths = np.abs(segments)
    is_straight = np.abs(np.angle(segments * np.roll(segments, 1, axis=1).conj())) < _STRAIGHT
    is_straight |= np.roll(is_straight, -1, axis=1)
    is_joined = (lengths < 0.05 + 0.045 * ranges) | (is_straight & (lengths < _LONGEST_SEGMENT))
    joined = np.where(is_joined, segments, 0)
    short = np.where(lengths < _SHORT_SEGMENT, segments, 0)
    tangents = joined + np.roll(joined, 1, axis=1)
    further = sum(np.roll(short, shift, axis=1) for shift in (-2, -1, 2, 3))
    tangents += np.where(np.abs(tangents) < 2 * _SHORT_SEGMENT, further, 0) * (tangents != 0)

    is_hidden = (np.roll(ranges, 1, axis=1) < ranges) | (np.roll(ranges, -1, axis=1) < ranges)
    is_kept = np.isfinite(ranges) & ((tangents != 0) | ~is_hidden)
    normals = np.where(tangents != 0, 1j * tangents, -outline)[is_kept]
    deviations = 0.02 + 0.0015 * ranges[is_kept] ** 2
    bands = np.nonzero(is_kept)[0]
    return SurfacePoints(outline[is_kept], normals / np.abs(normals), bands, deviations)
