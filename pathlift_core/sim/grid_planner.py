"""Shortest ways across a floor plan that keep their distance from obstacles."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.grid_graph import grid_graph, nodes_after, smoothed
from pathlift_core.sim.floor_plan import CELL, FloorPlan

SPACING = 2 * CELL  # m between the nodes of the graph, and between the points of a way
_COMFORT = 0.8  # m of clearance beyond which more is worth nothing


class GridPlanner:
    """A graph over the floor that has `clearance`; with a `route`, only within `reach` of it."""

    def __init__(
        self,
        plan: FloorPlan,
        clearance: float,
        route: Array | None = None,
        reach: float = 0.0,
        caution: float = 4.0,
    ) -> None:
        """`caution` is the extra cost of a metre of cramped floor; 0 gives the shortest ways."""
        grid = plan.clearance[::2, ::2]
        cells = np.argwhere(grid >= clearance)
        if route is not None:
            offsets, _ = KDTree(route).query(
                plan.corner + SPACING * cells, distance_upper_bound=reach
            )
            cells = cells[np.isfinite(offsets)]
        self.points: Array = plan.corner + SPACING * cells
        self.clearance: Array = grid[cells[:, 0], cells[:, 1]]
        cost = 1 + caution * (np.maximum(_COMFORT - self.clearance, 0) / (_COMFORT - 0.4)) ** 2
        self._graph = grid_graph(cells, cost, SPACING)

    def nearest(self, point: Array) -> int:
        return int(np.square(self.points - point).sum(axis=1).argmin())

    def to(self, goal: Array, max_cost: float = np.inf) -> "CostToGo":
        cost, next_node = dijkstra(
            self._graph,
            directed=False,
            indices=self.nearest(goal),
            return_predecessors=True,
            limit=max_cost,
        )
        return CostToGo(self, cost, next_node)


class CostToGo:
    def __init__(self, ways: GridPlanner, cost: Array, next_node: Array) -> None:
        self._ways = ways
        self._next_node = next_node
        self.cost = cost  # from each node, in metres of open floor; +Inf where there is no way

    def start_at(self, start: Array) -> Array | None:
        """A smooth polyline from `start` to the goal, if there is a way."""
        node = self._ways.nearest(start)
        if np.isinf(self.cost[node]) or np.linalg.norm(self._ways.points[node] - start) > 0.2:
            return None
        way = np.vstack([start, self._ways.points[nodes_after(node, self._next_node)]])
        return smoothed(way, SPACING, sigma=2.0)
