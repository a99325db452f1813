"""A way out of a dead end that is deeper than the search for a detour. All in odom."""

import math

import cv2
import numpy as np
from scipy.sparse.csgraph import dijkstra

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.grid_graph import grid_graph, nodes_after, smoothed
from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory
from pathlift_core.perception.local_map import LocalMap, flat_cells
from pathlift_core.planning.constants import Detour, Escaping, Looking

_FINE = 3  # cells of clearance in each cell of the search
_HALF = round(Escaping.RANGE / Escaping.CELL)
_CELLS = np.argwhere(np.ones((2 * _HALF + 1,) * 2, bool))


class Escape:
    """It takes floor that was never seen to be free, and searches again as it sees more."""

    def __init__(self, robot: Robot) -> None:
        self._radius = robot.outline.inner_radius
        self._way: Array | None = None
        self._goal = np.zeros(2)
        self._next_search = 0.0  # s
        self._blocked_at = np.full(2, math.inf)
        self._blocked_since = math.inf  # s
        self._tried_at = np.full(2, math.inf)
        self._last_mover = -math.inf  # s

    def cancel(self) -> None:
        self._way = None
        self._blocked_since = math.inf

    def direction(self, wanted: Array, is_blocked: bool, local_map: LocalMap) -> Array | None:
        """In place of the prior's `wanted` one, while it leads out. Both are in the body frame."""
        pose = local_map.pose
        now = local_map.stamp
        if self._has_waited(is_blocked, local_map):
            is_new = math.dist(pose.position, self._tried_at) > Looking.SAME_PLACE
            is_leaving = self._way is not None
            self.cancel()
            if is_new and not is_leaving:
                self._tried_at = pose.position
                self._goal = pose.to_world(Escaping.BEYOND * wanted)
                self._search(local_map)
        elif self._way is not None and now >= self._next_search:
            self._search(local_map)
        if self._way is None:
            return None

        goal = pose.to_body(self._goal)
        has_changed = (
            abs(wrap_angle(bearing_of(goal) - bearing_of(wanted))) > Escaping.CHANGE_OF_MIND
        )
        progress = progress_along(self._way, pose.position)
        if has_changed or arc_lengths(self._way)[-1] - progress < Escaping.LOOKAHEAD:
            self.cancel()
            return None
        ahead = pose.to_body(points_at(self._way, progress + Escaping.LOOKAHEAD))
        return ahead / np.linalg.norm(ahead)

    def _has_waited(self, is_blocked: bool, local_map: LocalMap) -> bool:
        here = local_map.pose.position
        now = local_map.stamp
        if local_map.movers:
            self._last_mover = now
        if math.dist(here, self._blocked_at) > 2 * Detour.LEAST_GAIN:
            self._blocked_since = math.inf
        if is_blocked and self._blocked_since > now:
            self._blocked_at = here
            self._blocked_since = now
        is_alone = now - self._last_mover > Escaping.AFTER_SOMEONE
        return is_blocked and is_alone and now - self._blocked_since > Escaping.WAIT

    def _search(self, local_map: LocalMap) -> None:
        here = local_map.pose.position
        self._next_search = local_map.stamp + Escaping.PERIOD
        corner = self._tried_at - _HALF * Escaping.CELL
        places = corner + Escaping.CELL * _CELLS
        gaps = self._clearance(corner, local_map).ravel() - self._radius
        is_free = gaps > -Memory.FLOOR_CELL
        places = places[is_free]
        cost = 1 + 4 * (1 - gaps[is_free] / 0.4).clip(0) ** 2
        graph = grid_graph(_CELLS[is_free], cost, Escaping.CELL)
        spent, previous = dijkstra(graph, False, lengths(places - here).argmin(), True)
        ends = np.flatnonzero(lengths(places - self._goal) < Escaping.LOOKAHEAD / 2)
        self._way = None
        if np.isfinite(spent[ends]).any():
            end = int(ends[spent[ends].argmin()])
            way = np.vstack([here, places[[end, *nodes_after(end, previous)][::-1]]])
            if arc_lengths(way)[-1] < Escaping.LONGEST:
                self._way = smoothed(way, Escaping.CELL, 1.0)

    def _clearance(self, corner: Array, local_map: LocalMap) -> Array:
        """At each cell, m."""
        cell = Escaping.CELL / _FINE
        side = 2 * _HALF * _FINE + 1
        obstacles = np.concatenate([local_map.places, local_map.distant])
        free = np.ones((side, side), np.uint8)
        free.ravel()[flat_cells(obstacles, corner, cell, side)] = 0
        return cell * cv2.distanceTransform(free, cv2.DIST_L2, 5)[::_FINE, ::_FINE]
