"""What one depth frame shows of the space that the robot's body needs.

Points are in the body frame, but their z is the height above the ground.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import cv2
import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.points import from_points
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.robot import Robot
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
from pathlift_core.perception.settings import PerceptionSettings

_WINDOW = np.ones((3, 3), np.uint8)
_AHEAD = np.linspace(0.1, Readings.LONGEST_BLIND_RANGE, 97)  # m


class DepthObservation:
    def __init__(
        self,
        frame: DepthFrame,
        robot: Robot,
        estimator: GroundEstimator,
        settings: PerceptionSettings,
        was_driveable: Callable[[Array], Array] | None = None,
    ) -> None:
        self._frame = frame
        self._settings = settings
        self._camera = frame.camera
        self._robot = robot
        self._lanes = dict[float, Array]()
        stride = math.ceil(frame.camera.width / Readings.WORKING_WIDTH)
        self._stride = stride
        thinned = (slice(stride // 2, None, stride),) * 2
        raw = frame.depth[thinned].astype(np.float32)
        depth = readings(raw)
        self.is_crowded = int(np.count_nonzero(raw == -np.inf)) > Readings.TOO_CLOSE * raw.size
        valid = depth > 0
        self._is_sparse = np.count_nonzero(
            valid[1:] & valid[:-1]
        ) < Readings.SPARSE * np.count_nonzero(valid[1:])
        if self._is_sparse:
            block = np.ones((stride, stride), np.uint8)
            depth = nearest_within(readings(frame.depth).astype(np.float32), block)[thinned]
        else:
            depth = denoised(without_flying_pixels(depth))
        self._depth = depth
        self._nearest = nearest_within(depth, _WINDOW)
        rays = _thinned_rays(frame.camera, stride)
        as_mounted = kernels.readings_at(rays, depth, frame.mount.matrix)
        sample = as_mounted if self._is_sparse else _every_other_column(as_mounted, depth.shape[1])
        self._mount, self.ground = estimator.estimate(frame, sample.T, was_driveable)
        self.eye = self._mount.position.astype("f4")
        self._points = kernels.readings_at(rays, depth, self._mount.matrix)  # NaN for no reading
        self._ranges = lengths(self._points.T)
        self._relief = 0.0  # m, the most by which ground in sight leaves the wheels' plane
        if not self.ground.is_level:
            ground = self.ground.height_at(self._points[:2].T)
            self._points[2] -= ground
            is_floor = (np.abs(self._points[2]) < robot.step_height) & (
                self._ranges < settings.sight
            )
            self._relief = float(np.abs(ground[is_floor]).max(initial=0))

    @property
    def range_noise(self) -> float:
        """By which few readings are off, over the square of their range, 1/m. The floor tells."""
        return Readings.DOUBT * self.ground.roughness / float(self.eye[2])

    def points(self) -> Array:
        """(N, 3) readings, thinned, cleaned and levelled."""
        return self._points.compress(np.isfinite(self._points[2]), axis=1).T

    def on_level_ground(self) -> DepthFrame:
        """The frame as it would be if the ground were flat, which is all that the lifter knows."""
        frame = self._frame
        if self._relief < self._robot.step_height:
            return frame
        camera = frame.camera.resampled(*np.maximum(self._depth.shape[::-1], 16).tolist())
        depth = from_points(self.points(), np.linalg.inv(frame.mount.matrix), camera)
        return DepthFrame(depth, camera, frame.mount, frame.stamp)

    def obstacles(self) -> Array:
        """(N, 3) points that the body would meet. Those at z = 0 mark a drop."""
        robot = self._robot
        settings = self._settings
        heights = self._points[2]
        step = robot.step_height + Readings.HEIGHT_SLACK * self._ranges
        is_solid = is_at_body_height(heights, self._ranges, robot)
        is_solid &= (heights > step + settings.floor_noise) | self._in_patches(is_solid)
        found = self._points.compress(is_solid & (self._ranges < settings.sight), axis=1).T
        if self._is_sparse or self.ground.roughness > Readings.SHARPEST / 2:
            found = averaged_along_rays(found, self.eye)
        if self._is_sunken.any():
            found = np.concatenate([found, self._drops()])
        if lengths(found).min(initial=np.inf) > robot.outline.outer_radius:
            return found
        return found[~robot.outline.contains(found[:, :2])]

    def upright_points(self) -> Array:
        """(N, 3) readings that may lie on a person, out to the range of the tracks."""
        low, high = Tracking.HEIGHTS
        heights = self._points[2] - 2 * Readings.HEIGHT_SLACK * self._ranges
        is_upright = (heights > low) & (heights < high) & (self._ranges < Tracking.RANGE)
        is_upright &= self._ranges > self._robot.outline.outer_radius
        return self._points.compress(is_upright, axis=1).T

    def absence(self, points: Array) -> tuple[Array, Array, Array]:
        """Which remembered points are in view, which are seen to have gone, and which seem to.

        A point seems gone when nothing returns from it, and what lies below it is farther away.
        """
        pixels, depths, in_view = self._project(self._on_the_ground(points), border=1)
        nearest = self._nearest.take(pixels)
        gone = in_view & (nearest > depths + self._settings.depth_noise)
        is_drop = points[:, 2] == 0
        if is_drop.any():
            is_floor = self._depth.take(pixels[is_drop]) > 0.9 * depths[is_drop]
            is_floor &= ~self._is_sunken.take(pixels[is_drop])
            gone[is_drop] = (
                in_view[is_drop] & is_floor & self.ground.is_sure_at(points[is_drop, :2])
            )
        silent = in_view & np.isnan(nearest) & (depths > self._settings.dead_zone) & ~is_drop
        if self._is_sparse:  # A beam that passes over a low box says nothing of the box.
            return in_view, gone & between_readings(self._depth).take(pixels), silent & False
        if silent.any():
            silent &= filled_downward(self._depth[::-1])[::-1].take(pixels) > depths
        return in_view, gone, silent

    def depths_beyond(self, points: Array) -> Array:
        """How far behind each of (N, 3) points the view ends; NaN if it does not show."""
        pixels, depths, in_view = self._project(self._on_the_ground(points), border=1)
        return np.where(in_view, self._nearest.take(pixels) - depths, np.nan)

    def rereads(self, points: Array) -> Array:
        """Which of (N, 3) points in view this frame has looked at, past nothing nearer."""
        if self._is_sparse:  # Its beams may pass over what they met from afar.
            return np.zeros(len(points), bool)
        return np.asarray(~(self.depths_beyond(points) < -Memory.HIDDEN))

    def holds(self, points: Array) -> bool:
        """Whether (N, 3) readings keep clear of the left and the right edge of the view."""
        width = self._depth.shape[1]
        columns = self._project(self._on_the_ground(points))[0] % width
        return bool(columns.min() >= Tracking.BORDER and columns.max() < width - Tracking.BORDER)

    def shows(self, places: Array) -> Array:
        """Which (N, 2) places are in plain view, and not beyond an edge."""
        ground = self.ground.height_at(places)
        pixels, depths, shown = self._project(_at_height(places, ground + self._robot.step_height))
        depth = filled_downward(self._nearest) if self._is_sparse else self._holes.filled
        shown &= depth.take(pixels) > depths - self._settings.depth_noise
        if shown.any() and self._lane_in_view(0.0)[1, -1]:
            tops = _at_height(places[shown], ground[shown].clip(max=0) + self._robot.height)
            shown[shown] = self._project(tops)[2]
        if shown.any() and self._is_sunken.any():
            pixels = self._project(_at_height(places[shown], ground[shown]))[0]
            shown[shown] = ~self._is_sunken.take(pixels)
        return shown

    def screened_sectors(self) -> tuple[Array, Array]:
        """Where something may stand too near to be measured; and where it may be a person."""
        if self._is_sparse or not self._settings.dead_zone or not self._holes.has_screen:
            return np.empty(0, np.intp), np.empty(0, np.intp)
        rays = _thinned_rays(self._camera, self._stride)
        found = []
        for rows, columns in self._holes.screens():
            directions = (self._mount.rotation @ rays[:, rows, columns]).T
            found.append(np.unique(sectors_of(directions[np.isfinite(directions[:, 0])])))
        return found[0], found[1]

    @cached_property
    def _holes(self) -> HoleReading:
        return HoleReading(self._depth, self._points[2].reshape(self._depth.shape))

    @cached_property
    def _is_sunken(self) -> Array:
        """For each reading. A noisy sensor must read lower to be believed, the more so far away."""
        scatter = Readings.SHARPEST + Readings.DOUBT * self.ground.roughness
        least = self._robot.step_height + self._settings.least_drop + scatter * self._ranges
        return self._in_patches(self._points[2] < -least)

    def _drops(self) -> Array:
        """(N, 3): where the rays to the sunken readings pass the level of the ground."""
        eye = self.eye
        sunken = self._points.compress(self._is_sunken, axis=1).T
        eye_height = np.maximum(eye[2] - self.ground.line_at(sunken[:, :2])[0], 0)
        is_above = eye_height > 0
        shares = (eye_height / (eye_height - sunken[:, 2]))[is_above]
        drops = eye + (sunken[is_above] - eye) * shares[:, None]
        return drops[lengths(drops) < self._settings.sight] * (1, 1, 0)

    def _on_the_ground(self, points: Array) -> Array:
        """With z in the body frame."""
        if self.ground.is_level:
            return points
        return _at_height(points[:, :2], points[:, 2] + self.ground.height_at(points[:, :2]))

    def lane_start(self, half_width: float) -> float:
        """How far ahead the view first covers a lane this wide, and as high as the body; or inf."""
        low, top = self._lane_in_view(half_width)
        # Nothing is asked of a camera that is tilted down too far to see the robot's top.
        covered = low & top if self._lane_in_view(0.0)[1, -1] else low
        return float(_AHEAD[covered].min(initial=math.inf))

    def _lane_in_view(self, half_width: float) -> Array:
        """At the step's height and at the robot's, for each distance ahead."""
        if half_width not in self._lanes:
            edges = _lane(half_width, self._robot.step_height, self._robot.height)
            left, right = self._project(edges)[2].reshape(2, 2, -1)
            self._lanes[half_width] = left & right
        return self._lanes[half_width]

    def _in_patches(self, marked: Array) -> Array:
        """Without the flecks that stereo matching leaves on a floor."""
        if self._is_sparse or not marked.any():
            return marked
        labels = cv2.connectedComponents(marked.reshape(self._depth.shape).view(np.uint8))[1]
        patches = labels.ravel()[marked].astype(np.intp)
        kept = marked.copy()
        kept[marked] = np.bincount(patches)[patches] >= Readings.SMALLEST_PATCH * marked.size
        return kept

    def _project(self, points: Array, border: int = 0) -> tuple[Array, Array, Array]:
        """Flat indices into the working image, the points' depths, and which are in view."""
        optical = self._mount.to_optical(points)
        height, width = self._depth.shape
        places = self._camera.project(optical)
        pixels, in_view = kernels.thinned_pixels(places, self._stride, width, height, border)
        return pixels, self._camera.depth_of(optical), in_view


def is_at_body_height(heights: Array, ranges: Array, robot: Robot) -> Array:
    raised = heights - Readings.HEIGHT_SLACK * ranges
    return (raised > robot.step_height) & (raised < robot.height)


def _every_other_column(points: Array, width: int) -> Array:
    return points.reshape(3, -1, width)[..., ::2].reshape(3, -1)


def _at_height(places: Array, height: Array) -> Array:
    points = np.empty((3, len(places)))
    points[:2] = places.T
    points[2] = height
    return points.T


@lru_cache(maxsize=4)
def _lane(half_width: float, *heights: float) -> Array:
    """Points along both its edges, at each height."""
    sides = (half_width, -half_width)
    return np.array([(x, y, z) for y in sides for z in heights for x in _AHEAD], order="F")


@lru_cache(maxsize=4)
def _thinned_rays(camera: Camera, stride: int) -> Array:
    """(3, rows, columns)."""
    rays = camera.depth_rays()[stride // 2 :: stride, stride // 2 :: stride]
    return np.moveaxis(rays, -1, 0).copy()
