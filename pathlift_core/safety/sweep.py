"""Moves the body along a path or through a turn, and finds how far it gets. All in odom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.local_map import LocalMap

CHECK_STEP = 0.025  # m that any part of the body moves between two checks
_REGAIN = 0.15  # m of gap to be won in each metre, by a body that starts inside its margin
_ROUNDING = 0.002  # m by which a gap may seem to shrink, from one place on the grid to the next
_TAIL = 0.025  # rad by which a body inside its margin may turn away


@dataclass(frozen=True, eq=False)
class Sweep:
    poses: Array  # (N, 3) at each check
    along: Array  # (N,) m along the path
    spare: Array  # (N,) m of gap to obstacles, beyond what is required
    spare_seen: Array  # (N,) the same, to floor that was never seen

    @property
    def length(self) -> float:
        return float(self.along[-1])

    @property
    def is_clear(self) -> bool:
        return bool(self.spare.min() >= 0)

    @cached_property
    def room(self) -> Array:
        """(N,) m by which the body may stray."""
        return np.asarray(np.minimum(self.spare, self.spare_seen))

    @cached_property
    def last_safe(self) -> int:
        """The last check up to which all are both clear and seen."""
        fails = ~(self.room >= 0)
        return max(int(fails.argmax()) - 1, 0) if fails.any() else len(fails) - 1

    @property
    def safe_length(self) -> float:
        return float(self.along[self.last_safe])


@dataclass(frozen=True, eq=False)
class Sweeper:
    """One body, with its margin, among one moment's surroundings."""

    local_map: LocalMap
    body: Footprint
    margin: float  # m

    def along(self, polyline: Array, is_reverse: bool = False) -> Sweep:
        """It turns on the spot to face along each segment, and then drives that."""
        yaw = self.local_map.pose.yaw
        rows = kernels.swept_poses(polyline, yaw, self.body.swing, CHECK_STEP, is_reverse)
        return self._through(rows[:, :3], rows[:, 3])

    def free_turn(self, angle: float, pose: Pose | None = None) -> float:
        """How much of a turn on the spot is safe, in radians; here, or at another pose."""
        if not self.body.swing:
            return angle
        turns = np.linspace(0, angle, int(self.body.swing * abs(angle) / CHECK_STEP) + 2)
        poses = np.array(pose or self.local_map.pose) + np.outer(turns, (0, 0, 1))
        return float(turns[self._through(poses, 0 * turns).last_safe])

    def least_gaps(self, along: Array, margin: float) -> Array:
        """The gap to obstacles that is required, after driving so far.

        A body that is nearer already must win the margin back. One with corners first gets its own
        length to do so, and a little room for its tail to swing, but never half of the margin.
        """
        present = self.present_gap
        least = min(max(present - _ROUNDING - _TAIL * self.body.swing, 0.6 * self.margin), present)
        regained = _REGAIN * np.maximum(along - 2 * self.body.swing, 0)
        return np.asarray(np.minimum(margin, least - 1e-6 + regained))

    @cached_property
    def present_gap(self) -> float:
        """Between the body and the nearest obstacle, m."""
        return float(self.local_map.obstacles.gaps(self.body, np.array([self.local_map.pose]))[0])

    @cached_property
    def least_unseen(self) -> float:
        """The gap that is required to the centres of unseen cells, or what is left of it.

        An outline's gap cannot fall below nothing, so some is always required of it. Midway between
        two edges, as on the first strip, the grid's gaps waver by up to a quarter of a cell.
        """
        unseen = self.local_map.unseen
        present = float(unseen.gaps(self.body, np.array([self.local_map.pose]))[0])
        waver = unseen.cell / 4
        least = min(max(present - waver, waver), present - 1e-6, 2 * waver)
        return max(least, _ROUNDING) if self.body.swing else least

    def _through(self, poses: Array, along: Array) -> Sweep:
        obstacles = self.local_map.obstacles.gaps(self.body, poses)
        unseen = self.local_map.unseen.gaps(self.body, poses)
        spare = obstacles - self.least_gaps(along, self.margin)
        return Sweep(poses, along, spare, unseen - self.least_unseen)
