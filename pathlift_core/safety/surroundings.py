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
    def _metres(self) -> Array:
        if not self._marked.any():
            return np.full(self._marked.shape, _FAR)
        unmarked = (~self._marked).view(np.uint8)
        in_cells = cv2.distanceTransform(unmarked, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.minimum(self._cell * in_cells, _FAR)

    @cached_property
    def places(self) -> Array:
        """(N, 2) centres of the marked cells."""
        return self._corner + self._cell * np.argwhere(self._marked)

    @classmethod
    def from_points(cls, points: Array, centre: Array) -> "DistanceField":
        corner = _FINE_CELL * (np.rint(centre / _FINE_CELL) - _FINE_HALF)
        marked = np.zeros((2 * _FINE_HALF,) * 2, bool)
        cells = np.rint((points - corner) / _FINE_CELL)
        cells = cells[((cells >= 0) & (cells < len(marked))).all(axis=1)].astype(np.intp)
        marked[cells[:, 0], cells[:, 1]] = True
        marked[[0, -1]] = marked[:, [0, -1]] = True  # Nothing beyond the grid passes a check.
        return cls(marked, corner, _FINE_CELL)

    def at(self, points: Array) -> Array:
        """For (..., 2) points, in metres."""
        cells = np.moveaxis((points - self._corner) / self._cell, -1, 0)
        return ndimage.map_coordinates(self._metres, cells, order=1, mode="nearest")

    def gaps(self, footprint: Footprint, poses: Array) -> Array:
        """From the body's outline at (..., 3) poses; negative where they overlap."""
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
