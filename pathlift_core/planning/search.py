"""The one search: the cheapest way for the real body over the floor around it. All in odom.

Costs are in metres of open floor. The inner loops are in kernels/search.cpp.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import OUTLINE_SPACING
from pathlift_core.safety.sweep import CHECK_STEP, Sweep, Sweeper

Ends = Callable[[Array], Array]  # what a way pays to end at each of (N, 2) places

REACH = 46  # cells from the robot to the edge of the search
_SPARE = 0.01  # m beyond the margin, so that a way still passes the check once it is driven
_SHORTFALL = 12.0  # for each metre between the way's end and its target


@dataclass(frozen=True, eq=False)
class _Rules:
    """What the kernel is told. Lengths are in metres."""

    obstacles: kernels.DistanceGrid
    unseen: kernels.DistanceGrid
    unseeable: kernels.DistanceGrid
    radius: float  # of the inscribed disc
    outline: Array
    least_gaps: Array  # to obstacles, after each `gap_step` of driving
    gap_step: float
    least_unseen: float
    blind_range: float
    guides: Sequence[Array]  # polylines to keep to
    is_seen_only: bool
    outline_spacing: float = OUTLINE_SPACING
    check_step: float = CHECK_STEP
    comfort: float = 0.25  # of spare gap, and from a guide, beyond which costs stay the same
    cramped: float = 2.0  # more for each metre with no spare gap
    unseen_rate: float = 2.0  # more for each metre of near floor that is unseen
    astray: float = 0.4  # more for each metre away from a guide
    turn_cost: float = 0.25  # for each radian
    halt_cost: float = 0.25  # for stopping to turn
    toll: float = 4.0  # for going back to look at floor that is too near to be seen


def toward(target: Array) -> Ends:
    """As near to it as is worth while."""
    return lambda places: _SHORTFALL * lengths(places - target)


def among(is_fit: Callable[[Array], Array]) -> Ends:
    """At any of these places, and nowhere else."""
    return lambda places: np.where(is_fit(places), 0, np.inf)


class Search:
    def __init__(
        self,
        sweeper: Sweeper,
        ends: Ends,
        guides: Sequence[Array] = (),
        is_seen_only: bool = False,
        cell: float = 0.05,
    ) -> None:
        """Its way may cross unseen floor, unless it is told not to."""
        local_map = sweeper.local_map
        body = sweeper.body
        pose = local_map.pose
        rules = _Rules(
            local_map.obstacles.grid,
            local_map.unseen.grid,
            local_map.unseeable.grid,
            body.inner_radius,
            body.disc_centres[1:],
            sweeper.least_gaps(cell * np.arange(REACH), sweeper.margin + _SPARE),
            cell,
            sweeper.least_unseen,
            local_map.blind_range,
            guides,
            is_seen_only,
        )
        places = _offsets(cell) + cell * np.rint(pose.position / cell)
        start = complex(pose.x, pose.y)
        self._rules = rules
        self._kernel = kernels.Search(
            rules, start, pose.yaw, ends(places), complex(*places[0]), cell
        )

    def way(self) -> Array:
        """A polyline from the robot on. It is that one point if no move is worth its cost."""
        places = self._kernel.way()[:, :2]
        return np.asarray(places[np.append(True, np.diff(places, axis=0).any(axis=1))])

    def regret(self, sweep: Sweep, least_length: float) -> float:
        """The cost of going that way for that far or more, and then on, over the least there is."""
        rates, to_go = self._kernel.costs(sweep.poses)
        spent = (rates * np.diff(sweep.along, prepend=0)).cumsum()
        best = (spent + to_go)[sweep.along >= min(least_length, sweep.length)].min()
        return float(best / to_go[0]) if 0 < to_go[0] < np.inf else 1.0


@lru_cache(maxsize=2)
def _offsets(cell: float) -> Array:
    """(N, 2) from the grid's centre. They are stored by column, which is quicker."""
    return cell * (np.indices((2 * REACH + 1,) * 2).reshape(2, -1) - REACH).T
