"""Puts zones into the local map as obstacles, which the search and the check heed. All in odom."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.footprint import OUTLINE_SPACING, Footprint
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.polygons import gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.constants import Memory
from pathlift_core.perception.local_map import DistanceField, LocalMap
from pathlift_core.safety.check import ROOMY
from pathlift_core.types import Area

_SUBPIXEL_BITS = 4


class Fenced(NamedTuple):
    local_map: LocalMap
    trespassed: list[Area]  # The body is in these, so they have no fence.
    door: Area | None  # the nearest that is shut


class Fences:
    """A fence stands its area's margin outside it, but is never put up against the body.

    So a margin that has grown waits for the robot to move off, and never yields to its approach.
    """

    def __init__(self, body: Footprint, clearance: float) -> None:
        """`clearance` is the guard's margin."""
        self._body = body
        self._border = resample(body.border, OUTLINE_SPACING)
        self._clearance = clearance
        self._margins: dict[str, float] = {}  # those in force, by name

    def put_up(self, areas: Sequence[Area], local_map: LocalMap) -> Fenced:
        pose = local_map.pose
        areas = [area for area in areas if not area.is_door or self._is_shut(area, local_map)]
        before, self._margins = self._margins, {}
        fenced, trespassed, doors = [], [], []
        for area in areas:
            distance = float(gaps_to(area.corners, pose.position[None])[0])
            room = distance - self._body.outer_radius - self._clearance  # beyond that for a turn
            margin = min(area.margin, max(before.get(area.name, 0.0), room))
            if margin > room:
                margin = min(margin, self._gap(area, pose) - self._clearance / 2)
            if margin < 0 or not distance:
                trespassed.append(area)
            else:
                fenced.append(replace(area, margin=margin))
                self._margins[area.name] = min(margin, self._margins.get(area.name, margin))
            doors += [(distance, area)] * area.is_door
        if fenced:
            near = _posts(fenced, pose, Memory.OBSTACLE_CELL)
            places = np.concatenate([local_map.places, near])
            far, cell = local_map.obstacles.far, local_map.obstacles.cell
            local_map = replace(
                local_map,
                obstacles=DistanceField.from_points(places, pose.position, far, cell),
                places=places,
                distant=np.vstack([local_map.distant, _posts(fenced, pose, Memory.FLOOR_CELL)]),
            )
        door = min(doors, key=lambda one: one[0])[1] if doors else None
        return Fenced(local_map, trespassed, door)

    def _gap(self, area: Area, pose: Pose) -> float:
        """From the body's outline, m."""
        if self._body.contains(pose.to_body(area.corners)).any():
            return 0.0
        return float(gaps_to(area.corners, pose.to_world(self._border)).min())

    def _is_shut(self, door: Area, local_map: LocalMap) -> bool:
        """Whether what stands in and about it parts the way before it from the way beyond."""
        radius = self._body.inner_radius + self._clearance
        way = resample(door.way, Memory.FLOOR_CELL)
        in_sight = Memory.OBSTACLE_CELL * Memory.OBSTACLE_HALF - radius - ROOMY
        way = way[lengths(way - local_map.pose.position) < in_sight]
        way = way[gaps_to(door.corners, way) < radius + ROOMY]
        if not len(way) or local_map.obstacles.at(way).min() > radius:
            return False
        sides = zip(way.min(axis=0) - 2 * ROOMY, way.max(axis=0) + 2 * ROOMY, strict=True)
        axes = [np.arange(low, high, Memory.OBSTACLE_CELL) for low, high in sides]
        cells = np.stack(np.meshgrid(*axes), axis=-1)
        is_free = local_map.obstacles.at(cells) > radius
        rooms = cv2.connectedComponents(is_free.astype(np.uint8))[1]
        before, beyond = (rooms[is_free & (lengths(cells - end) < radius)] for end in way[[0, -1]])
        return not np.isin(before, beyond).any()


def _posts(areas: Sequence[Area], pose: Pose, cell: float) -> Array:
    """(N, 2) cells of a grid around the robot that lie within each area's margin of its outline."""
    corner = cell * (np.rint(pose.position / cell) - Memory.OBSTACLE_HALF)
    grid = np.zeros((2 * Memory.OBSTACLE_HALF,) * 2, np.uint8)
    for area in areas:
        pixels = np.rint((area.corners - corner) / cell * 2**_SUBPIXEL_BITS).astype(np.int32)
        width = max(2 * round(min(area.margin, Memory.DISTANT) / cell), 1)
        cv2.polylines(grid, [pixels], True, 1, width, shift=_SUBPIXEL_BITS)
    return np.asarray(corner + cell * np.argwhere(grid)[:, ::-1])
