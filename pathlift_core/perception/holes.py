"""What the holes in a depth image stand for.

Most are floor that shines. But a camera also returns nothing from what is black, or too near.
"""

from functools import cached_property

import cv2
import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.perception.constants import Holes, Readings


class HoleReading:
    def __init__(self, depth: Array, heights: Array) -> None:
        """Both are upright images with NaN in the holes; `heights` are above the ground, m."""
        self._depth = depth
        self._heights = heights
        self._lowest = kernels.lowest_readings(depth)  # the row, in each column

    @cached_property
    def filled(self) -> Array:
        """Depth in which a hole in the floor takes the reading above it. The others stay NaN.

        Floor ends at the foot of something. A hole that reaches up a wall hides that foot.
        """
        depth = self._depth
        rows = len(depth)
        filled = kernels.filled_downward(depth, self._heights, Holes.NARROW * rows, Holes.RAISED)
        screened = self._screens[0]
        if len(screened):
            is_below = np.arange(rows)[:, None] > self._lowest[screened]
            filled[:, screened] = np.where(is_below, np.nan, filled[:, screened])
        return filled

    @property
    def has_screen(self) -> bool:
        return any(map(len, self._screens))

    def screens(self) -> list[tuple[Array, Array]]:
        """Rows and columns in the holes that may be something too near: all, and a person's."""
        middles = (self._lowest + len(self._depth)) // 2
        return [(middles[columns], columns) for columns in self._screens]

    @cached_property
    def _screens(self) -> tuple[Array, Array]:
        """The columns in which a hole rises from the bottom of the view: all, and a person's."""
        rows, width = self._depth.shape
        tops = self._lowest
        shares = (rows - 1 - tops) / rows
        if shares.max() < Holes.NARROW:
            return np.empty(0, np.intp), np.empty(0, np.intp)
        is_floor_above = self._heights[tops, np.arange(width)] < Holes.RAISED
        is_tall = (shares > Holes.NARROW) & ~is_floor_above
        floor_share = np.count_nonzero(np.abs(self._heights) < Holes.RAISED / 4) / (rows * width)
        if floor_share < Readings.FEW and (is_floor_above & (shares > Holes.WIDE)).any():
            tall = _wide_runs(is_tall, Holes.WIDE)
            return tall, tall
        is_person = is_tall & (shares > Holes.PERSON[1])
        near, least_share = Holes.NEAR_SIGHT
        may_be_blind = np.count_nonzero(self._depth < near) < least_share * rows * width
        is_any = is_tall | (may_be_blind & (shares > Holes.WIDE))
        return _wide_runs(is_any, Holes.NARROW), _wide_runs(is_person, Holes.PERSON[0])


def _wide_runs(marked: Array, least_share: float) -> Array:
    """The columns of the runs that are that wide, and that reach in from the border."""
    width = len(marked)
    labels = cv2.connectedComponents(marked[None].astype(np.uint8))[1][0]
    border = round(Holes.BORDER * width)
    is_kept = np.bincount(labels) >= least_share * width
    is_kept &= np.bincount(labels[border : width - border], minlength=len(is_kept)) > 0
    return np.flatnonzero(marked & is_kept[labels])
