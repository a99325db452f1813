"""The ground in view, traced outward from the wheels. Body frame.

Each sector is followed ring by ring. A cell is ground if it continues the ground before it, within
a step and the robot's greatest slope. Past a wall or an edge, the last line is only extended, so
that what lies above it is an obstacle and what lies below it is a drop.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.mount import Mount, rotation_about
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.constants import Tracing
from pathlift_core.safety.ground_cells import BEARINGS, RINGS, SECTORS, GroundCells, sectors_of

_DIRECTIONS = np.array([np.cos(BEARINGS), np.sin(BEARINGS)])
_RING_RANGES = Tracing.RING * (np.arange(RINGS) + 0.5)


@dataclass(frozen=True, eq=False)
class Ground:
    """With no `lines`, it is the plane of the wheels."""

    eye: Array  # the camera's position
    is_anchored: bool = False  # The nearest floor in view is the one under the wheels.
    roughness: float = 0.0  # of the floor's readings: m of height for each metre of range
    lines: Array | None = None  # (2, sectors, rings): the height at the camera, and the slope
    starts: Array = field(default_factory=lambda: np.zeros(SECTORS))  # m to its nearest cell
    has_ramp: bool = False

    @property
    def is_level(self) -> bool:
        return self.lines is None

    def height_at(self, places: Array) -> Array:
        """For (N, 2) places, which may be NaN."""
        return self.line_at(places)[1]

    def line_at(self, places: Array) -> tuple[Array, Array]:
        """The height at the camera of the line that each place lies on, and that at the place."""
        if self.lines is None:
            return np.zeros(len(places), np.float32), np.zeros(len(places), np.float32)
        offsets = np.nan_to_num(places - self.eye[:2])
        ranges = lengths(offsets)
        rings = np.minimum(ranges / Tracing.RING, RINGS - 1).astype(np.intp)
        origins, slopes = self.lines.reshape(2, -1).take(sectors_of(offsets) * RINGS + rings, 1)
        return origins, origins + slopes * ranges

    def is_sure_at(self, places: Array) -> Array:
        """The nearest floor may lie below an edge that is just out of view. The rest cannot."""
        if self.is_anchored:
            return np.ones(len(places), bool)
        offsets = places - self.eye[:2]
        return lengths(offsets) > self.starts[sectors_of(offsets)] + Tracing.EDGE_OF_VIEW


class GroundEstimator:
    def __init__(self, robot: Robot, max_tilt: float) -> None:
        self._robot = robot
        self._max_tilt = max_tilt  # rad
        self._usual_tilt: Array | None = None  # slopes along x and y: the mount's own error

    def estimate(
        self, frame: DepthFrame, points: Array, was_driveable: Callable[[Array], Array] | None
    ) -> tuple[Mount, Ground]:
        """The mount without the body's wobble, and the ground as that mount sees it.

        `points` are (N, 3) readings by the frame's own mount. `was_driveable` says which of some
        places earlier frames have found a way to.
        """
        mount = frame.mount
        eye = mount.position
        cells = GroundCells.of(points, eye)
        tilt = cells.wheel_plane(eye, self._max_tilt)
        is_anchored = tilt is not None
        if tilt is None:
            tilt = np.zeros(2) if self._usual_tilt is None else self._usual_tilt
        else:
            usual = tilt if self._usual_tilt is None else self._usual_tilt
            self._usual_tilt = usual + Tracing.TILT_GAIN * (tilt - usual)
        cells = cells.levelled(tilt)
        correction = rotation_about(1, tilt[0]) @ rotation_about(0, -tilt[1])
        mount = Mount.from_optical_pose(correction @ mount.rotation, (mount.x, mount.y, mount.z))

        # The slopes of a true horizontal, in that frame. With no attitude, the wheels stand level.
        horizontal = np.zeros(2)
        limit = math.tan(self._robot.max_slope) + Tracing.SLOPE_NOISE
        if frame.attitude is not None:
            horizontal = np.tan([frame.attitude[1], -frame.attitude[0]]) - tilt
        elif not is_anchored:
            limit += self._max_tilt
        is_known = np.zeros(len(cells.ranges), bool)
        if was_driveable is not None:
            is_known = was_driveable(cells.offsets.T + eye[:2])
        tracer = _Tracer(cells, horizontal @ _DIRECTIONS, limit, self._robot.step_height, is_known)
        return mount, tracer.ground(eye, is_anchored)


class _Tracer:
    def __init__(
        self, cells: GroundCells, horizontal: Array, limit: float, step: float, is_known: Array
    ) -> None:
        """`horizontal` is a slope for each sector, and `limit` the greatest slope from it."""
        self._cells = cells
        self._step = max(step, Tracing.LEAST_STEP)
        first, second = cells.slopes_ahead()
        bends = np.abs(first - second) * Tracing.BASELINE / 2 / cells.ranges
        bends = bends[bends == bends]
        self._roughness = float(np.median(bends)) if len(bends) >= Tracing.FEWEST_CELLS else 0.0
        slopes = (first + second) / 2
        slopes[np.abs(slopes) < Tracing.LEVEL] = 0
        slopes[~(np.abs(first - second) < Tracing.STEADY)] = np.nan
        slopes[~self._is_shared(slopes)] = np.nan
        self._slopes = slopes  # NaN where the surface has no steady one
        grades = np.array([first, second]) - horizontal[cells.sectors]
        self._is_steep = (grades > limit).all(axis=0) | (grades < -limit).all(axis=0)
        self._is_known = is_known & (np.abs(cells.heights) < limit * cells.ranges)

    def ground(self, eye: Array, is_anchored: bool) -> Ground:
        cells = self._cells
        offsets = np.abs(cells.heights)
        is_near_the_plane = offsets < self._step + Tracing.FLAT
        roughness = self._roughness
        departs = (offsets > Tracing.FLAT) & (is_near_the_plane | self._is_known)
        departs |= np.abs(self._slopes) > 2 * Tracing.LEVEL
        if np.count_nonzero(departs) < Tracing.FEWEST_CELLS and is_anchored:
            return Ground(eye, is_anchored, roughness)

        lines, is_ground = self._trace()
        starts = np.full(SECTORS, np.inf)
        np.minimum.at(starts, cells.sectors[is_ground], cells.ranges[is_ground])
        origins, slopes = lines[:, cells.sectors, cells.rings]
        if not (np.abs(origins + slopes * cells.ranges) > Tracing.FLAT).any():
            return Ground(eye, is_anchored, roughness, starts=starts)
        ramp_cells = np.count_nonzero(is_ground & (np.abs(self._slopes) > 2 * Tracing.LEVEL))
        return Ground(eye, is_anchored, roughness, lines, starts, ramp_cells > Tracing.FEWEST_CELLS)

    def _is_shared(self, slopes: Array) -> Array:
        """A ramp is wide. Along the side of a mat or a shoe, one sector alone seems to climb."""
        cells = self._cells
        signs = np.zeros((RINGS, SECTORS), np.float32)
        signs[cells.rings, cells.sectors] = np.nan_to_num(np.sign(slopes))
        votes = cv2.boxFilter(signs, -1, Tracing.RAMP_WINDOW, normalize=False)
        votes = votes[cells.rings, cells.sectors] * np.sign(slopes)
        return np.asarray((slopes == 0) | (votes >= Tracing.RAMP_CELLS))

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
        heights = self._as_grid(np.where(self._is_steep, np.nan, cells.heights))
        slopes = self._as_grid(self._slopes)
        is_known = self._as_grid(self._is_known) == 1
        # Neighbouring sectors at the same height share a label.
        across = Tracing.SIDEWAYS[0] + Tracing.SIDEWAYS[1] * _RING_RANGES[:, None]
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
            continues |= is_first & is_known[ring] & is_steady & (far == far)
            continues &= is_open

            # Behind something, or at the edge of the view, the sectors beside it must tell.
            is_hidden = is_first | ((far > 0) & (here - last_range > Tracing.HIDDEN))
            is_beside = np.bincount(labels[ring], continues)[labels[ring]] > 1
            continues |= is_open & is_hidden & is_beside

            is_open &= continues | ~(far < 0)
            is_unbroken = continues | (is_unbroken & np.isnan(here))
            # A cell that is merely near the line does not move it, or it would climb a heap.
            leads = continues & (is_steady | (np.abs(far) > step))
            np.copyto(slope, own_slope, where=leads)
            np.copyto(origin, heights[ring] - slope * here, where=leads)
            np.copyto(last_range, here, where=continues)
            lines[:, ring] = origin, slope
            is_ground[ring] = continues
        _extend_inward(lines, is_ground)
        return lines.transpose(0, 2, 1).copy(), is_ground[cells.rings, cells.sectors]


def _extend_inward(lines: Array, is_ground: Array) -> None:
    """Too near to be seen, each sector's first line holds until it meets the wheels' plane."""
    firsts = is_ground.argmax(axis=0)
    line = lines[:, firsts, np.arange(SECTORS)]
    heights = line[0] + line[1] * _RING_RANGES[:, None]
    is_inward = np.arange(RINGS)[:, None] < firsts
    is_inward &= heights * heights[firsts, np.arange(SECTORS)] > 0
    is_inward &= line[1] != 0
    np.copyto(lines, line[:, None], where=is_inward)
