"""One sweep of a planar LiDAR, with all that is needed to place its beams around the robot."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from pathlift_core.common.arrays import Array, as_floats, check_kind
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose

MAX_BEAMS = 20_000
LONGEST_SWEEP = 1.0  # s
_FAR_AWAY = 1000.0  # m, where a beam that meets nothing is taken to end
_ONE_SURFACE = 0.1  # share of the range by which two neighbouring beams on a surface may differ


@dataclass(frozen=True, eq=False)
class PlanarScan:
    """Ranges in metres, as in a LaserScan: +Inf meets nothing, and NaN is a bad reading.

    Angles are in radians about the scanner's own z, from its x. So one that hangs upside down has a
    mount with a roll of pi, and one that faces back a yaw of pi. `stamp` is the first beam's, and
    each further beam leaves `time_increment` seconds later.
    """

    ranges: Array
    angle_min: float
    angle_increment: float
    mount: Mount
    stamp: float = 0.0
    range_max: float = math.inf
    range_min: float = 0.0
    time_increment: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "ranges", as_floats(self.ranges, "ranges", ("N",)))
        check_kind(self.mount, "mount", Mount)
        for name in ("angle_min", "angle_increment", "stamp", "range_min", "time_increment"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise ValueError(f"{name} must be a finite number, not {value!r}")
        if not isinstance(self.range_max, Real) or not self.range_max > self.range_min:
            raise ValueError(f"range_max must be more than range_min, not {self.range_max!r}")
        if not 2 <= len(self.ranges) <= MAX_BEAMS:
            raise ValueError(f"a scan has 2 to {MAX_BEAMS} ranges, not {len(self.ranges)}")
        if not 0 < abs(self.angle_increment) * (len(self.ranges) - 1) < 1.1 * math.tau:
            raise ValueError(
                f"{len(self.ranges)} beams that are {self.angle_increment:g} apart do not make up"
                " to one turn: angle_increment must be in radians"
            )
        if abs(self.time_increment) * (len(self.ranges) - 1) > LONGEST_SWEEP:
            raise ValueError(
                f"a sweep may take {LONGEST_SWEEP:g} s, so its beams cannot be"
                f" {self.time_increment:g} s apart: check time_increment"
            )

    @property
    def angles(self) -> Array:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    @property
    def reach(self) -> float:
        """How far a beam that meets nothing is known to be clear, m."""
        return min(self.range_max, _FAR_AWAY / 2)

    @property
    def meets_nothing(self) -> Array:
        """For each beam."""
        return self.ranges >= self.reach

    def readings(self) -> Array:
        """The ranges, with NaN for each that met nothing or cannot be used."""
        is_return = (self.ranges > max(self.range_min, 0)) & ~self.meets_nothing
        return np.where(is_return, self.ranges, np.nan)

    def directions(self) -> Array:
        """(N, 3) unit vectors along the beams, in body axes."""
        in_plane = np.column_stack([np.cos(self.angles), np.sin(self.angles)])
        return in_plane @ self.mount.scanner_matrix[:3, :2].T

    def points(self) -> Array:
        """(N, 3) body-frame points, one for each beam; NaN where it has no reading."""
        return self.mount.position + self.directions() * self.readings()[:, None]

    def ends(self) -> Array:
        """As `points`, for keeping clear of them: a beam that meets nothing ends far away.

        One that reads -Inf, as something is too near to measure, ends at `range_min`.
        """
        is_too_near = (self.ranges == -np.inf) | (self.ranges == self.range_min)
        is_too_near &= self.range_min > 0
        cases = [self.meets_nothing, is_too_near]
        ranges = np.select(cases, [_FAR_AWAY, self.range_min], self.readings())
        return self.mount.position + self.directions() * ranges[:, None]

    def at_its_end(self, pose_at: Callable[[float], Pose]) -> "PlanarScan":
        """Steadied by odometry, to the time of its last beam."""
        sweep = self.time_increment * (len(self.ranges) - 1)
        if not sweep:
            return self
        first, last = sorted((self.stamp, self.stamp + sweep))
        start = pose_at(first)
        moved = pose_at(last).relative_to(start)
        chord = moved.relative_to(Pose(yaw=moved.yaw / 2))  # as the body saw it half way
        return self.steadied(Pose(*np.divide((chord.x, chord.y, moved.yaw), abs(sweep))), last)

    def steadied(self, velocity: Pose, stamp: float) -> "PlanarScan":
        """As if all its beams had left at `stamp`. `velocity` is the body's, for each second."""
        delays = self.stamp - stamp + self.time_increment * np.arange(len(self.ranges))
        points = self.ends()
        beams = np.flatnonzero(np.isfinite(points[:, 0]))
        at_once = replace(self, stamp=stamp, time_increment=0.0)
        if not (len(beams) > 1 and delays.any() and any(velocity)):
            return at_once
        turns = np.exp(0.5j * velocity.yaw * delays)
        places = (points[:, 0] + 1j * points[:, 1]) * turns**2
        places += complex(velocity.x, velocity.y) * delays * turns
        offsets = np.column_stack([places.real, places.imag, points[:, 2]]) - self.mount.position
        x, y = (offsets[beams] @ self.mount.scanner_matrix[:3, :2]).T
        shifts = np.angle((x + 1j * y) * np.exp(-1j * self.angles[beams])) / self.angle_increment
        is_too_near = np.isnan(self.readings()) & ~self.meets_nothing
        ranges = np.where(is_too_near[beams], -np.inf, np.hypot(x, y))
        ranges[self.meets_nothing[beams]] = np.inf
        return replace(at_once, ranges=self._resampled(beams + shifts, ranges))

    def _resampled(self, positions: Array, ranges: Array) -> Array:
        """The ranges of whole beams, from those at fractional ones. No edge is smeared."""
        order = np.argsort(positions)
        positions, ranges = positions[order], ranges[order]
        beams = np.arange(len(self.ranges))
        after = np.searchsorted(positions, beams).clip(1, len(positions) - 1)
        nearest = after - (beams - positions[after - 1] < positions[after] - beams)
        with np.errstate(invalid="ignore"):  # Inf - Inf
            step = np.abs(ranges[after] - ranges[after - 1])
        is_smooth = step < _ONE_SURFACE * ranges[nearest]
        resampled = np.where(is_smooth, np.interp(beams, positions, ranges), ranges[nearest])
        return np.where(np.abs(positions[nearest] - beams) < 0.75, resampled, np.nan)
