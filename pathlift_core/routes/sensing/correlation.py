"""How well two grids of patches fit each other, and at what shift."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.sparse import csr_matrix

from pathlift_core.common.arrays import Array

_TILES = (3, 5)  # down and across
_SLACK = (3, 5)  # patches, down and across: the window in which each tile finds its own best fit


def correlate(live: Array, taught: Array, stride: int) -> tuple[Array, Array]:
    """Fit (rows, columns, length) unit patches to K such grids, of which each `stride`th is given.

    Returns K scores of up to 1, and (K, S) curves of the fit against the scenery's shift to the
    right, in columns from -(S // 2). Near things shift more than far ones, so tiles have slack.
    """
    rows, columns, length = live.shape
    summing, overlap = _summing(rows, columns, stride)
    cosines = taught.reshape(-1, length) @ live.reshape(-1, length).T
    tiles = (summing @ cosines.reshape(len(taught), -1).T).T
    tiles = tiles.reshape(len(taught), -1, *overlap.shape)
    loose = maximum_filter(tiles, (1, 1, *_SLACK))
    # Slack alone would flatten the peak, both across the image and along the route.
    curves = ((loose + tiles).sum(axis=1) / (2 * overlap)).max(axis=1)
    return curves.max(axis=1), curves


def peaks(curves: Array) -> Array:
    """Where each curve is highest, from its middle and between its samples."""
    best = curves[:, 1:-1].argmax(axis=1) + 1
    left, top, right = np.take_along_axis(curves, best[:, None] + (-1, 0, 1), axis=1).T
    between = (right - left) / (2 * np.maximum(2 * top - left - right, 1e-9))
    return best + between.clip(-1, 1) - curves.shape[1] // 2


@lru_cache(maxsize=4)
def _summing(rows: int, columns: int, stride: int) -> tuple[csr_matrix, Array]:
    """A matrix that sums the cosines of all pairs of patches by tile and shift; and a divisor.

    Chance sums grow as the root of the overlap, so dividing by it favours no shift.
    """
    axes = (range(0, rows, stride), range(0, columns, stride), range(rows), range(columns))
    row, column, live_row, live_column = np.reshape(np.meshgrid(*axes, indexing="ij"), (4, -1))
    reach = np.array([[rows // 4], [columns // 2]])
    shifts = np.array([live_row - row, live_column - column])
    pairs = np.flatnonzero((np.abs(shifts) <= reach).all(axis=0))
    tile = row * _TILES[0] // rows * _TILES[1] + column * _TILES[1] // columns
    shape = (_TILES[0] * _TILES[1], *(2 * reach.ravel() + 1))
    sums = np.ravel_multi_index((tile[pairs], *(shifts + reach)[:, pairs]), shape)
    ones = np.ones(len(pairs), np.float32)
    matrix = csr_matrix((ones, (sums, pairs)), (np.prod(shape), len(row)))
    counts = np.bincount(sums, minlength=matrix.shape[0]).reshape(shape).sum(axis=0)
    return matrix, np.sqrt(counts * counts.max(), dtype=np.float32)
