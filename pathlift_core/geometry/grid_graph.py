"""Shortest ways over a grid."""

import numpy as np
import pathlift_kernels as kernels
from scipy.sparse import csr_matrix

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.paths import resample

_MOVES = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)])


def grid_graph(cells: Array, cost: Array, spacing: float) -> csr_matrix:
    """An undirected graph in 16 directions over (N, 2) cells, each with its cost for a metre."""
    width = int(cells[:, 1].max(initial=0)) + 5
    places = (cells[:, 0] + 2) * width + cells[:, 1] + 2
    node_at = np.full(places.max(initial=0) + 3 * width, -1, np.int32)
    node_at[places] = nodes = np.arange(len(cells), dtype=np.int32)
    neighbours = node_at.take(places + (_MOVES @ (width, 1))[:, None])
    # A move to no cell leads back to its start, so that every row is as long.
    np.copyto(neighbours, nodes, where=neighbours < 0)
    weights = (cost + cost.take(neighbours)) * (spacing / 2 * lengths(_MOVES))[:, None]
    rows = np.arange(0, weights.size + 1, len(_MOVES), dtype=np.int32)
    return csr_matrix((weights.T.ravel(), neighbours.T.ravel(), rows), (len(cells), len(cells)))


def nodes_after(node: int, next_node: Array) -> list[int]:
    """Follow a shortest-path tree from a node to its root."""
    nodes = []
    while (node := next_node[node]) >= 0:
        nodes.append(node)
    return nodes


def smoothed(polyline: Array, spacing: float, sigma: float) -> Array:
    """With its corners rounded over `sigma` times `spacing`, and its ends where they were."""
    return resample(kernels.blurred(resample(polyline, spacing), sigma), spacing)
