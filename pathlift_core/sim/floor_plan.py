"""Where a robot of a given height fits in a world, from the true geometry."""

from functools import cached_property

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import nearest_on_segments, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.world import World

CELL = 0.05  # m
_MAX_SIDE = 200.0  # m
_SURROUNDINGS = 4.0  # m


class FloorPlan:
    """Grids are indexed [x, y], and `corner` is the centre of cell [0, 0].

    With `around`, a polyline, the grids cover only its surroundings. `touches` holds everywhere.
    """

    def __init__(self, world: World, robot: Robot, around: Array | None = None) -> None:
        self._world = world
        self._robot = robot
        self._is_cropped = around is not None
        triangles = world.surface.triangles
        low = triangles[..., :2].min(axis=(0, 1))
        high = triangles[..., :2].max(axis=(0, 1))
        if around is not None:
            low = np.maximum(low, around.min(axis=0) - _SURROUNDINGS)
            high = np.minimum(high, around.max(axis=0) + _SURROUNDINGS)
        self.corner: Array = low - CELL
        extent = high - self.corner
        if extent.max() > _MAX_SIDE:
            raise ValueError(
                f"the world is {extent.max():.0f} m across, and the limit is {_MAX_SIDE:.0f} m:"
                " is it in metres?"
            )
        shape = (extent / CELL).astype(int) + 2
        self.outline = _outline(triangles, robot.step_height, robot.height)
        self._lows = self.outline.min(axis=1)
        self._highs = self.outline.max(axis=1)

        centres = self.corner + CELL * np.moveaxis(np.indices(tuple(shape)), 0, -1).reshape(-1, 2)
        origins = np.column_stack([centres, np.full(len(centres), robot.height)])
        drop = world.cast(origins, np.array([0.0, 0, -1])).distance
        on_floor = np.abs(drop - robot.height) <= robot.step_height
        free = on_floor.reshape(shape).astype(np.uint8)
        cv2.polylines(free, list(self.cells(self.outline)[..., ::-1].astype(np.int32)), False, 0)
        free[[0, -1]] = free[:, [0, -1]] = 0
        in_cells = cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        self.clearance: Array = CELL * in_cells  # m

    def cells(self, points: Array) -> Array:
        return np.rint((points - self.corner) / CELL).astype(np.intp)

    def clearance_at(self, points: Array) -> Array:
        """Distance to the nearest obstacle or edge of the floor, to within a cell."""
        cells = self.cells(points).clip(0, np.array(self.clearance.shape) - 1)
        return self.clearance[cells[..., 0], cells[..., 1]]

    def gap(self, position: Array, reach: float) -> float:
        """The exact distance to the nearest triangle at the body's height, up to `reach`."""
        edges = self._edges_near(position, reach)
        return float(nearest_on_segments(edges[:, 0], edges[:, 1], position)[1].min(initial=reach))

    def touches(self, pose: Pose) -> bool:
        """Whether the robot's body meets a triangle here, or its centre has left the floor."""
        radius = self._robot.outline.outer_radius
        clearance = self.clearance_at(pose.position)
        if clearance == 0 and self._is_cropped:  # The grid may end where the floor does not.
            return self._whole.touches(pose)
        if clearance == 0 or clearance > radius + 3 * CELL:
            return bool(clearance == 0)
        if not self._robot.footprint:
            return self.gap(pose.position, radius) < radius
        edges = pose.to_body(self._edges_near(pose.position, radius))
        points = np.concatenate([np.empty((0, 2)), *(resample(edge, 0.002) for edge in edges)])
        return bool(self._robot.outline.contains(points).any())

    @cached_property
    def _whole(self) -> "FloorPlan":
        return FloorPlan(self._world, self._robot)

    def _edges_near(self, position: Array, reach: float) -> Array:
        near = (self._lows <= position + reach) & (self._highs >= position - reach)
        return self.outline[near.all(axis=1)]


def _outline(triangles: Array, bottom: float, top: float) -> Array:
    """(N, 2, 2) edges, seen from above, of the parts of the triangles between two heights."""
    heights = triangles[..., 2]
    triangles = triangles[(heights.max(axis=1) > bottom) & (heights.min(axis=1) < top)]
    starts = triangles
    steps = np.roll(triangles, -1, axis=1) - triangles
    rise = np.where(steps[..., 2] == 0, 1e-12, steps[..., 2])

    def points(fractions: Array) -> Array:
        return starts[..., :2] + fractions[..., None] * steps[..., :2]

    crossings = [(level - starts[..., 2]) / rise for level in (bottom, top)]
    enter = np.maximum(np.minimum(*crossings), 0)
    leave = np.minimum(np.maximum(*crossings), 1)
    edges = [np.stack([points(enter), points(leave)], axis=-2)[enter <= leave]]
    for level, fractions in zip((bottom, top), crossings, strict=True):
        above = starts[..., 2] > level
        crosses = above != np.roll(above, -1, axis=1)  # true for two edges of a triangle, or none
        edges.append(points(fractions)[crosses].reshape(-1, 2, 2))
    return np.concatenate(edges)
