"""A route map's walls and open floor, as a grey picture in the map frame."""

from typing import NamedTuple

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.io import ros_map
from pathlift_core.routes.map.route_map import RouteMap

UNKNOWN = 225  # the grey of what no keyframe saw; floor is 255, and a wall is 0
_FINEST_CELL = 0.04  # m
_MOST_CELLS = 2000  # along a side
_SIGHT = 12.0  # m; farther off, a slight error in heading smears a wall
_BORDER = 1.0  # m
_STROKE = 0.1  # m between a scan's points
_DRIVEN_WIDTH = 0.2  # m that any robot has swept
_SOLID = 0.3  # A cell is black if this share of the scans that reached it ended there.


class FloorPlan(NamedTuple):
    greys: Array  # uint8; columns run along x, and rows against y
    corner: Array  # (x, y) of the top left corner, m
    cell: float  # m

    def cells(self, points: Array) -> Array:
        """The fractional (column, row) of (N, 2) points in the map frame."""
        return (points - self.corner) * (1, -1) / self.cell


class Occupancy(NamedTuple):
    """As an OccupancyGrid: 0 is free, 100 a wall, and -1 was never seen."""

    cells: Array  # int8; columns run along x, and rows along y
    origin: tuple[float, float]  # of the first cell's corner, m
    cell: float  # m

    @classmethod
    def of(cls, route: RouteMap) -> "Occupancy":
        """Where the robot drove is free."""
        plan = floor_plan(route)
        values = np.select([plan.greys == UNKNOWN, plan.greys < 128], [ros_map.UNKNOWN, 100], 0)
        cells = plan.cells(route.poses[:, :2]).astype(np.int32)
        steps = [cells[[e.start, e.end]] for e in route.graph.edges if e.end == e.start + 1]
        driven = np.zeros(values.shape, np.uint8)
        cv2.polylines(driven, steps, False, (1,), max(round(_DRIVEN_WIDTH / plan.cell), 1))
        left, top = plan.corner.tolist()
        origin = (left, top - plan.cell * len(values))
        return cls(np.where(driven, 0, values).astype(np.int8)[::-1], origin, plan.cell)


def floor_plan(route: RouteMap) -> FloorPlan:
    """What most scans saw through, such as someone who walked by, fades."""
    sights = [_sight(route, number) for number in range(len(route))]
    everything = np.vstack(sights)
    low, high = everything.min(axis=0) - _BORDER, everything.max(axis=0) + _BORDER
    cell = max(_FINEST_CELL, float((high - low).max()) / _MOST_CELLS)
    columns, rows = np.ceil((high - low) / cell).astype(int)
    plan = FloorPlan(np.full((rows, columns), UNKNOWN, np.uint8), np.array([low[0], high[1]]), cell)

    reached, ended = np.zeros((2, rows, columns), np.uint16)
    width = max(round(_STROKE / cell), 1)
    for sight in sights:
        cells = plan.cells(sight).astype(np.int32)
        first = np.maximum(cells.min(axis=0) - width, 0)
        last = cells.max(axis=0) + width + 1
        window = np.s_[first[1] : last[1], first[0] : last[0]]
        eye, ends = cells[0] - first, cells[1:] - first
        marks = np.zeros(reached[window].shape, np.uint8)
        for mark, starts in enumerate((np.broadcast_to(eye, ends.shape), ends), 1):
            cv2.polylines(marks, list(np.stack([starts, ends], axis=1)), False, (mark,), width)
        reached[window] += marks > 0
        ended[window] += marks == 2

    is_seen = reached > 0
    solidity = (ended[is_seen] / reached[is_seen] / _SOLID).clip(max=1) ** 2
    plan.greys[is_seen] = 255 - 51 * np.rint(5 * solidity)  # Few greys make a small file.
    return plan


def _sight(route: RouteMap, number: int) -> Array:
    """(N, 2) in the map frame: the keyframe's position, and then the surfaces that it saw."""
    scan = route.scan(number)
    places = np.empty(0, complex) if scan is None else scan.points.places
    places = np.append(0j, places[np.abs(places) < _SIGHT])
    return Pose(*route.poses[number].tolist()).to_world(to_points(places))
