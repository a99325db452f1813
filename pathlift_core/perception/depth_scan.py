"""What one depth frame shows of the space that the robot's body needs."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import cv2
import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.points import from_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.camera_view import stride_of, view_of, working_rays
from pathlift_core.perception.constants import Memory, Readings, Tracking
from pathlift_core.perception.depth_filters import (
    averaged_along_rays,
    between_readings,
    denoised,
    filled_downward,
    nearest_within,
    without_flying_pixels,
)
from pathlift_core.perception.ground_cells import sectors_of
from pathlift_core.perception.ground_estimator import GroundEstimator
from pathlift_core.perception.holes import HoleReading
from pathlift_core.perception.scan import Absence, Label, Scan, at_height
from pathlift_core.perception.settings import PerceptionSettings


class DepthScan(Scan):
    sees_floor = True

    def __init__(
        self,
        frame: DepthFrame,
        robot: Robot,
        estimator: GroundEstimator,
        settings: PerceptionSettings,
        was_driveable: Callable[[Array], Array] | None = None,
        sensor: str = "",
        pose: Pose | None = None,
    ) -> None:
        super().__init__(sensor, pose or Pose(), frame.stamp, robot, settings)
        self._frame = frame
        stride = stride_of(frame.camera)
        thinned = (slice(stride // 2, None, stride),) * 2
        raw = frame.depth[thinned].astype(np.float32)
        self.is_crowded = int(np.count_nonzero(raw == -np.inf)) > Readings.FEW * raw.size
        depth = readings(raw)
        valid = depth > 0
        stacked = np.count_nonzero(valid[1:] & valid[:-1])
        self._is_sparse = stacked < Readings.SPARSE * np.count_nonzero(valid[1:])
        if self._is_sparse:
            block = np.ones((stride, stride), np.uint8)
            depth = nearest_within(readings(frame.depth).astype(np.float32), block)[thinned]
        else:
            depth = denoised(without_flying_pixels(depth))
        self._depth = depth
        self._nearest = nearest_within(depth, np.ones((3, 3), np.uint8))
        every = 1 if self._is_sparse else 2  # of the columns
        sampled = working_rays(frame.camera, every), depth[:, ::every]
        sample = kernels.readings_at(*sampled, frame.mount.matrix)
        mount, self.ground = estimator.estimate(frame, sample.T, was_driveable)
        self._view = view = view_of(frame.camera, mount, robot, settings.sight)
        self._project = view.project
        self.eye = mount.position.astype("f4")
        self._points = kernels.readings_at(view.rays, depth, view.matrix)  # NaN for no reading
        self._ranges = lengths(self._points.T)
        self._relief = 0.0  # m, the most by which ground in sight leaves the wheels' plane
        if not self.ground.is_level:
            ground = self.ground.height_at(self._points[:2].T)
            self._points[2] -= ground
            is_floor = (np.abs(self._points[2]) < robot.step_height) & (
                self._ranges < settings.sight
            )
            self._relief = float(np.abs(ground[is_floor]).max(initial=0))
        # A noisy sensor must read lower to be believed, the more so far away.
        self._scatter = 2 * Readings.NOISY * self.ground.roughness  # m for each metre of range
        least = robot.step_height + settings.least_drop
        heights = self._points[2] + (Readings.SHARPEST + self._scatter) * self._ranges
        self._is_sunken = self._in_patches(heights < -least, Readings.SMALLEST_PATCH)
        self._has_drop = bool(self._is_sunken.any())

    def disbelieve_mirror_images(self, earlier: Sequence["DepthScan"]) -> None:
        """A lamp in a polished floor reads as a small pit, which slides as the robot moves.

        So a small one is none where a frame from a few steps back has measured floor. Nor is one
        that is as deep as a ceiling is high, with floor just past it: a pit shows its far wall.
        """
        if not self._has_drop:
            return
        is_small = self._is_sunken & ~self._in_patches(self._is_sunken, Readings.FEW)
        places = self._crossings(is_small)[0]
        rays = places - self.eye[:2]
        stretches = np.array([Memory.SAME_SURFACE, Memory.HIDDEN])[:, None] / lengths(rays)
        past = (places + stretches[..., None] * rays).reshape(-1, 2)
        is_image = self.measures_floor(past).reshape(2, -1).any(axis=0)
        is_image &= self._points[2, is_small] < -Tracking.TALLEST
        for scan in earlier:
            is_image |= scan.measures_floor(scan.pose.to_body(self.pose.to_world(places)))
        if is_image.any():
            self._is_sunken[is_small] = ~is_image
            self._is_sunken = self._in_patches(self._is_sunken, Readings.SMALLEST_PATCH)

    def measures_floor(self, places: Array) -> Array:
        """Which (N, 2) places it has a reading of, on the ground's own level."""
        pixels, _, in_view = self._project(self._on_the_ground(at_height(places, 0.0)))
        return in_view & (np.abs(self._points[2].take(pixels)) < self._robot.step_height / 2)

    def noise_at(self, ranges: Array) -> Array:
        """The floor tells."""
        growth = max(Readings.NOISY * Readings.SHARPEST, self._scatter / float(self.eye[2]))
        return Memory.FLOOR_CELL + self._settings.depth_noise + growth * ranges**2

    def on_level_ground(self) -> DepthFrame:
        """The frame as it would be if the ground were flat, which is all that the lifter knows."""
        frame = self._frame
        if self._relief < self._robot.step_height:
            return frame
        camera = frame.camera.resampled(*np.maximum(self._depth.shape[::-1], 16).tolist())
        depth = from_points(self.points(), np.linalg.inv(frame.mount.matrix), camera)
        return DepthFrame(depth, camera, frame.mount, frame.stamp)

    def obstacles(self) -> tuple[Array, Array]:
        robot = self._robot
        settings = self._settings
        raised = self._raised()
        is_solid = (raised > robot.step_height) & (raised < robot.height)
        is_sure = raised > robot.step_height + settings.floor_noise
        is_solid &= is_sure | self._in_patches(is_solid, Readings.SMALLEST_PATCH)
        found = self._points.compress(is_solid & (self._ranges < settings.sight), axis=1).T
        if self._is_sparse or self.ground.roughness > Readings.SHARPEST / 2:
            found = averaged_along_rays(found, self.eye)
        labels = np.full(len(found), Label.SOLID)
        if self._has_drop:
            places, is_edge = self._crossings(self._is_sunken)
            drops = at_height(places[is_edge & (lengths(places) < settings.sight)], 0.0)
            found = np.concatenate([found, drops])
            labels = np.append(labels, np.full(len(drops), Label.DROP))
        if lengths(found).min(initial=math.inf) > robot.outline.outer_radius:
            return found, labels
        is_own = self._is_on_the_body(found)
        return found[~is_own], labels[~is_own]

    def absence(self, points: Array, is_drop: Array) -> Absence:
        pixels, depths, in_view = self._project(self._on_the_ground(points), border=1)
        nearest = self._nearest.take(pixels)
        gone = in_view & (nearest > depths + self._settings.depth_noise)
        if is_drop.any():
            is_floor = self._depth.take(pixels[is_drop]) > 0.9 * depths[is_drop]
            is_floor &= ~self._is_sunken.take(pixels[is_drop])
            # With no ground in view before an edge, the floor below it can pass for the ground.
            rays = points[is_drop, :2] - self.eye[:2]
            before = points[is_drop, :2] - Memory.FOOTING * rays / lengths(rays)[:, None]
            is_floor &= self.in_view(at_height(before, 0.0))
            gone[is_drop] = (
                in_view[is_drop] & is_floor & self.ground.is_sure_at(points[is_drop, :2])
            )
        silent = in_view & np.isnan(nearest) & (depths > self._settings.dead_zone) & ~is_drop
        if self._is_sparse:  # A beam that passes over a low box says nothing of the box.
            gone &= between_readings(self._depth, self._view.beam_gap).take(pixels)
            return Absence(in_view, gone, silent & False)
        if silent.any():
            silent &= filled_downward(self._depth[::-1])[::-1].take(pixels) > depths
        return Absence(in_view, gone, silent)

    def depths_beyond(self, points: Array) -> Array:
        pixels, depths, in_view = self._project(self._on_the_ground(points), border=1)
        return np.where(in_view, self._nearest.take(pixels) - depths, np.nan)

    def rereads(self, points: Array) -> Array:
        if self._is_sparse:  # Its beams may pass over what they met from afar.
            return np.zeros(len(points), bool)
        return np.asarray(~(self.depths_beyond(points) < -Memory.HIDDEN))

    def in_view(self, points: Array) -> Array:
        return self._project(self._on_the_ground(points))[2]

    def shows(self, places: Array) -> Array:
        """In plain view up to the body's height, and not beyond an edge."""
        ground = self.ground.height_at(places)
        pixels, depths, shown = self._project(at_height(places, ground + self._robot.step_height))
        depth = filled_downward(self._nearest) if self._is_sparse else self._holes.filled
        shown &= depth.take(pixels) > depths - self._settings.depth_noise
        if self._view.sees_the_top and shown.any():
            tops = at_height(places[shown], ground[shown].clip(max=0) + self._robot.height)
            shown[shown] = self._project(tops)[2]
        if self._has_drop and shown.any():
            pixels = self._project(at_height(places[shown], ground[shown]))[0]
            shown[shown] = ~self._is_sunken.take(pixels)
        return shown

    def bearings(self) -> tuple[float, float]:
        return self._view.bearings

    def lane_starts(self) -> Array:
        """From the step's height up to the body's."""
        ahead, is_covered, pixels = self._view.lane
        is_hidden = self._ranges.take(pixels) < self._robot.outline.outer_radius
        if is_hidden.any():  # A mast may hide a stretch of a line. The cover begins past that.
            is_hidden[is_hidden] = self._is_on_the_body(self._points.T[pixels[is_hidden]])
            lines = is_hidden.max(axis=0) & is_covered
            is_before = np.logical_or.accumulate(lines[:, ::-1], axis=1)[:, ::-1]
            is_covered = is_covered & (~is_before | lines[:, -1:])
        return np.where(is_covered, ahead, math.inf).min(axis=1)

    def screened_sectors(self) -> tuple[Array, Array]:
        if self._is_sparse or not self._settings.dead_zone or not self._holes.has_screen:
            return super().screened_sectors()
        found = []
        for rows, columns in self._holes.screens():
            directions = (self._view.mount.rotation @ self._view.rays[:, rows, columns]).T
            found.append(np.unique(sectors_of(directions[np.isfinite(directions[:, 0])])))
        return found[0], found[1]

    @cached_property
    def _holes(self) -> HoleReading:
        return HoleReading(self._depth, self._points[2].reshape(self._depth.shape))

    def _crossings(self, is_sunken: Array) -> tuple[Array, Array]:
        """(N, 2) places where the rays to these readings pass the ground's level; and which do."""
        eye = self.eye
        sunken = self._points.compress(is_sunken, axis=1).T
        eye_height = np.maximum(eye[2] - self.ground.line_at(sunken[:, :2])[0], 0)
        shares = eye_height / (eye_height - sunken[:, 2])
        return eye[:2] + (sunken[:, :2] - eye[:2]) * shares[:, None], eye_height > 0

    def _on_the_ground(self, points: Array) -> Array:
        """With z in the body frame."""
        if self.ground.is_level:
            return points
        return at_height(points[:, :2], points[:, 2] + self.ground.height_at(points[:, :2]))

    def _in_patches(self, marked: Array, least_share: float) -> Array:
        """Those in patches of that share of the image. Stereo leaves flecks on any floor."""
        if self._is_sparse or not marked.any():
            return marked
        labels = cv2.connectedComponents(marked.reshape(self._depth.shape).view(np.uint8))[1]
        patches = labels.ravel()[marked].astype(np.intp)
        kept = marked.copy()
        kept[marked] = np.bincount(patches)[patches] >= least_share * marked.size
        return kept
