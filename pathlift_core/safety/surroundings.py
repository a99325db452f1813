"""The memory at one moment, as distances. All in odom."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from pathlift_core.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose, rotate

_FAR = 2.0  # m; any greater distance reads as this
_FINE_CELL = 0.025  # m
_FINE_HALF = 120  # cells


class DistanceField:
    """Distance to the marked cells of a grid, which is indexed [x, y]."""

    def __init__(self, marked: Array, corner: Array, cell: float) -> None:
        self._marked, self._corner, self._cell = marked, corner, cell

    @cached_property
    def _in_cells(self) -> Array:
        if not self._marked.any():
            return np.full((1, 1), _FAR / self._cell)
        unmarked = (~self._marked).view(np.uint8)
        return cv2.distanceTransform(unmarked, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)

    @cached_property
    def places(self) -> Array:
        """(N, 2) centres of the marked cells."""
        return self._corner + self._cell * np.argwhere(self._marked)

    @classmethod
    def from_points(cls, points: Array, centre: Array) -> "DistanceField":
        corner = _FINE_CELL * (np.rint(centre / _FINE_CELL) - _FINE_HALF)
        marked = np.zeros((2 * _FINE_HALF,) * 2, bool)
        x, y = (np.rint((points[:, axis] - corner[axis]) / _FINE_CELL) for axis in (0, 1))
        last = len(marked) - 1
        marked[x.clip(0, last).astype(np.intp), y.clip(0, last).astype(np.intp)] = True
        marked[[0, -1]] = marked[:, [0, -1]] = True  # Nothing beyond the grid passes a check.
        return cls(marked, corner, _FINE_CELL)

    def at(self, points: Array) -> Array:
        """For (..., 2) points, in metres."""
        cells = [(points[..., axis] - self._corner[axis]) / self._cell for axis in (0, 1)]
        found = ndimage.map_coordinates(self._in_cells, cells, float, order=1, mode="nearest")
        return np.minimum(self._cell * found, _FAR)

    def is_near(self, points: Array) -> bool:
        """Whether any of (N, 2) points lies in a marked cell. It needs no distances."""
        cells = np.rint((points - self._corner) / self._cell).astype(np.intp)
        return bool(
            self._marked.take(np.ravel_multi_index(cells.T, self._marked.shape, "clip")).any()
        )

    def gaps(self, footprint: Footprint, poses: Array) -> Array:
        """From the body's outline at (..., 3) poses; negative where they overlap."""
        if not footprint.swing:
            return self.at(poses) - footprint.inner_radius
        centres = poses[..., None, :2] + rotate(footprint.disc_centres, poses[..., 2:])
        return (self.at(centres) - footprint.disc_radii).min(axis=-1)


@dataclass(frozen=True, eq=False)
class Surroundings:
    pose: Pose
    stamp: float  # s
    is_crowded: bool  # Something is too close to the camera to be measured.
    blind_range: float  # m; the camera cannot see the whole height of anything nearer
    obstacles: DistanceField
    unseen: DistanceField
    unseeable: DistanceField  # the part of the unseen that lies within the blind range
    assumed: DistanceField  # the ring around the start, which is taken on trust

    def is_unseen(self, places: Array) -> Array:
        return self.unseen.at(places) < _FINE_CELL

    def in_line_of_sight(self, viewpoints: Array, spot: Array) -> Array:
        """From which (N, 2) viewpoints no remembered obstacle hides a spot."""
        lines = spot + (viewpoints - spot)[:, None] * np.linspace(0, 1, 32)[:, None]
        return self.obstacles.at(lines).min(axis=1) > _FINE_CELL
