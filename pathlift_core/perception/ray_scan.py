"""What a LiDAR's cloud or a planar scanner's sweep shows."""

import math
from functools import cached_property

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import MAX_TILT
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Readings
from pathlift_core.perception.scan import Absence, Label, Scan, at_height, lane, ranges_from
from pathlift_core.perception.settings import PerceptionSettings


class RayScan(Scan):
    """Any returns from one origin. They add and clear obstacles, and vouch for no floor."""

    _beam = Readings.BEAM  # rad from one cell of bearing to the next
    _reach = math.inf  # m, to which a ray that meets nothing is clear

    def __init__(
        self,
        sensor: str,
        returns: Array,
        eye: Array,
        pose: Pose,
        stamp: float,
        robot: Robot,
        settings: PerceptionSettings,
    ) -> None:
        """`returns` are (N, 3) and finite. A ray that meets nothing ends far away."""
        super().__init__(sensor, pose, stamp, robot, settings)
        self.eye = eye
        returns = returns[~self._is_on_the_body(returns)]
        self._points = returns.T
        self._ranges = lengths(returns)
        rows, columns, ranges = self._polar(returns)
        rays = (returns - eye) / np.maximum(ranges, 1e-6)[:, None]
        self.is_planar = np.linalg.eigvalsh(rays.T @ rays)[0] <= len(rays) * (self._beam / 2) ** 2
        # Each cell holds the nearest return in it or beside it. The outer rows stay empty.
        self._first_row = int(rows.min(initial=0)) - 2
        shape = (rows.max(initial=0) - self._first_row + 3, round(math.tau / self._beam))
        nearest: Array = np.full(shape, np.inf, np.float32)
        cells = (rows - self._first_row) * shape[1] + columns
        np.minimum.at(nearest.reshape(-1), cells, np.minimum(ranges, self._reach, dtype="f4"))
        self._is_met = nearest < np.inf
        wrapped = cv2.copyMakeBorder(nearest, 0, 0, 1, 1, cv2.BORDER_WRAP)
        nearest = cv2.erode(wrapped, np.ones((3, 3), np.uint8))[:, 1:-1]
        self._nearest = np.where(nearest < np.finfo("f4").max, nearest, np.nan)

    def obstacles(self) -> tuple[Array, Array]:
        raised = self._raised()
        is_solid = (raised > self._robot.step_height) & (raised < self._robot.height)
        found = self._points.compress(is_solid & (self._ranges < self._settings.sight), axis=1).T
        return found, np.full(len(found), Label.SOLID)

    def noise_at(self, ranges: Array) -> float:
        return Memory.FLOOR_CELL + self._settings.depth_noise

    def depths_beyond(self, points: Array) -> Array:
        rows, columns, ranges = self._polar(points)
        rows = (rows - self._first_row).clip(0, len(self._nearest) - 1)
        return np.asarray(self._nearest[rows, columns] - ranges)

    def absence(self, points: Array, is_drop: Array) -> Absence:
        beyond = self.depths_beyond(points)
        is_gone = beyond > self.noise_at(points[:, 0])
        return Absence(np.isfinite(beyond), is_gone, np.zeros(len(points), bool))

    def rereads(self, points: Array) -> Array:
        """A cloud's beams may pass over what they met from afar.

        The beams to both sides must have returned, or a blind patch would eat a wall as it moved.
        """
        is_met = self._is_met.any(axis=0)
        beside = self._polar(points)[1] + np.array([[-2], [0], [2]])
        is_amid = is_met.take(beside, mode="wrap").all(axis=0)
        return self.is_planar & is_amid & (self.depths_beyond(points) > -Memory.SAME_SURFACE)

    def in_view(self, points: Array) -> Array:
        return np.isfinite(self.depths_beyond(points))

    def _polar(self, points: Array) -> tuple[Array, Array, Array]:
        """The cells of elevation and of bearing, and the ranges."""
        offsets = points[:, :3] - self.eye
        level = lengths(offsets)
        rows = np.rint(np.arctan2(offsets[:, 2], level) / Readings.BEAM).astype(np.intp)
        count = round(math.tau / self._beam)
        turns = np.arctan2(offsets[:, 1], offsets[:, 0]) / math.tau
        return rows, np.rint(turns * count).astype(np.intp) % count, np.hypot(level, offsets[:, 2])


class SweepScan(RayScan):
    """A planar scan. If it is level, it takes the floor under its rays to be free."""

    def __init__(
        self, sensor: str, sweep: PlanarScan, pose: Pose, robot: Robot, settings: PerceptionSettings
    ) -> None:
        self._sweep = sweep
        self._beam = max(Readings.BEAM, abs(sweep.angle_increment))
        self._reach = sweep.reach
        self._is_level = abs(sweep.mount.scanner_matrix[2, 2]) > math.cos(MAX_TILT)
        ends = sweep.ends()
        ends = ends[np.isfinite(ends[:, 0])]
        super().__init__(sensor, ends, sweep.mount.position, pose, sweep.stamp, robot, settings)

    def obstacles(self) -> tuple[Array, Array]:
        """A level scanner that is mounted above the body, or below a step, still meets walls."""
        if not self._is_level:
            return super().obstacles()
        found = self._points.compress(self._ranges < self._settings.sight, axis=1).T
        return found, np.full(len(found), Label.SOLID)

    def shows(self, places: Array) -> Array:
        columns = self._polar(at_height(places, self.eye[2]))[1]
        clear = self._clear_ranges.take(columns) + self._settings.depth_noise
        return np.asarray(self._is_level & (ranges_from(self.eye, places) < clear))

    def lane_starts(self) -> Array:
        sweep = self._sweep
        ahead, points = lane(self._robot.outline, self._settings.sight, sweep.mount.z)
        x, y = ((points - self.eye) @ sweep.mount.scanner_matrix[:3, :2]).T
        angles = np.arctan2(y, x).reshape(3, -1) - sweep.angle_min
        angles = math.copysign(1, sweep.angle_increment) * angles % math.tau
        is_swept = angles <= abs(sweep.angle_increment) * len(sweep.ranges)
        is_covered = np.logical_and.accumulate(is_swept[:, ::-1], axis=1)[:, ::-1] & self._is_level
        return np.where(is_covered, ahead, math.inf).min(axis=1)

    @cached_property
    def _clear_ranges(self) -> Array:
        """For each cell of bearing; NaN where no ray says."""
        return np.asarray(np.fmin.reduce(self._nearest, axis=0))
