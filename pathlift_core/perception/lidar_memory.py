"""What a LiDAR or a planar scanner has seen, in odom. Only that sensor can take it back."""

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Readings
from pathlift_core.perception.depth_observation import is_at_body_height
from pathlift_core.perception.voxel_filter import newest_in_each_voxel

_DEGREES = (181, 360)  # cells of elevation and azimuth


class LidarMemory:
    def __init__(self, robot: Robot, sight: float) -> None:
        self._sight = sight  # m
        self._robot = robot
        self.points = np.empty((0, 3))

    def update(self, returns: Array, eye: Array, pose: Pose) -> None:
        """`returns` (N, 3) and the sensor's position `eye` are in the body frame."""
        nearest: Array = np.full(_DEGREES, np.inf, np.float32)
        np.minimum.at(nearest.reshape(-1), *_polar(returns - eye))
        nearest = cv2.erode(nearest, np.ones((3, 3), np.uint8))

        old = np.column_stack([pose.to_body(self.points[:, :2]), self.points[:, 2]])
        cells, ranges = _polar(old - eye)
        beyond = nearest.take(cells)
        is_gone = np.isfinite(beyond) & (beyond > ranges + Readings.LIDAR_SLACK)
        distances = lengths(returns)
        new = returns[
            is_at_body_height(returns[:, 2], distances, self._robot) & (distances < self._sight)
        ]
        new = new[~self._robot.outline.contains(new[:, :2])]
        points = np.concatenate([old[~is_gone & (lengths(old) < Memory.RANGE)], new])
        points[:, :2] = pose.to_world(points[:, :2])
        self.points = newest_in_each_voxel(points, pose)


def _polar(offsets: Array) -> tuple[Array, Array]:
    """Flat cells, and ranges."""
    level = lengths(offsets)
    rows = np.rint(np.degrees(np.arctan2(offsets[:, 2], level))).astype(np.intp) + 90
    columns = np.rint(np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0]))).astype(np.intp) + 180
    ranges = np.sqrt(level**2 + offsets[:, 2] ** 2, dtype=np.float32)
    return np.ravel_multi_index((rows, columns), _DEGREES, "wrap"), ranges
