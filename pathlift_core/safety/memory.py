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
from pathlift_core.safety.constants import (
    Memory,
)
from pathlift_core.safety.depth_observation import DepthObservation
from pathlift_core.safety.lidar_memory import LidarMemory
from pathlift_core.safety.local_map import DistanceField, LocalMap, flat_cells
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.voxel_filter import VoxelFilter

_CELL = Memory.FLOOR_CELL
_HALF = round(Memory.RANGE / _CELL)  # cells from the floor grid's centre to its edge
_OFFSETS = _CELL * (np.moveaxis(np.indices((2 * _HALF + 1,) * 2), 0, -1) - _HALF).copy()
_RANGES = np.linalg.norm(_OFFSETS, axis=-1)
_PERSON_DEPTHS = np.array(Memory.PERSON_DEPTHS)
# What is known of a cell of the floor:
_UNSEEN = 0
_ASSUMED = 1
_SEEN = 2
# The columns of a remembered point:
_PLACE = slice(0, 2)  # x and y in odom, m
_HEIGHT = 2  # m
_LAST_PRESENT = 3  # s, when it last did not seem gone


class ObstacleMemory:
    def __init__(self, robot: Robot, settings: GuardSettings | None = None) -> None:
        self._robot = robot
        self._settings = settings or GuardSettings()
        self._tilt = TiltEstimator(self._settings.max_tilt)
        self._points = np.empty((0, 4))
        self._voxels = VoxelFilter(robot.height)
        self._floor = np.zeros(_RANGES.shape, np.uint8)
        self._centre = np.zeros(2)  # of the floor's grid, in cells
        self._in_sight = self._settings.sight - 0.2 > _RANGES
        new_scanner = partial(LidarMemory, robot, self._settings.sight)
        self.scanners: dict[str, LidarMemory] = defaultdict(new_scanner)  # by name
        self.places = np.empty((0, 2))  # of all obstacles, at the last update

    def update(self, frame: DepthFrame, pose: Pose, extra: Array | None = None) -> LocalMap:
        """`extra` is (N, 2) body-frame obstacles, which hold for this frame only."""
        view = DepthObservation(frame, self._robot, self._tilt, self._settings)
        self._update_floor(view, pose)
        self._update_points(view, pose, frame.stamp)
        self.places = self._all_places(pose, extra)
        return self._local_map(view, pose, frame.stamp)

    def _update_floor(self, view: DepthObservation, pose: Pose) -> None:
        self._centre_on(pose)
        floor = self._floor
        if floor[_HALF, _HALF] == _UNSEEN:  # The robot has just started, or was moved by hand.
            radius = self._robot.outline.outer_radius
            ring = math.hypot(view.blind_range(radius + 2 * _CELL), radius) + 3 * _CELL
            floor[(ring > _RANGES) & (floor == _UNSEEN)] = _ASSUMED
        cells = np.flatnonzero(self._in_sight & (floor != _SEEN))
        x, y = pose.position - _CELL * self._centre
        places = Pose(x, y, pose.yaw).to_body(_OFFSETS.reshape(-1, 2).take(cells, axis=0))
        floor.put(cells[view.shows(places)], _SEEN)

    def _centre_on(self, pose: Pose) -> None:
        """Shift the floor's grid by whole cells."""
        centre = np.rint(pose.position / _CELL)
        shift = (self._centre - centre).clip(-3 * _HALF, 3 * _HALF)
        if shift.any():
            move = np.array([[1, 0, shift[1]], [0, 1, shift[0]]])
            size = self._floor.shape
            self._floor = cv2.warpAffine(self._floor, move, size, flags=cv2.INTER_NEAREST)
        self._centre = centre

    def _update_points(self, view: DepthObservation, pose: Pose, now: float) -> None:
        old = self._points
        in_body = old[:, :_LAST_PRESENT].copy(order="F")
        in_body[:, _PLACE] = pose.to_body(old[:, _PLACE])
        in_view, is_gone, seems_gone = view.absence(in_body)
        np.copyto(old[:, _LAST_PRESENT], now, where=~seems_gone)
        is_recent = np.abs(now - old[:, _LAST_PRESENT]) < self._settings.forget_after
        is_kept = ~is_gone & is_recent & (lengths(in_body) < Memory.RANGE)
        new = self._new_points(view, pose, now)

        # When someone walks off, their feet may be out of view. Those become unseen floor, which
        # the robot does not enter either, but goes to look at.
        cells = self._cells(old)
        has_stayed = self._near(3, self._cells(new), cells[in_view & is_kept])
        has_left = self._near(1, cells[in_view & ~is_kept])
        is_remnant = ~in_view & (has_left > has_stayed).take(cells)
        self._floor.put(cells[is_remnant], _UNSEEN)

        points = np.concatenate([old.compress(is_kept & ~is_remnant, axis=0), new])
        self._points = self._voxels.newest(points, pose)

    def _new_points(self, view: DepthObservation, pose: Pose, now: float) -> Array:
        found = view.obstacles()
        behind = self._far_sides(found, view, pose)
        if len(behind):
            found = np.concatenate([found, behind])
        points = np.empty((len(found), 4))
        points[:, _PLACE] = pose.to_world(found[:, _PLACE])
        points[:, _HEIGHT] = found[:, _HEIGHT]
        points[:, _LAST_PRESENT] = now
        return points

    def _far_sides(self, points: Array, view: DepthObservation, pose: Pose) -> Array:
        """Whoever stands on floor that was seen clear has moved in, and hides more of it."""
        eye = view.eye
        eye_height = min(eye[2], self._robot.height)
        level = points.compress(np.abs(points[:, _HEIGHT] - eye_height) < 0.1, axis=0)
        cells = self._cells(pose.to_world(level[:, _PLACE]))
        was_clear = cv2.erode(self._floor, np.ones((5, 5), np.uint8)).take(cells) == _SEEN
        if not was_clear.any():
            return level[:0]
        one_in_each_cell = np.unique(cells[was_clear], return_index=True)[1]
        rays = level[was_clear][one_in_each_cell] - eye
        stretches = 1 + _PERSON_DEPTHS[:, None] / lengths(rays)
        behind = eye + (stretches[..., None] * rays).reshape(-1, 3)
        _, is_seen_through, _ = view.absence(behind)
        return behind[~is_seen_through]

    def _all_places(self, pose: Pose, extra: Array | None) -> Array:
        layers = [self._points, *(scanner.points for scanner in self.scanners.values())]
        if extra is not None:
            layers.append(pose.to_world(extra))
        return np.concatenate([layer[:, _PLACE] for layer in layers])

    def _local_map(self, view: DepthObservation, pose: Pose, stamp: float) -> LocalMap:
        is_unseen = self._floor == _UNSEEN
        blind_range = view.blind_range(0.0) + _CELL / 2
        far = self._robot.outline.outer_radius + Memory.WIDEST_GAP
        field = partial(DistanceField, corner=self._corner, cell=_CELL, far=far)
        return LocalMap(
            pose,
            stamp,
            view.is_crowded,
            blind_range,
            obstacles=DistanceField.from_points(self.places, pose.position, far),
            unseen=field(is_unseen),
            unseeable=field(is_unseen & (blind_range > _RANGES)),
            assumed=field(self._floor == _ASSUMED),
        )

    @property
    def _corner(self) -> Array:
        """The centre of the floor grid's first cell, in odom."""
        return _CELL * (self._centre - _HALF)

    def _cells(self, points: Array) -> Array:
        """Flat indices into the floor's grid."""
        return flat_cells(points, self._corner, _CELL, len(self._floor))

    def _near(self, reach: int, *groups: Array) -> Array:
        """A grid that is 1 within `reach` cells of these."""
        marked = np.zeros_like(self._floor)
        for cells in groups:
            marked.ravel()[cells] = 1
        return cv2.dilate(marked, np.ones((2 * reach + 1,) * 2, np.uint8))
