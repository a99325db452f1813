"""Searches of the floor around the robot, for a disc. Ways are polylines in odom."""

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.paths import normals, resample
from pathlift_core.perception.local_map import DistanceField, LocalMap
from pathlift_core.planning.constants import Cost, Detour
from pathlift_core.planning.sweep import required_gap

_INDICES = np.indices((2 * Detour.HALF + 1,) * 2).reshape(2, -1) - Detour.HALF
_GRID = Detour.CELL * _INDICES.T  # m from the centre; stored by column, which is quicker
_CENTRE = len(_GRID) // 2
_CELLS = np.flatnonzero(np.hypot(*_INDICES) <= Detour.HALF)  # those that are searched
_OFFSETS = np.asfortranarray(_GRID[_CELLS])
_SHIFTS = np.linspace(-0.05, 0.05, 9)  # m


class DetourPlanner:
    def __init__(self, local_map: LocalMap, radius: float, margin: float) -> None:
        self._local_map = local_map
        self._here = local_map.pose.position
        self._radius = radius
        self._margin = margin
        self._centre = Detour.CELL * np.rint(self._here / Detour.CELL)
        self._places = _OFFSETS + self._centre
        self._distances = lengths(self._places - self._here)
        gaps, is_clear = self._gaps(local_map.obstacles, margin)
        self._places = self._places.T.compress(is_clear, axis=1).T
        self._cells = _CELLS[is_clear]
        self._distances = self._distances[is_clear]
        gaps = gaps[is_clear]
        self._cost = (
            1
            + Cost.CRAMPED * (np.maximum(Detour.COMFORT - gaps, 0) / (Detour.COMFORT - margin)) ** 2
        )
        self._is_seen = self._gaps(local_map.unseen, 0.0)[1]

    def toward(self, target: Array, last: Array | None, shunned: Array) -> Array:
        """The best way to somewhere near `target`. It may cross unseen floor, or go nowhere."""
        beyond = self._distances - self._local_map.blind_range
        cost = self._cost + np.interp(beyond, (0.2, 0.8), Cost.UNSEEN) * ~self._is_seen
        cost += Cost.BEHIND * (self._local_map.pose.to_body(self._places)[:, 0] < -Detour.CELL)
        if last is not None:
            away = kernels.nearest_distances(self._places, resample(last, 0.15))
            cost += Cost.CHANGE * np.interp(away, (0.1, 0.3), (0, 1))
        gaps, is_seeable = self._gaps(self._local_map.unseeable, 0.0)
        cost += np.maximum(1 - gaps / 0.1, 0).clip(max=1)
        remaining = lengths(self._places - target)
        shortfall = Cost.SHORTFALL * remaining
        is_far = kernels.nearest_distances(self._places, shunned) > self._radius + Detour.CELL
        allowed = self._is_seen | is_far
        way, total = self._best(allowed & is_seeable, cost, shortfall, remaining)
        if (
            total > 1.5 * np.linalg.norm(target - self._here) + Cost.BACKING_OFF
            and not is_seeable.all()
        ):
            cost += Cost.UNSEEABLE * ~is_seeable
            other, other_total = self._best(allowed, cost, shortfall, remaining)
            if other_total + Cost.BACKING_OFF / 2 < total:
                return other
        return way

    def to_view(self, spot: Array) -> Array:
        """The best way over seen floor to somewhere that the camera can see `spot` from."""
        distances = lengths(self._places - spot) - self._local_map.blind_range
        fits = self._is_seen & (distances > 0.15) & (distances < 0.7)
        fits[fits] = self._local_map.in_line_of_sight(self._places[fits], spot)
        way, total = self._best(self._is_seen, self._cost, np.where(fits, 0, np.inf), 0.0)
        return way if np.isfinite(total) else way[:1]

    def relaxed(self, way: Array) -> Array:
        """Smooth, and off the grid: in a narrow gap it runs down the middle."""
        local_map = self._local_map
        for sigma in (2.5, 1.0):
            way = smoothed(way, Detour.CELL, sigma)
            options = way[1:, None] + _SHIFTS[:, None] * normals(way[1:] - way[0])[:, None]
            clear = (local_map.obstacles.at(options) - self._radius - self._margin).clip(
                max=Detour.ROOM
            )
            seen = (local_map.unseeable.at(options) - self._radius).clip(max=Detour.ROOM)
            best = (np.minimum(clear, seen.clip(min=-0.02)) - 0.2 * np.abs(_SHIFTS)).argmax(axis=1)
            ramp = np.minimum(np.arange(1, len(way)) / 3, 1)[:, None]  # The robot cannot sidestep.
            way[1:] += ramp * (options[np.arange(len(best)), best] - way[1:])
        return smoothed(way, Detour.CELL, 0.8)

    def _gaps(self, field: DistanceField, margin: float) -> tuple[Array, Array]:
        """The gap at each place, and whether the robot may go there."""
        distances = self._distances
        gaps = field.at(self._places) - self._radius
        present = field.at(self._here[None])[0] - self._radius
        allowed = gaps >= required_gap(present, distances, margin)
        return gaps, allowed | (distances < 0.75 * Detour.CELL)

    def _best(
        self, allowed: Array, cost: Array, end_cost: Array, remaining: Array | float
    ) -> tuple[Array, float]:
        """`remaining` is the least that is still to pay from each place, which speeds it up."""
        grids = map(self._as_grid, (np.where(allowed, cost, np.inf), end_cost, remaining))
        cells, total = kernels.cheapest_way(*grids, _CENTRE, Detour.CELL)
        return np.vstack([self._here, self._centre + _GRID[cells]]), total

    def _as_grid(self, values: Array | float) -> Array:
        grid = np.full(len(_GRID), np.inf)
        grid[self._cells] = values
        return grid
