"""A search over places and headings, for a long robot that drives straight or turns in place."""

import math
from functools import lru_cache

import cv2
import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.grid_graph import nodes_after
from pathlift_core.geometry.poses import rotate
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Cost, Detour, Manoeuvre

_SIDE = 2 * Manoeuvre.HALF + 1
_PLACES = Detour.CELL * (np.moveaxis(np.indices((_SIDE, _SIDE)), 0, -1) - Manoeuvre.HALF)
_MOVES = np.array([step * 1j**turn for turn in range(4) for step in (1, 2 + 1j, 1 + 1j, 1 + 2j)])
_YAWS = np.angle(_MOVES)
_HALFWAY = np.angle(_MOVES / np.abs(_MOVES) + np.roll(_MOVES / np.abs(_MOVES), -1))


def search_with_heading(
    target: Array, local_map: LocalMap, body: Footprint, margin: float
) -> Array:
    """The corners in odom of the best way to somewhere near `target`, from the robot's own on."""
    pose = local_map.pose
    places = pose.to_world(_PLACES)  # The grid lies along the body, so the start is exact.
    room = np.minimum(local_map.obstacles.at(places) - margin, local_map.unseeable.at(places))
    kernels, between = _kernels(body)
    gaps = _under(room, kernels)
    start = Manoeuvre.HALF * _SIDE + Manoeuvre.HALF
    least = min(Manoeuvre.SPARE, gaps[0].flat[start])
    is_free = gaps >= least
    may_turn = _under(room, between) >= least
    cost = 1 + Manoeuvre.CRAMPED * (1 - gaps / Manoeuvre.COMFORT).clip(0, 1) ** 2
    cost += Cost.UNSEEN[1] * (_under(local_map.unseen.at(places), kernels) < Detour.CELL)

    nodes = np.flatnonzero(is_free)
    first = int(np.searchsorted(nodes, start))
    graph, ahead = _graph(nodes, may_turn.ravel(), cost.ravel()[nodes])
    spent, previous = dijkstra(graph, True, first, return_predecessors=True)
    shortfall = lengths(places - target).ravel()[nodes % _SIDE**2]
    for _ in range(2):  # An end with its nose at a wall would be a trap.
        ahead = np.where(ahead >= 0, ahead[ahead], -1)
    end = int((spent + Cost.SHORTFALL * (shortfall + Manoeuvre.TRAPPED * (ahead < 0))).argmin())
    headings, cells = divmod(nodes[[end, *nodes_after(end, previous)][::-1]], _SIDE**2)
    is_corner = np.append(headings[:-1] != headings[1:], True)
    corners = dict.fromkeys([start, *cells[is_corner].tolist()])
    return places.reshape(-1, 2)[list(corners)]


def _graph(nodes: Array, may_turn: Array, cost: Array) -> tuple[csr_matrix, Array]:
    """With the index of the node straight ahead of each, or -1."""
    layer = _SIDE**2
    index = np.full(len(_MOVES) * layer, -1)
    index[nodes] = np.arange(len(nodes))
    headings, cells = divmod(nodes, layer)
    moves = _MOVES[headings]
    ahead = index.take(nodes + (moves.real * _SIDE + moves.imag).astype(int), mode="clip")
    left, right = ((headings + side) % len(_MOVES) * layer + cells for side in (1, -1))
    neighbours = np.array(
        [
            ahead,
            np.where(may_turn[nodes], index[left], -1),
            np.where(may_turn[right], index[right], -1),
        ]
    )
    turns = np.full(len(nodes), Manoeuvre.TURN)
    weights = cost * np.array([Detour.CELL * np.abs(moves), turns, turns])
    is_edge = neighbours >= 0
    edges = (np.nonzero(is_edge)[1], neighbours[is_edge])
    return csr_matrix((weights[is_edge], edges), (len(nodes),) * 2), ahead


def _under(field: Array, kernels: list[Array]) -> Array:
    """(headings, x, y): the least of a field along the outline. Off the grid, it is negative."""
    field = field.astype(np.float32)
    return np.array([cv2.erode(field, kernel, borderValue=(-1.0,)) for kernel in kernels])


@lru_cache(maxsize=2)
def _kernels(body: Footprint) -> tuple[list[Array], list[Array]]:
    """The outline's cells at each heading, and halfway to the next."""
    half = math.ceil(body.outer_radius / Detour.CELL)

    def kernel(yaw: float) -> Array:
        cells = np.rint(rotate(body.disc_centres, yaw) / Detour.CELL).astype(int) + half
        marked = np.zeros((2 * half + 1,) * 2, np.uint8)
        marked[cells[:, 0], cells[:, 1]] = 1
        return marked

    return list(map(kernel, _YAWS)), list(map(kernel, _HALFWAY))
