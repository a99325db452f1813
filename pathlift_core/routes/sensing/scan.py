"""What range sensors show at one moment: surfaces, and the space before them, in a few bands.

Places on the floor are complex numbers, x + iy.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose

# The bands under PLANE are a depth camera's, by height. kernels/scan.hpp has these two as well.
PLANE = 4  # a planar LiDAR's band
PAINT = 5  # edges in a surface's colour, which no range reading shows
BINS = 360  # of bearing, anticlockwise from straight behind
SPACING = 0.1  # m between the points that are kept of a surface
_SAME_BEARING = 0.012  # rad


class SurfacePoints(NamedTuple):
    places: Array
    normals: Array  # of length 1, pointing out of the surface
    bands: Array
    deviations: Array  # along the normal, m
    is_loose: Array  # It lies on something that stands free, and is no wider than a person.

    @classmethod
    def join(cls, parts: "Sequence[SurfacePoints]") -> "SurfacePoints":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def moved(self, pose: Pose) -> "SurfacePoints":
        """From the body frame of `pose` to the frame that it is given in."""
        turn = cmath.rect(1, pose.yaw)
        places = self.places * turn + complex(pose.x, pose.y)
        return self._replace(places=places, normals=self.normals * turn)

    @property
    def is_low(self) -> Array:
        """Which of them stand in any robot's way."""
        return np.isin(self.bands, (0, 1, PLANE))

    def select(self, chosen: Array | slice) -> "SurfacePoints":
        return SurfacePoints(*(column[chosen] for column in self))

    def thinned(self, spacing: float = SPACING) -> "SurfacePoints":
        """The surest of each cell, facing and band."""
        order = np.argsort(self.deviations, kind="stable")
        cells = np.rint(self.places[order] / spacing)
        facings = np.rint(np.angle(self.normals[order]) / (math.pi / 2)) % 4
        keys = ((cells.real * 65536 + cells.imag) * 4 + facings) * (PAINT + 1) + self.bands[order]
        return self.select(order[np.unique(keys, return_index=True)[1]])


@dataclass(frozen=True, eq=False)
class Scan:
    """In the body frame. In each band, all was seen to be empty from `near` to `far` of its eye."""

    points: SurfacePoints
    eyes: Array  # (PAINT,)
    near: Array  # (PAINT,) m
    far: Array  # (PAINT, BINS) m

    @classmethod
    def of(
        cls, points: SurfacePoints, bands: slice, eye: complex, near: Array | float, reach: Array
    ) -> "Scan":
        """One sensor's. `reach` is how far the rays of its bands went, in each bin."""
        scan = cls(points, np.zeros(PAINT, complex), np.zeros(PAINT), np.zeros((PAINT, BINS), "f4"))
        scan.eyes[bands] = eye
        scan.near[bands] = near
        beside = np.minimum(np.roll(reach, 1, axis=-1), np.roll(reach, -1, axis=-1))
        scan.far[bands] = np.minimum(reach, beside).clip(0)
        return scan

    def beside(self, other: "Scan") -> "Scan":
        """With another kind of sensor's, whose bands are not this one's."""
        points = SurfacePoints.join([self.points, other.points])
        return Scan(points, self.eyes + other.eyes, self.near + other.near, self.far + other.far)

    def without_marks(self, other: "Scan") -> "Scan":
        """Less the paint that a scan from elsewhere has at the same bearing: it is on the lens."""
        theirs = other.points.places[other.points.bands == PAINT] - other.eyes[0]
        is_mark = self.points.bands == PAINT
        ours = self.points.places[is_mark] - self.eyes[0]
        angles = np.abs(np.angle(ours[:, None] * theirs.conj()))
        is_mark[is_mark] = (angles < _SAME_BEARING).any(axis=1)
        return replace(self, points=self.points.select(~is_mark)) if is_mark.any() else self

    @cached_property
    def compiled(self) -> kernels.Scan:
        return kernels.Scan(self.points, self.eyes, self.near, self.far)
