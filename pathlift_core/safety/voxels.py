"""Keeps a memory of points from growing: one point for each small box around the robot."""

import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.geometry.poses import Pose

KEPT_RANGE = 3.5  # m; what the robot leaves farther behind has drifted with the odometry
_SIZE = np.array([0.025, 0.025, 0.15])  # m


class Voxels:
    def __init__(self, height: float) -> None:
        extent = np.array([2 * KEPT_RANGE, 2 * KEPT_RANGE, height])
        self._last = np.empty((extent / _SIZE).astype(int) + 3, np.int32)  # quicker than sorting

    def newest(self, points: Array, pose: Pose) -> Array:
        """The last row of those in each box. Rows begin with x, y and z in odom."""
        axes = zip(points.T, (pose.x, pose.y, 0), _SIZE, strict=False)
        indices = [np.rint((values - own) / size).astype(np.intp) for values, own, size in axes]
        boxes, order = (
            np.ravel_multi_index(indices, self._last.shape, "wrap"),
            np.arange(len(points)),
        )
        self._last.put(boxes, order)
        return points.compress(self._last.take(boxes) == order, axis=0)
