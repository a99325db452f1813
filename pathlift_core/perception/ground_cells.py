"""The lowest flat surface in each cell of a polar grid around the camera. Body frame."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.perception.constants import Memory, Tracing

SECTORS = round(math.tau / Tracing.SECTOR)
RINGS = round(Memory.RANGE / Tracing.RING) + 1
_BEARINGS = Tracing.SECTOR * (np.arange(SECTORS) + 0.5) - math.pi
DIRECTIONS = np.array([np.cos(_BEARINGS), np.sin(_BEARINGS)])  # of the sectors' middles


def sectors_of(offsets: Array) -> Array:
    """For (N, 2) finite offsets from the camera."""
    bearings = np.arctan2(offsets[:, 1], offsets[:, 0]) + math.pi
    return (bearings / Tracing.SECTOR).astype(np.intp) % SECTORS


def fit_slopes(points: Array, start: Sequence[float], inertia: float) -> tuple[float, float]:
    """Along x and y, of the floor through the origin that (3, N) points lie on, in metres.

    `inertia`, in m², holds them at `start`. Mats and low boxes drop out as the tolerance halves.
    """
    tolerances = tuple(Tracing.FLAT * share for share in (4, 2, 1, 0.5))
    slopes = kernels.fit_slopes(points.T, complex(*start), inertia, tolerances)
    return slopes.real, slopes.imag


@dataclass(eq=False)
class GroundCells:
    """In order of sector, and then of range. Lengths are in metres."""

    sectors: Array
    rings: Array
    ranges: Array
    heights: Array

    @classmethod
    def of(cls, points: Array, eye: Array) -> "GroundCells":
        """From (N, 3) readings. A cell in which something stands is left out."""
        ceiling = eye[2] + Tracing.HIGHEST
        origin = complex(eye[0], eye[1])
        flat, *means = kernels.ground_cells(points, origin, ceiling, SECTORS, RINGS, Tracing)
        return cls(*divmod(flat, RINGS), *means)

    @cached_property
    def offsets(self) -> Array:
        """(2, N) from the camera."""
        return self.ranges * DIRECTIONS.take(self.sectors, axis=1)

    def levelled(self, tilt: Array) -> "GroundCells":
        """Without these slopes along x and y."""
        cells = copy(self)  # with what was worked out from the places, which stay
        cells.heights = self.heights - tilt @ self.offsets
        return cells

    def wheel_plane(self, eye: Array, max_tilt: float) -> Array | None:
        """The slopes of the nearest floor, if that is the floor on which the wheels stand.

        A ramp ahead and the floor below a step both miss the wheels, however they are tilted.
        """
        is_low = np.abs(self.heights) < Tracing.AT_THE_WHEELS + max_tilt * self.ranges
        if np.count_nonzero(is_low) < Tracing.FEWEST_CELLS:
            return None
        nearest = np.partition(self.ranges[is_low], 3)[3]
        for strip in (4 * Tracing.BASELINE, 2 * Tracing.BASELINE):
            slopes = self._plane_through_wheels(is_low & (self.ranges < nearest + strip), eye)
            if slopes is not None:
                return np.minimum(np.maximum(slopes, -max_tilt), max_tilt)
        return None

    def _plane_through_wheels(self, is_low: Array, eye: Array) -> Array | None:
        points = np.concatenate([self.offsets + eye[:2, None], self.heights[None]])
        # A plane through both sides of a step would be tilted, so short stretches are fitted.
        is_paired = is_low & (self._following >= 0)
        stretches = (points.take(self._following, axis=1) - points).compress(is_paired, axis=1)
        own_slopes = fit_slopes(stretches, (0.0, 0.0), inertia=0.02)
        misses = np.abs(points[2] - own_slopes @ points[:2])
        is_own = is_low & (misses < Tracing.AT_THE_WHEELS)
        is_wide = is_own & is_paired & is_own[self._following]  # The foot of a wall is not.
        if np.count_nonzero(is_wide) < max(Tracing.FEWEST_CELLS, np.count_nonzero(is_low) / 4):
            return None
        slopes = np.array(fit_slopes(points.compress(is_own, axis=1), own_slopes, inertia=0.5))
        is_bent = np.abs(slopes - own_slopes).max() > Tracing.STEADY
        return None if is_bent else slopes

    @cached_property
    def _following(self) -> Array:
        """The index of the first cell that is a baseline farther out in the sector, or -1."""
        keys = self.sectors * 2 * Memory.RANGE + self.ranges
        following = np.searchsorted(keys, keys + Tracing.BASELINE)
        is_there = (following < len(keys)) & (
            self.sectors.take(following, mode="clip") == self.sectors
        )
        return np.where(is_there, following, -1)

    def slopes_ahead(self) -> tuple[Array, Array]:
        """Over two stretches in a row from each cell outward; NaN where its sector ends first.

        A ramp shows in both, and a step in only one.
        """
        following = self._following
        runs = np.where(following >= 0, self.ranges[following] - self.ranges, np.nan)
        first = (self.heights[following] - self.heights) / runs
        return first, first[following] + 0 * runs
