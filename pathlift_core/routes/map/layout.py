"""Lays the keyframes out in the map frame, as a pose graph that SciPy's least squares solves."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
from scipy.sparse.linalg import LinearOperator, splu

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.map.graph import Edge

_GAP = 6.0  # m between pieces that are not joined
_FINEST = 1e-3  # m and rad: no edge is surer than this, and no layout more exact
_OUTLIER = 4.0  # standard deviations at which an edge counts for half
_MOST_ROUNDS = 30


def lay_out(count: int, edges: Sequence[Edge], fixed: Sequence[Pose] = ()) -> Array:
    """(count, 3) poses. The first keyframes stay at `fixed`; with none, the first is the origin.

    A piece that is joined to none of those lies beside the rest. An edge with no pose is taken to
    lead straight ahead.
    """
    known = list(fixed) or [Pose()]
    if count <= len(known):
        return np.array(known[:count], float).reshape(-1, 3)
    edges = [e for e in edges if e.start != e.end and max(e.start, e.end) >= len(known)]
    guess, is_free = _first_guess(count, edges, known)
    if len(edges) == is_free.sum():  # With no loop, every edge is met already.
        return guess
    graph = _PoseGraph(edges, is_free)
    poses = graph.solved(guess, power=1)
    if graph.misfits(poses).max() > 1:
        # The guess may have followed the bad edge. A convex loss lets the others outvote it.
        other = graph.solved(graph.solved(guess, power=0.5), power=1)
        poses = min(poses, other, key=lambda tried: np.log1p(graph.misfits(tried)).sum())
    poses[is_free, 2] = _wrapped(poses[is_free, 2])
    return poses


def _measured(edge: Edge) -> UncertainPose:
    return edge.pose or UncertainPose.within(edge.step, edge.length, 1.0)


def _first_guess(count: int, edges: list[Edge], known: list[Pose]) -> tuple[Array, Array]:
    """Poses along a tree of the surest edges, and which of them are free to move."""

    def doubt(edge: Edge) -> float:
        """In metres. Only a join can be to the wrong place, so a sound step goes before it."""
        return _FINEST + _measured(edge).deviation + (edge.end != edge.start + 1)

    # All the known keyframes are one node of the tree.
    root = len(known) - 1
    best: dict[tuple[int, int], Edge] = {}
    for edge in sorted(edges, key=doubt, reverse=True):
        low, high = sorted((edge.start, edge.end))
        best[max(low, root), high] = edge
    ends = np.array(list(best), np.int32).reshape(-1, 2).T
    doubts = sparse.csr_matrix(([*map(doubt, best.values())], tuple(ends)), (count, count))
    tree = minimum_spanning_tree(doubts)
    pieces = connected_components(tree, directed=False)[1]

    poses = np.zeros((count, 3))
    poses[: len(known)] = known
    is_free = np.arange(count) > root
    for first in np.unique(pieces[root:], return_index=True)[1] + root:
        order, parents = breadth_first_order(tree, first, directed=False)
        right = poses[:, 0].max()
        for number in order[1:]:
            edge = best[min(number, parents[number]), max(number, parents[number])]
            step = _measured(edge).mean
            origin = Pose(*poses[edge.other(number)].tolist())
            poses[number] = origin.compose(step if number == edge.end else step.inverse())
        if first != root:
            poses[order, 0] += right + _GAP - poses[order, 0].min()
            is_free[first] = False
    return poses, is_free


class _PoseGraph:
    def __init__(self, edges: list[Edge], is_free: Array) -> None:
        self._starts, self._ends = np.array([(edge.start, edge.end) for edge in edges]).T
        self._means = np.array([_measured(edge).mean for edge in edges])
        variances, axes = np.linalg.eigh([_measured(edge).covariance for edge in edges])
        self._whitening = axes.transpose(0, 2, 1) / np.sqrt(variances.clip(_FINEST**2))[..., None]
        self._is_free = is_free

    def misfits(self, poses: Array) -> Array:
        """Each edge's squared error, which is 1 where it begins to be an outlier."""
        return (self._errors(poses) ** 2).sum(axis=1) / _OUTLIER**2

    def solved(self, poses: Array, power: float) -> Array:
        """Reweighted for Cauchy's loss at a power of 1, and for a soft L1 loss at 0.5."""
        for _ in range(_MOST_ROUNDS):
            before, poses = poses, self._fitted(poses, (1 + self.misfits(poses)) ** (-power / 2))
            if np.abs(poses - before).max() < _FINEST:
                break
        return poses

    def _fitted(self, guess: Array, weights: Array) -> Array:
        # SciPy's sparse solver is iterative, and would crawl along a chain of keyframes. So it
        # varies the edges' errors, which the pseudo-inverse at the guess turns into moves.
        slopes = self._jacobian(guess, weights)
        normal = splu((slopes.T @ slopes).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)

        def moved(values: Array) -> Array:
            poses = guess.copy()
            poses[self._is_free] += normal.solve(slopes.T @ values).reshape(-1, 3)
            return poses

        def jacobian(values: Array) -> LinearOperator:
            here = self._jacobian(moved(values), weights)
            return LinearOperator(
                (len(values), len(values)),
                matvec=lambda change: here @ normal.solve(slopes.T @ change),
                rmatvec=lambda errors: slopes @ normal.solve(here.T @ errors),
                dtype=float,
            )

        def errors(values: Array) -> Array:
            return (self._errors(moved(values)) * weights[:, None]).ravel()

        start = np.zeros(slopes.shape[0])
        scale = 1 + np.linalg.norm(errors(start))  # so that the first step may be a whole one
        options = {"maxiter": 10, "regularize": False}
        fit = least_squares(
            errors, start, jacobian, x_scale=scale, ftol=_FINEST, max_nfev=8, tr_options=options
        )
        return moved(fit.x)

    def _offsets(self, poses: Array) -> tuple[Array, Array]:
        """Each edge's end in its start's body frame, and the turn into that frame, as complex."""
        places = poses[:, 0] + 1j * poses[:, 1]
        turns = np.exp(-1j * poses[self._starts, 2])
        return (places[self._ends] - places[self._starts]) * turns, turns

    def _errors(self, poses: Array) -> Array:
        """(edges, 3), in standard deviations."""
        offsets, _ = self._offsets(poses)
        yaws = poses[self._ends, 2] - poses[self._starts, 2]
        errors = np.column_stack([offsets.real, offsets.imag, yaws]) - self._means
        errors[:, 2] = _wrapped(errors[:, 2])
        return np.einsum("eij,ej->ei", self._whitening, errors)

    def _jacobian(self, poses: Array, weights: Array) -> sparse.csr_matrix:
        """Of the weighted errors, by the free poses."""
        offsets, turns = self._offsets(poses)
        cos, sin, zero = turns.real, turns.imag, np.zeros(len(turns))
        blocks = np.array(
            [
                [-cos, sin, offsets.imag, cos, -sin, zero],
                [-sin, -cos, -offsets.real, sin, cos, zero],
                [zero, zero, zero - 1, zero, zero, zero + 1],
            ]
        ).transpose(2, 0, 1)
        blocks = weights[:, None, None] * self._whitening @ blocks
        columns = 3 * np.column_stack([self._starts, self._ends])[..., None] + np.arange(3)
        columns = np.repeat(columns.reshape(-1, 6), 3, axis=0)
        rows = np.arange(0, blocks.size + 1, 6)
        whole = sparse.csr_matrix(
            (blocks.ravel(), columns.ravel(), rows), (len(columns), poses.size)
        )
        return whole[:, np.repeat(self._is_free, 3)]


def _wrapped(angles: Array) -> Array:
    return np.angle(np.exp(1j * angles))
