"""What the robot has seen around it, in odom: obstacles as points, and seen floor as a grid."""

import math

import cv2
import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.levelling import Leveller
from pathlift_core.safety.scan import SIGHT, Scan
from pathlift_core.safety.surroundings import DistanceField, Surroundings

_KEPT_RANGE = 3.5  # m; what the robot leaves farther behind has drifted with the odometry
_VOXEL = np.array([0.025, 0.025, 0.15])  # m
_SILENCE = 0.7  # s for which a point must seem gone
_CELL = 0.05  # m
_HALF = round(_KEPT_RANGE / _CELL)
_OFFSETS = _CELL * (np.moveaxis(np.indices((2 * _HALF + 1,) * 2), 0, -1) - _HALF)
_RANGES = np.linalg.norm(_OFFSETS, axis=-1)
_IN_SIGHT = _RANGES < SIGHT - 0.2
_UNSEEN, _ASSUMED, _SEEN = 0, 1, 2


class ObstacleMemory:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._leveller = robot, Leveller()
        self._points = np.empty((0, 4))  # x, y, z, and when each last did not seem gone
        self._floor = np.zeros(_IN_SIGHT.shape, np.uint8)
        self._centre = np.zeros(2)  # of that grid, in cells

    def update(self, frame: DepthFrame, pose: Pose, extra: Array | None = None) -> Surroundings:
        """`extra` is (N, 2) body-frame obstacles, which hold for this frame only."""
        scan = Scan(frame, self._robot, self._leveller)
        self._update_floor(scan, pose)
        self._update_points(scan, pose, frame.stamp)

        points = self._points[:, :2]
        if extra is not None:
            points = np.vstack([points, pose.to_world(extra)])
        corner, unseen = _CELL * (self._centre - _HALF), self._floor == _UNSEEN
        blind_range = scan.blind_range(0.0) + _CELL / 2
        return Surroundings(
            pose,
            frame.stamp,
            scan.is_crowded,
            blind_range,
            obstacles=DistanceField.from_points(points, pose.position),
            unseen=DistanceField(unseen, corner, _CELL),
            unseeable=DistanceField(unseen & (blind_range > _RANGES), corner, _CELL),
            assumed=DistanceField(self._floor == _ASSUMED, corner, _CELL),
        )

    def _update_points(self, scan: Scan, pose: Pose, now: float) -> None:
        old = self._points
        places = pose.to_body(old[:, :2])
        in_view, gone, seems_gone = scan.absence(np.column_stack([places, old[:, 2]]))
        old[~seems_gone, 3] = now
        kept = ~gone & (np.abs(now - old[:, 3]) < _SILENCE) & (np.hypot(*places.T) < _KEPT_RANGE)
        new = scan.obstacles()
        new = np.column_stack([pose.to_world(new[:, :2]), new[:, 2], np.full(len(new), now)])
        # When someone walks off, their feet may be out of view. Those become unseen floor, which
        # the robot does not enter either, but goes to look at.
        cells, stayed = self._cells(old), np.concatenate([new, old[in_view & kept]])
        vacated = self._near(cells[in_view & ~kept], 1) & ~self._near(self._cells(stayed), 3)
        remnants = ~in_view & vacated.take(cells)
        self._floor.flat[cells[remnants]] = _UNSEEN
        points = np.concatenate([new, old[kept & ~remnants]])
        voxels = np.rint((points[:, :3] - (pose.x, pose.y, 0)) / _VOXEL).astype(np.int64)
        self._points = points[np.unique(voxels @ (2**32, 2**16, 1), return_index=True)[1]]

    def _cells(self, points: Array) -> Array:
        """Flat indices into the floor's grid."""
        cells = (np.rint(points[:, :2] / _CELL) - self._centre + _HALF).astype(np.intp)
        return np.ravel_multi_index(tuple(cells.T), self._floor.shape, mode="clip")

    def _near(self, cells: Array, reach: int) -> Array:
        marked = np.zeros_like(self._floor)
        marked.flat[cells] = 1
        return cv2.dilate(marked, np.ones((2 * reach + 1,) * 2, np.uint8)) > 0

    def _update_floor(self, scan: Scan, pose: Pose) -> None:
        centre = np.rint(pose.position / _CELL)
        shift = (self._centre - centre).clip(-3 * _HALF, 3 * _HALF)
        move = np.column_stack([np.eye(2), shift[::-1]])
        floor = cv2.warpAffine(self._floor, move, self._floor.shape, flags=cv2.INTER_NEAREST)
        self._floor, self._centre = floor, centre
        if floor[_HALF, _HALF] == _UNSEEN:  # The robot has just started, or was moved by hand.
            radius = self._robot.outline.outer_radius
            ring = math.hypot(scan.blind_range(radius + 2 * _CELL), radius) + 3 * _CELL
            floor[(ring > _RANGES) & (floor == _UNSEEN)] = _ASSUMED
        wanted = _IN_SIGHT & (floor != _SEEN)
        wanted[wanted] = scan.shows(pose.to_body(_CELL * centre + _OFFSETS[wanted]))
        floor[wanted] = _SEEN
