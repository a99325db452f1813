"""Where the robot has driven, in odom."""

import math

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory

_LONGEST = round(Memory.DISTANT / Memory.FLOOR_CELL)  # rows


def extended(trail: Array, pose: Pose, stamp: float) -> tuple[Array, int]:
    """Rows of x, y, yaw and stamp, a cell apart and oldest first; and how many are new."""
    if not len(trail):
        return np.array([[*pose, stamp]]), 1
    last = Pose(*trail[-1, :3])
    cells = math.dist(last[:2], pose[:2]) / Memory.FLOOR_CELL
    if cells < 1:
        return trail, 0
    shares = np.arange(1, int(cells) + 1)[-_LONGEST:] / cells
    rows = [(*last.towards(pose, share), stamp) for share in shares]
    return np.concatenate([trail, rows])[-_LONGEST:], len(rows)
