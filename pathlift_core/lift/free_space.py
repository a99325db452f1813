"""What one depth frame shows from above: the clearance field Ω and the observed region V."""

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame

OBSTACLE_HEIGHTS = (0.08, 1.7)  # m; the paper's lifter does not know the robot's own height
CELL = 0.04  # m
CORNER = np.array([-1.2, -3.2])  # m, body frame; the grid is indexed [x, y]
SHAPE = (120, 160)
MAX_CLEARANCE = 1.0  # m
_BLIND_RADIUS = 0.5  # m; no camera sees the floor this near, so it counts as observed
_SECTORS = 90


class FreeSpace:
    def __init__(
        self, frame: DepthFrame, points: Array | None = None, remembered: Array | None = None
    ) -> None:
        """`points` (N, 3) stand in for the frame's own. `remembered` (M, 2) are more obstacles."""
        points = frame.points() if points is None else points
        points = points[points[:, 2] < OBSTACLE_HEIGHTS[1]]
        is_obstacle = points[:, 2] > OBSTACLE_HEIGHTS[0]

        in_view = points[is_obstacle, :2]
        # With no past, a memory holds just this frame.
        self.remembered = in_view if remembered is None else remembered
        cells = _cells(in_view if remembered is None else np.concatenate([in_view, remembered]))
        cells = cells[((cells >= 0) & (cells < SHAPE)).all(axis=1)]
        empty = np.ones(SHAPE, np.uint8)
        empty[cells[:, 0], cells[:, 1]] = 0
        distance = cv2.distanceTransform(empty, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        self.clearance: Array = np.minimum(distance * CELL, MAX_CLEARANCE)

        # Each sector around the camera is free up to its first obstacle or its last reading.
        self._viewpoint = frame.mount.position[:2]
        sectors, ranges = self._polar(points[:, :2])
        self._free_range = np.zeros(_SECTORS)
        np.maximum.at(self._free_range, sectors, ranges)
        np.minimum.at(self._free_range, sectors[is_obstacle], ranges[is_obstacle])

    def clearance_at(self, points: Array) -> Array:
        """Distance from (..., 2) body-frame points to the nearest obstacle seen, m."""
        cells = _cells(points)
        flat = np.ravel_multi_index((cells[..., 0], cells[..., 1]), SHAPE, mode="clip")
        return self.clearance.take(flat)

    def is_observed(self, points: Array) -> Array:
        sectors, ranges = self._polar(points)
        near = points[..., 0] ** 2 + points[..., 1] ** 2 <= _BLIND_RADIUS**2
        return (ranges <= self._free_range[sectors]) | (near & (points[..., 0] >= 0))

    def _polar(self, points: Array) -> tuple[Array, Array]:
        x = points[..., 0] - self._viewpoint[0]
        y = points[..., 1] - self._viewpoint[1]
        turns = np.arctan2(y, x, dtype=np.float32) / (2 * np.pi) + 0.5
        return np.minimum((turns * _SECTORS).astype(np.intp), _SECTORS - 1), np.sqrt(x * x + y * y)


def _cells(points: Array) -> Array:
    return np.floor((points - CORNER) / CELL).astype(np.intp)
