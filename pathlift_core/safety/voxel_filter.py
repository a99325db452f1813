"""Keeps a memory of points from growing: one point for each small box around the robot."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.safety.constants import (
    Memory,
)

_SIZE = np.array(Memory.VOXEL)


class VoxelFilter:
    def __init__(self, height: float) -> None:
        extent = np.array([2 * Memory.RANGE, 2 * Memory.RANGE, height])
        self._last = np.empty((extent / _SIZE).astype(int) + 3, np.int32)  # quicker than sorting

    def newest(self, points: Array, pose: Pose) -> Array:
        """The last row of those in each box. Rows begin with x, y and z in odom."""
        centre = np.array([[pose.x], [pose.y], [0]])
        _, side, layers = self._last.shape
        cells = np.subtract(points[:, :3].T, centre, order="C") / _SIZE[:, None]
        boxes = (np.array([side * layers, layers, 1.0]) @ np.rint(cells)).astype(np.intp)
        boxes += self._last.size // 2
        order = np.arange(len(points), dtype=np.int32)
        self._last.put(boxes, order, "wrap")
        return points.compress(self._last.take(boxes, mode="wrap") == order, axis=0)
