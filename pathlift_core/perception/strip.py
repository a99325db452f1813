"""The only floor that is taken on trust: a sensor first sees the floor some way ahead."""

from dataclasses import dataclass

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory


def lane_edges(body: Footprint) -> tuple[float, float]:
    """The y of the right and the left edge of the lane ahead, a cell outside the body, m."""
    across = body.border[:, 1]
    return float(across.min()) - Memory.FLOOR_CELL, float(across.max()) + Memory.FLOOR_CELL


@dataclass(frozen=True)
class Strip:
    """That lane, from the body's front to where a sensor covers it."""

    body: Footprint
    pose: Pose
    end: float  # m ahead of the pose

    def holds(self, places: Array, beyond: float = 0.0) -> Array:
        """Which (N, 2) places in odom lie on it, or up to `beyond` metres past its end."""
        x, y = self.pose.to_body(places).T
        right, left = lane_edges(self.body)
        return np.asarray((y > right) & (y < left) & (x >= self._start) & (x < self.end + beyond))

    @property
    def _start(self) -> float:
        """Where the body is last at its widest, on both sides, less the cell that it grazes, m."""
        x, y = self.body.border.T
        widest = min(x[np.isclose(y, side)].max() for side in (y.min(), y.max()))
        return float(widest) - Memory.FLOOR_CELL
