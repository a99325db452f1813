"""The ground in view, traced outward from the wheels. Body frame.

Each sector is followed ring by ring. A cell is ground if it continues the ground before it, within
a step and the robot's greatest slope. Past a wall or an edge, the last line is only extended, so
that what lies above it is an obstacle and what lies below it is a drop.
"""

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.perception.constants import Memory, Readings, Tracing
from pathlift_core.perception.ground import Ground
from pathlift_core.perception.ground_cells import RINGS, SECTORS, GroundCells

_RING_RANGES = Tracing.RING * (np.arange(RINGS) + 0.5)


class GroundTracer:
    def __init__(
        self, cells: GroundCells, horizontal: Array, limit: float, step: float, is_known: Array
    ) -> None:
        """`horizontal` is a slope for each sector, and `limit` the greatest slope from it."""
        self._cells = cells
        self._step = max(step, Tracing.THICKNESS / 2)  # A ramp's foot looks like such a step.
        first, second = cells.slopes_ahead()
        bends = np.abs(first - second) * Tracing.BASELINE / 2 / cells.ranges
        bends = bends[bends == bends]
        self._roughness = 0.0
        if len(bends) >= Tracing.FEWEST_CELLS:  # The median; np.median is several times as slow.
            self._roughness = float(np.partition(bends, len(bends) // 2)[len(bends) // 2])
        slopes = (first + second) / 2
        self._noise = Readings.NOISY * self._roughness * cells.ranges  # m
        slopes[np.abs(slopes) < Tracing.LEVEL + self._noise / (3 * Tracing.BASELINE)] = 0
        slopes[~(np.abs(first - second) < Tracing.STEADY)] = np.nan
        is_sloped = np.abs(slopes) > 0
        may_be_a_ramp = np.count_nonzero(is_sloped) >= Tracing.FEWEST_CELLS
        slopes[~self._is_shared(slopes) if may_be_a_ramp else is_sloped] = np.nan
        self._slopes = slopes  # NaN where the surface has no steady one
        self._stretches = first, second
        self._horizontal = horizontal
        self._limit = limit
        self._is_known = is_known & (np.abs(cells.heights) < limit * cells.ranges)

    def ground(self, eye: Array, is_anchored: bool) -> Ground:
        cells = self._cells
        offsets = np.abs(cells.heights)
        is_near_the_plane = offsets < self._step + Tracing.FLAT
        roughness = self._roughness
        departs = (offsets > Tracing.FLAT + self._noise) & (is_near_the_plane | self._is_known)
        departs |= np.abs(self._slopes) > 2 * Tracing.LEVEL
        if np.count_nonzero(departs) < Tracing.FEWEST_CELLS and is_anchored:
            return Ground(eye, is_anchored, roughness)

        lines, is_ground = self._trace()
        starts = np.full(SECTORS, np.inf)
        np.minimum.at(starts, cells.sectors[is_ground], cells.ranges[is_ground])
        origins, slopes = lines[:, cells.sectors, cells.rings]
        if not (np.abs(origins + slopes * cells.ranges) > Tracing.FLAT + self._noise).any():
            return Ground(eye, is_anchored, roughness, starts=starts)
        ramp_cells = int((is_ground & (np.abs(self._slopes) > 2 * Tracing.LEVEL)).sum())
        return Ground(eye, is_anchored, roughness, lines, starts, ramp_cells > Tracing.FEWEST_CELLS)

    def _is_shared(self, slopes: Array) -> Array:
        """A ramp is wide. Along the side of a mat or a shoe, one sector alone seems to climb."""
        cells = self._cells
        signs = np.zeros((RINGS, SECTORS), np.float32)
        signs[cells.rings, cells.sectors] = np.subtract(slopes > 0, slopes < 0, dtype=np.float32)
        votes = cv2.boxFilter(signs, -1, Tracing.RAMP_WINDOW, normalize=False)
        votes = votes[cells.rings, cells.sectors] * np.sign(slopes)
        return np.asarray((slopes == 0) | (votes >= Tracing.FEWEST_CELLS))

    def _as_grid(self, values: Array) -> Array:
        """(rings, sectors), with NaN where there is no cell."""
        grid = np.full((RINGS, SECTORS), np.nan)
        grid[self._cells.rings, self._cells.sectors] = values
        return grid

    def _trace(self) -> tuple[Array, Array]:
        """The lines of a Ground, and which cells are ground."""
        cells = self._cells
        step = self._step
        ranges = self._as_grid(cells.ranges)
        grades = np.array(self._stretches) - self._horizontal[cells.sectors]
        is_steep = (grades > self._limit).all(axis=0) | (grades < -self._limit).all(axis=0)
        heights = self._as_grid(np.where(is_steep, np.nan, cells.heights))
        slopes = self._as_grid(self._slopes)
        is_known = self._as_grid(self._is_known) == 1
        # Neighbouring sectors at the same height share a label.
        across = Tracing.FLAT / 2 + Readings.HEIGHT_SLACK * _RING_RANGES[:, None]
        labels = (~(np.abs(np.diff(heights, prepend=np.nan)) < across)).cumsum(axis=1)

        origin = np.zeros(SECTORS)
        slope = np.zeros(SECTORS)
        last_range = np.zeros(SECTORS)
        is_unbroken = np.ones(SECTORS, bool)  # The last cell was ground.
        is_open = np.ones(SECTORS, bool)  # No drop has ended the sector.
        lines = np.zeros((2, RINGS, SECTORS), np.float32)
        is_ground = np.zeros((RINGS, SECTORS), bool)
        for ring in range(int(cells.rings.min(initial=RINGS)), RINGS):
            here = ranges[ring]
            is_steady = slopes[ring] == slopes[ring]
            own_slope = np.where(is_steady, slopes[ring], slope)
            # How far this cell's line lies above the last one, at each end of the gap between them.
            far = heights[ring] - origin - slope * here
            near = far - (own_slope - slope) * (here - last_range)
            continues = (np.abs(far) < step) & (near > -step)
            continues |= is_steady & is_unbroken & ((near * far < 0) | (np.abs(near) < step / 2))
            is_first = last_range == 0
            continues |= is_first & is_known[ring] & (far == far)
            continues &= is_open

            # Behind something, or at the edge of the view, the sectors beside it must tell.
            is_hidden = is_first | ((far > 0) & (here - last_range > Memory.HIDDEN))
            is_beside = np.bincount(labels[ring], continues)[labels[ring]] > 1
            continues |= is_open & is_hidden & is_beside

            is_open &= continues | is_first | ~(far < 0)
            is_unbroken = continues | (is_unbroken & np.isnan(here))
            # A cell that is merely near the line does not move it, or it would climb a heap.
            leads = continues & (is_steady | (np.abs(far) > step))
            np.copyto(slope, own_slope, where=leads)
            np.copyto(origin, heights[ring] - slope * here, where=leads)
            np.copyto(last_range, here, where=continues)
            lines[:, ring] = origin, slope
            is_ground[ring] = continues
        _extend_inward(lines, is_ground)
        lines = _without_lone_sectors(lines)
        return lines.transpose(0, 2, 1).copy(), is_ground[cells.rings, cells.sectors]


def _extend_inward(lines: Array, is_ground: Array) -> None:
    """Too near to be seen, each sector's first line holds until it meets the wheels' plane."""
    firsts = is_ground.argmax(axis=0)
    line = lines[:, firsts, np.arange(SECTORS)]
    heights = line[0] + line[1] * _RING_RANGES[:, None]
    rings = np.arange(RINGS)[:, None]
    is_inward = rings < firsts
    is_inward &= heights * heights[firsts, np.arange(SECTORS)] > 0
    is_inward &= (line[1] != 0) | (rings >= firsts - 2)
    np.copyto(lines, line[:, None], where=is_inward)


def _without_lone_sectors(lines: Array) -> Array:
    """Each takes the middle one of its own line and its neighbours'."""
    three = np.array([np.roll(lines, shift, axis=2) for shift in (-1, 0, 1)])
    heights = three[:, 0] + three[:, 1] * _RING_RANGES[:, None]
    middle = heights.argsort(axis=0)[1]
    return np.take_along_axis(three, middle[None, None], axis=0)[0]
