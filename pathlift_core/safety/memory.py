"""What the robot has seen around it, in odom: obstacles as points, and seen floor as a grid."""

import math
from collections import defaultdict
from functools import partial

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.tilt import TiltEstimator
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.depth_observation import SIGHT, DepthObservation
from pathlift_core.safety.lidar_memory import LidarMemory
from pathlift_core.safety.local_map import DistanceField, LocalMap, flat_cells
from pathlift_core.safety.voxel_filter import KEPT_RANGE, VoxelFilter

_SILENCE = 0.7  # s for which a point must seem gone
_BODY_DEPTHS = np.array([0.15, 0.3, 0.45])  # m from the near side of a person to the far side
_WIDEST_GAP = 0.5  # m; nothing is decided by a wider one
_CELL = 0.05  # m
_HALF = round(KEPT_RANGE / _CELL)
_OFFSETS = _CELL * (np.moveaxis(np.indices((2 * _HALF + 1,) * 2), 0, -1) - _HALF).copy()
_RANGES = np.linalg.norm(_OFFSETS, axis=-1)
_IN_SIGHT = _RANGES < SIGHT - 0.2
_UNSEEN = 0
_ASSUMED = 1
_SEEN = 2


class ObstacleMemory:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._tilt = TiltEstimator()
        self._points = np.empty((0, 4))  # x, y, z, and when each last did not seem gone
        self._floor = np.zeros(_IN_SIGHT.shape, np.uint8)
        self._centre = np.zeros(2)  # of that grid, in cells
        self._voxels = VoxelFilter(robot.height)
        self.scanners: dict[str, LidarMemory] = defaultdict(lambda: LidarMemory(robot))  # by name
        self.places = np.empty((0, 2))  # of all obstacles, at the last update

    def update(self, frame: DepthFrame, pose: Pose, extra: Array | None = None) -> LocalMap:
        """`extra` is (N, 2) body-frame obstacles, which hold for this frame only."""
        view = DepthObservation(frame, self._robot, self._tilt)
        self._update_floor(view, pose)
        self._update_points(view, pose, frame.stamp)

        layers = [self._points, *(scanner.points for scanner in self.scanners.values())]
        layers += [] if extra is None else [pose.to_world(extra)]
        self.places = points = np.concatenate([layer[:, :2] for layer in layers])
        corner = _CELL * (self._centre - _HALF)
        unseen = self._floor == _UNSEEN
        blind_range = view.blind_range(0.0) + _CELL / 2
        far = self._robot.outline.outer_radius + _WIDEST_GAP
        field = partial(DistanceField, corner=corner, cell=_CELL, far=far)
        return LocalMap(
            pose,
            frame.stamp,
            view.is_crowded,
            blind_range,
            obstacles=DistanceField.from_points(points, pose.position, far),
            unseen=field(unseen),
            unseeable=field(unseen & (blind_range > _RANGES)),
            assumed=field(self._floor == _ASSUMED),
        )

    def _update_points(self, view: DepthObservation, pose: Pose, now: float) -> None:
        old = self._points
        seen_from_here = old[:, :3].copy(order="F")
        seen_from_here[:, :2] = pose.to_body(old[:, :2])
        in_view, gone, seems_gone = view.absence(seen_from_here)
        np.copyto(old[:, 3], now, where=~seems_gone)
        kept = ~gone & (np.abs(now - old[:, 3]) < _SILENCE) & (lengths(seen_from_here) < KEPT_RANGE)
        found = view.obstacles()
        behind = self._far_sides(found, view, pose)
        if len(behind):
            found = np.concatenate([found, behind])
        new = np.empty((len(found), 4))
        new[:, :2] = pose.to_world(found[:, :2])
        new[:, 2] = found[:, 2]
        new[:, 3] = now
        # When someone walks off, their feet may be out of view. Those become unseen floor, which
        # the robot does not enter either, but goes to look at.
        cells = self._cells(old)
        stayed = self._near(3, self._cells(new), cells[in_view & kept])
        remnants = ~in_view & (self._near(1, cells[in_view & ~kept]) > stayed).take(cells)
        self._floor.put(cells[remnants], _UNSEEN)
        points = np.concatenate([old.compress(kept & ~remnants, axis=0), new])
        self._points = self._voxels.newest(points, pose)

    def _far_sides(self, points: Array, view: DepthObservation, pose: Pose) -> Array:
        """Whoever stands on floor that was seen clear has moved in, and hides more of it."""
        eye = view.eye
        level = points.compress(np.abs(points[:, 2] - min(eye[2], self._robot.height)) < 0.1, 0)
        cells = self._cells(pose.to_world(level[:, :2]))
        was_clear = cv2.erode(self._floor, np.ones((5, 5), np.uint8)).take(cells) == _SEEN
        if not was_clear.any():
            return level[:0]
        rays = level[was_clear][np.unique(cells[was_clear], return_index=True)[1]] - eye
        rays = (1 + _BODY_DEPTHS[:, None] / lengths(rays))[..., None] * rays
        behind = eye + rays.reshape(-1, 3)
        return behind[~view.absence(behind)[1]]

    def _cells(self, points: Array) -> Array:
        """Flat indices into the floor's grid."""
        return flat_cells(points, _CELL * (self._centre - _HALF), _CELL, len(self._floor))

    def _near(self, reach: int, *groups: Array) -> Array:
        marked = np.zeros_like(self._floor)
        for cells in groups:
            marked.ravel()[cells] = 1
        return cv2.dilate(marked, np.ones((2 * reach + 1,) * 2, np.uint8))

    def _update_floor(self, view: DepthObservation, pose: Pose) -> None:
        centre = np.rint(pose.position / _CELL)
        shift = (self._centre - centre).clip(-3 * _HALF, 3 * _HALF)
        if shift.any():
            move = np.array([[1, 0, shift[1]], [0, 1, shift[0]]])
            size = self._floor.shape
            self._floor = cv2.warpAffine(self._floor, move, size, flags=cv2.INTER_NEAREST)
        floor = self._floor
        self._centre = centre
        if floor[_HALF, _HALF] == _UNSEEN:  # The robot has just started, or was moved by hand.
            radius = self._robot.outline.outer_radius
            ring = math.hypot(view.blind_range(radius + 2 * _CELL), radius) + 3 * _CELL
            floor[(ring > _RANGES) & (floor == _UNSEEN)] = _ASSUMED
        wanted = np.flatnonzero(_IN_SIGHT & (floor != _SEEN))
        seen_from = Pose(pose.x - _CELL * centre[0], pose.y - _CELL * centre[1], pose.yaw)
        places = seen_from.to_body(_OFFSETS.reshape(-1, 2).take(wanted, axis=0))
        floor.put(wanted[view.shows(places)], _SEEN)
