"""The local map, as the check sees it on a station's approach. All in odom.

The lane is the floor that the body covered in teaching. What stood beside it then counts as
standing just outside the margin, so the body may keep to the lane, and go no closer.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory
from pathlift_core.perception.local_map import DistanceField, LocalMap, flat_cells
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Approach

PLAY = 0.02  # m by which the body may leave the lane there
AHEAD = 0.8  # m of the lane that are looked at
_NOISE = 0.05  # m by which a thing may seem to have moved, or to stand in the lane
_SUBPIXEL_BITS = 4


def excused(frame: DepthFrame, approach: Approach, settings: GuardSettings) -> DepthFrame | None:
    """Without its too near readings, if it faces a taught thing that it may be too near to see.

    This approach is in the body frame.
    """
    mount = frame.mount
    ahead, left = Pose(mount.x, mount.y, mount.yaw).to_body(approach.things).T
    if not ((np.abs(left) < ahead) & (ahead < settings.dead_zone)).any():
        return None
    return replace(frame, depth=np.where(frame.depth == -np.inf, np.nan, frame.depth))


def in_lane(
    local_map: LocalMap, approach: Approach, body: Footprint, settings: GuardSettings
) -> LocalMap:
    """The lane's floor is taken on trust, and so is room to turn at its two ends."""
    here = local_map.pose.position
    cell = (body.outer_radius + AHEAD + 2 * _NOISE) / Memory.OBSTACLE_HALF
    lane = _Lane(approach.poses, body, here, cell)
    reach = settings.margin + PLAY

    # Where no sensor sees the floor, what stood there is taken to stand there still.
    things = approach.things[lane.gaps(approach.things) > -_NOISE]
    seen = np.vstack([local_map.places, *(mover.outline for mover in local_map.movers)])
    places = np.vstack([seen, things[local_map.is_unseen(things)]])
    gaps = lane.gaps(places)
    is_taught = (gaps > -_NOISE) & (gaps < reach)
    if len(approach.things):
        is_taught[is_taught] = _is_within(places[is_taught], things, _NOISE + Memory.FLOOR_CELL / 2)
    rim = lane.outline(reach)
    rim = rim[_is_within(rim, places[is_taught], reach + _NOISE)]
    places = np.vstack([places[~is_taught], rim])

    unseen = local_map.unseen.places
    is_trusted = lane.gaps(unseen) < reach
    for end in approach.line[[0, -1]]:
        is_trusted |= lengths(unseen - end) < body.outer_radius + 2 * reach
    far = local_map.obstacles.far
    return replace(
        local_map,
        places=places,
        obstacles=DistanceField.from_points(places, here, far, cell),
        unseen=DistanceField.from_points(unseen[~is_trusted], here, far, local_map.unseen.cell),
    )


class _Lane:
    """As a grid of distances, which are negative inside it."""

    def __init__(self, poses: Array, body: Footprint, centre: Array, cell: float) -> None:
        self._cell = cell
        self._corner = cell * (np.rint(centre / cell) - Memory.OBSTACLE_HALF)
        inside = np.zeros((2 * Memory.OBSTACLE_HALF,) * 2, np.uint8)
        for x, y, yaw in poses.tolist():
            turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
            pixels = (body.border @ turn + (x, y) - self._corner)[:, ::-1] / cell
            corners = np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
            cv2.fillPoly(inside, [corners], 1, shift=_SUBPIXEL_BITS)
        outward, inward = (
            cv2.distanceTransform(one, cv2.DIST_L2, 5) for one in (1 - inside, inside)
        )
        self._gaps = cell * (outward - np.maximum(inward - 1, 0))
        self._gaps[[0, -1]] = self._gaps[:, [0, -1]] = np.inf  # for all that lies off the grid

    def gaps(self, places: Array) -> Array:
        return self._gaps.take(flat_cells(places, self._corner, self._cell, len(self._gaps)))

    def outline(self, gap: float) -> Array:
        """(N, 2) places that lie so far outside it."""
        is_on = (self._gaps >= gap) & (self._gaps < gap + 1.5 * self._cell)
        return np.asarray(self._corner + self._cell * np.argwhere(is_on))


def _is_within(places: Array, others: Array, reach: float) -> Array:
    return np.isfinite(KDTree(others).query(places, distance_upper_bound=reach)[0])
