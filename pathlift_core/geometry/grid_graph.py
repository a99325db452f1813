"""Shortest ways over a grid."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_matrix

from pathlift_core.arrays import Array
from pathlift_core.geometry.paths import resample

_MOVES = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)])


def grid_graph(cells: Array, cost: Array, spacing: float) -> csr_matrix:
    """An undirected graph in 16 directions over (N, 2) cells, each with its cost for a metre."""
    node_at = np.full(cells.max(axis=0, initial=0) + 5, -1)
    places = (cells + 2) @ (node_at.shape[1], 1)
    node_at.flat[places] = np.arange(len(cells))
    neighbours = node_at.take(places[:, None] + _MOVES @ (node_at.shape[1], 1))
    linked = neighbours >= 0
    weights = spacing * np.linalg.norm(_MOVES, axis=1) * (cost[:, None] + cost[neighbours]) / 2
    rows = np.append(0, linked.sum(axis=1).cumsum())
    return csr_matrix((weights[linked], neighbours[linked], rows), shape=(len(cells), len(cells)))


def nodes_after(node: int, next_node: Array) -> list[int]:
    """Follow a shortest-path tree from a node to its root."""
    nodes = []
    while (node := next_node[node]) >= 0:
        nodes.append(node)
    return nodes


def smoothed(polyline: Array, spacing: float, sigma: float) -> Array:
    """With its corners rounded over `sigma` times `spacing`, and its ends where they were."""
    way = resample(polyline, spacing)
    padded = np.pad(way, ((10, 10), (0, 0)), mode="reflect", reflect_type="odd")
    return resample(gaussian_filter1d(padded, sigma, axis=0)[10:-10], spacing)
