"""What one depth frame shows of the space that the robot's body needs. Body frame throughout."""

import math
from functools import lru_cache

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.tilt import TiltEstimator
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.constants import (
    Readings,
)
from pathlift_core.safety.settings import GuardSettings

_WINDOW = np.ones((3, 3), np.uint8)
_AHEAD = np.linspace(0.1, Readings.LONGEST_BLIND_RANGE, 97)  # m


class DepthObservation:
    def __init__(
        self, frame: DepthFrame, robot: Robot, tilt: TiltEstimator, settings: GuardSettings
    ) -> None:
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
            depth = _nearest_within(readings(frame.depth).astype(np.float32), block)[thinned]
        else:
            depth = _denoised(depth)
        self._depth = depth
        self._nearest = _nearest_within(depth, _WINDOW)
        optical = _thinned_rays(frame.camera, stride) * depth
        self._mount = tilt.level(frame.mount, optical)
        rotation = self._mount.rotation.astype("f4")
        self.eye = self._mount.position.astype("f4")
        self._points = rotation @ optical.reshape(3, -1)  # NaN for no reading
        self._points += self.eye[:, None]

    def points(self) -> Array:
        """(N, 3) readings, thinned, cleaned and levelled."""
        return self._points.compress(np.isfinite(self._points[2]), axis=1).T

    def obstacles(self) -> Array:
        """(N, 3) points that the body would meet. Those at z = 0 mark a drop."""
        robot = self._robot
        points = self._points
        eye = self.eye
        ranges = lengths(points.T)
        heights = points[2]
        step = robot.step_height + Readings.HEIGHT_SLACK * ranges
        is_solid = is_at_body_height(heights, ranges, robot)
        is_solid &= (heights > step + self._settings.floor_noise) | self._in_patches(is_solid)
        found = points.compress(is_solid & (ranges < self._settings.sight), axis=1).T
        is_sunken = self._in_patches(heights < -self._settings.least_drop - step - 0.02 * ranges)
        if is_sunken.any():
            sunken = points.compress(is_sunken, axis=1).T
            drops = eye + (sunken - eye) * eye[2] / (eye[2] - sunken[:, 2:])
            found = np.concatenate(
                [found, drops[lengths(drops) < self._settings.sight] * (1, 1, 0)]
            )
        is_own = robot.outline.contains(found[:, :2])
        return found[~is_own] if is_own.any() else found

    def absence(self, points: Array) -> tuple[Array, Array, Array]:
        """Which remembered points are in view, which are seen to have gone, and which seem to.

        A point seems gone when nothing returns from it, and what lies below it is farther away.
        """
        pixels, depths, in_view = self._project(points, border=1)
        nearest = self._nearest.take(pixels)
        floor_is_back = (points[:, 2] == 0) & (self._depth.take(pixels) > 0.9 * depths)
        gone = in_view & ((nearest > depths + self._settings.depth_noise) | floor_is_back)
        silent = (
            in_view & np.isnan(nearest) & (depths > self._settings.dead_zone) & (points[:, 2] != 0)
        )
        if self._is_sparse:  # A beam that passes over a low box says nothing of the box.
            return in_view, gone & _between_readings(self._depth).take(pixels), silent & False
        if silent.any():
            silent &= _filled_downward(self._depth[::-1])[::-1].take(pixels) > depths
        return in_view, gone, silent

    def shows(self, places: Array) -> Array:
        """Which (N, 2) places are in plain view. A hole in depth takes the reading above it."""
        pixels, depths, shown = self._project(_at_height(places, self._robot.step_height))
        depth = _filled_downward(self._nearest if self._is_sparse else self._depth)
        shown &= depth.take(pixels) > depths - self._settings.depth_noise
        if shown.any() and self._lane_in_view(0.0)[1, -1]:
            shown[shown] = self._project(_at_height(places[shown], self._robot.height))[2]
        return shown

    def blind_range(self, half_width: float) -> float:
        """How far ahead the view first covers a lane of this half width and the body's height."""
        low, top = self._lane_in_view(half_width)
        # Nothing is asked of a camera that is tilted down too far to see the robot's top.
        covered = low & top if self._lane_in_view(0.0)[1, -1] else low
        return float(_AHEAD[covered].min(initial=Readings.LONGEST_BLIND_RANGE))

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
        places = np.rint((self._camera.project(optical).T - self._stride // 2) / self._stride)
        height, width = self._depth.shape
        columns, rows = places
        in_view = (columns >= border) & (columns < width - border)
        in_view &= (rows >= border) & (rows < height - border)
        pixels = np.fmin(np.fmax(rows * width + columns, 0), self._depth.size - 1).astype(np.intp)
        return pixels, self._camera.depth_of(optical), in_view


def is_at_body_height(heights: Array, ranges: Array, robot: Robot) -> Array:
    raised = heights - Readings.HEIGHT_SLACK * ranges
    return (raised > robot.step_height) & (raised < robot.height)


def _at_height(places: Array, height: float) -> Array:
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


def _nearest_within(depth: Array, window: Array) -> Array:
    nearest = cv2.erode(np.fmin(depth, np.float32(1e6)), window)
    nearest[nearest == 1e6] = np.nan
    return nearest


def _denoised(depth: Array) -> Array:
    """Average each reading with the neighbours that agree, and drop it unless two do.

    A leg one pixel wide has two. The mean is of inverse depth, which is linear on a plane.
    """
    padded = cv2.copyMakeBorder(
        np.fmax(1 / depth, -1), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(-1,)
    )
    width = padded.shape[1]
    flat = padded.ravel()  # Flat slices are quicker.
    count = np.ones(len(flat), np.uint8)
    total = flat.copy()
    tolerance = 0.06 + 0.02 * flat
    tolerance *= flat
    for shift in (1, width - 1, width, width + 1):
        before = slice(-shift)
        after = slice(shift, None)
        difference = np.abs(flat[before] - flat[after])
        for own, other in ((before, after), (after, before)):
            agrees = (difference < tolerance[own]).view(np.uint8)
            count[own] += agrees
            cv2.accumulate(flat[None, other], total[None, own], agrees[None])
    total[count < 3] = np.nan
    return (count / total).reshape(padded.shape)[1:-1, 1:-1].copy()


def _between_readings(depth: Array) -> Array:
    """Which pixels have a reading a little above them, and another a little below."""
    valid = (depth > 0).view(np.uint8)
    rows = round(Readings.BEAM_GAP * depth.shape[1])
    upper = np.pad(np.ones((rows, 3), np.uint8), ((0, rows + 1), (0, 0)))
    return (cv2.dilate(valid, upper) > 0) & (cv2.dilate(valid, upper[::-1]) > 0)


def _filled_downward(depth: Array) -> Array:
    """Each hole takes the reading above it."""
    rows = np.arange(len(depth), dtype=np.int16)[:, None] * (depth > 0)
    np.maximum.accumulate(rows, axis=0, out=rows)
    return depth.take(rows * np.intp(depth.shape[1]) + np.arange(depth.shape[1]))
