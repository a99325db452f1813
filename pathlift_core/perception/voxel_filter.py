"""Keeps a memory of points from growing: one point for each small box around the robot."""

import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory


def newest_in_each_voxel(points: Array, pose: Pose) -> Array:
    """The last row of those in each box. Rows begin with x, y and z in odom."""
    is_last = kernels.is_last_in_box(points, complex(pose.x, pose.y), *Memory.VOXEL)
    return points.compress(is_last, axis=0)
