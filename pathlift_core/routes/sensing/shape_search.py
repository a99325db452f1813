"""Finds where some scans fit others, with no pose to start from."""

import math
from collections.abc import Sequence

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.sensing.scan import PAINT, PLANE, Scan, SurfacePoints

_CELL = 0.2  # m; it looks eight of them to each side
_HEADINGS = 120
_POINTS = 120
_RANGE = 9.0  # m, at which half a step in heading moves a point by a cell


class ShapeSearch:
    def __init__(self, live: SurfacePoints, is_planar: bool) -> None:
        """It goes by a planar LiDAR's points, or else by a depth camera's."""
        is_used = ((live.bands == PLANE) == is_planar) & (live.bands != PAINT)
        live = live.select(is_used & (np.abs(live.places) < _RANGE))
        live = live._replace(bands=live.bands * is_planar).thinned(_CELL)
        # Each way of facing gets points by the root of its share, so that a corridor's doors count.
        axis = np.angle(np.sum(live.normals**4)) / 4
        facings = np.rint((np.angle(live.normals) - axis) / (math.pi / 2)).astype(int) % 4
        order = np.argsort(facings, kind="stable")
        shares = np.cumsum(np.bincount(facings)[facings[order]] ** -0.5)
        marks = np.linspace(0, shares.max(initial=0), _POINTS * bool(len(order)), endpoint=False)
        self._kernel = kernels.ShapeSearch(
            live.select(order[np.searchsorted(shares, marks)]), _HEADINGS, _CELL
        )

    def peaks(
        self, scans: Sequence[tuple[Pose, Scan]], yaw: float = 0.0, spread: float = math.inf
    ) -> list[tuple[float, UncertainPose]]:
        """The best few poses within 1.5 m of the scans' origin, each after a score of up to 1.

        Their headings lie within `spread` of `yaw`.
        """
        found = self._kernel.peaks([(pose, scan.compiled) for pose, scan in scans], 4, yaw, spread)
        return [
            (score, UncertainPose.within(Pose(*pose), _CELL, math.tau / _HEADINGS))
            for score, *pose in found.tolist()
            if score > 0
        ]
