"""What one depth frame shows of the space that the robot's body needs. Body frame throughout."""

import math
from functools import lru_cache

import cv2
import numpy as np

from pathlift_core.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.levelling import Leveller

SIGHT = 3.0  # m; farther readings are too noisy to steer by
LONGEST_BLIND_RANGE = 2.5  # m
_WORKING_WIDTH = 200  # px
_SPARSE = 0.7  # share of readings with another below them; a projected LiDAR has fewer
_BEAM_GAP = 0.03  # share of the image's width
_TOO_CLOSE = 0.02  # share of pixels
_HEIGHT_SLACK = 0.008  # m for each metre of range, for what levelling leaves
_SHALLOWEST_DROP = 0.06  # m beyond the step height
_FLOOR_NOISE = 0.06  # m beyond it, within which a reading counts only as part of a patch
_SMALLEST_PATCH = 0.001  # share of pixels
_DEPTH_SLACK = 0.02  # m
_DEAD_ZONE = 0.55  # m; some cameras return nothing from nearer than this
_WINDOW = np.ones((3, 3), np.uint8)
_AHEAD = np.arange(0.1, LONGEST_BLIND_RANGE, 0.025)  # m
_LANE = np.array([(x, side) for x in _AHEAD for side in (1, -1)])


class Scan:
    def __init__(self, frame: DepthFrame, robot: Robot, leveller: Leveller) -> None:
        self._camera, self._robot = frame.camera, robot
        self._stride = stride = math.ceil(frame.camera.width / _WORKING_WIDTH)
        thinned = (slice(stride // 2, None, stride),) * 2
        raw = frame.depth[thinned].astype(np.float32)
        depth = readings(raw)
        self.is_crowded = int(np.count_nonzero(raw == -np.inf)) > _TOO_CLOSE * raw.size
        valid = depth > 0
        self._is_sparse = np.count_nonzero(valid[1:] & valid[:-1]) < _SPARSE * valid[1:].sum()
        if self._is_sparse:
            block = np.ones((stride, stride), np.uint8)
            depth = _nearest_within(readings(frame.depth).astype(np.float32), block)[thinned]
        else:
            depth = _denoised(depth)
        self._depth, self._nearest = depth, _nearest_within(depth, _WINDOW)
        optical = _thinned_rays(frame.camera, stride) * depth
        self._mount = leveller.level(frame.mount, optical)
        rotation, self.eye = self._mount.rotation.astype("f4"), self._mount.position.astype("f4")
        self._points = rotation @ optical.reshape(3, -1) + self.eye[:, None]  # NaN for no reading

    def points(self) -> Array:
        """(N, 3) readings, thinned, cleaned and levelled."""
        return self._points.compress(np.isfinite(self._points[2]), axis=1).T

    def obstacles(self) -> Array:
        """(N, 3) points that the body would meet. Those at z = 0 mark a drop."""
        robot, points, eye = self._robot, self._points, self.eye
        ranges, heights = lengths(points.T), points[2]
        step = robot.step_height + _HEIGHT_SLACK * ranges
        is_solid = is_at_body_height(heights, ranges, robot)
        is_solid &= (heights > step + _FLOOR_NOISE) | self._in_patches(is_solid)
        solid = points.compress(is_solid & (ranges < SIGHT), axis=1).T
        is_sunken = self._in_patches(heights < -_SHALLOWEST_DROP - step - 0.02 * ranges)
        sunken = points.compress(is_sunken, axis=1).T
        drops = eye + (sunken - eye) * eye[2] / (eye[2] - sunken[:, 2:])
        found = np.concatenate([solid, drops[lengths(drops) < SIGHT] * (1, 1, 0)])
        return found.compress(~robot.outline.contains(found[:, :2]), axis=0)

    def absence(self, points: Array) -> tuple[Array, Array, Array]:
        """Which remembered points are in view, which are seen to have gone, and which seem to.

        A point seems gone when nothing returns from it, and what lies below it is farther away.
        """
        pixels, depths, in_view = self._project(points, border=1)
        nearest = self._nearest.take(pixels)
        floor_is_back = (points[:, 2] == 0) & (self._depth.take(pixels) > 0.9 * depths)
        gone = in_view & ((nearest > depths + _DEPTH_SLACK) | floor_is_back)
        silent = in_view & np.isnan(nearest) & (depths > _DEAD_ZONE) & (points[:, 2] != 0)
        if self._is_sparse:  # A beam that passes over a low box says nothing of the box.
            return in_view, gone & _between_readings(self._depth).take(pixels), silent & False
        if silent.any():
            silent &= _filled_downward(self._depth[::-1])[::-1].take(pixels) > depths
        return in_view, gone, silent

    def shows(self, places: Array) -> Array:
        """Which (N, 2) places are in plain view. A hole in depth takes the reading above it."""
        pixels, depths, shown = self._project(_at_height(places, self._robot.step_height))
        depth = _filled_downward(self._nearest if self._is_sparse else self._depth)
        shown &= depth.take(pixels) > depths - _DEPTH_SLACK
        shown[shown] = self._covers_top(places[shown])
        return shown

    def blind_range(self, half_width: float) -> float:
        """How far ahead the view first covers a lane of this half width and the body's height."""
        edges = _LANE * (1, half_width)
        covered = self._project(_at_height(edges, self._robot.step_height))[2]
        covered &= self._covers_top(edges)
        return float(_AHEAD[covered[::2] & covered[1::2]].min(initial=LONGEST_BLIND_RANGE))

    def _in_patches(self, marked: Array) -> Array:
        """Without the flecks that stereo matching leaves on a floor."""
        if self._is_sparse or not marked.any():
            return marked
        labels = cv2.connectedComponents(marked.reshape(self._depth.shape).view(np.uint8))[1]
        patches = labels.ravel()[marked].astype(np.intp)
        kept = marked.copy()
        kept[marked] = np.bincount(patches)[patches] >= _SMALLEST_PATCH * marked.size
        return kept

    def _covers_top(self, places: Array) -> Array:
        """Nothing is asked of a camera that is tilted down too far to see the robot's top."""
        far_ahead = [(LONGEST_BLIND_RANGE, 0)]
        in_view = self._project(_at_height(np.vstack([places, far_ahead]), self._robot.height))[2]
        return in_view[:-1] | ~in_view[-1]

    def _project(self, points: Array, border: int = 0) -> tuple[Array, Array, Array]:
        """Flat indices into the working image, the points' depths, and which are in view."""
        optical = self._mount.to_optical(points)
        columns, rows = np.rint(
            (self._camera.project(optical) - self._stride // 2) / self._stride
        ).T
        height, width = self._depth.shape
        in_view = (columns >= border) & (columns < width - border)
        in_view &= (rows >= border) & (rows < height - border)
        pixels = np.where(in_view, rows * width + columns, 0).astype(np.intp)
        return pixels, self._camera.depth_of(optical), in_view


def is_at_body_height(heights: Array, ranges: Array, robot: Robot) -> Array:
    raised = heights - _HEIGHT_SLACK * ranges
    return (raised > robot.step_height) & (raised < robot.height)


def _at_height(places: Array, height: float) -> Array:
    return np.array([places[:, 0], places[:, 1], np.full(len(places), height)]).T


@lru_cache(maxsize=4)
def _thinned_rays(camera: Camera, stride: int) -> Array:
    """(3, rows, columns)."""
    rays = camera.depth_rays()[stride // 2 :: stride, stride // 2 :: stride]
    return np.moveaxis(rays, -1, 0).copy()


def _nearest_within(depth: Array, window: Array) -> Array:
    nearest = cv2.erode(np.fmin(depth, np.float32(1e6)), window)
    return np.where(nearest < 1e6, nearest, np.float32(np.nan))


def _denoised(depth: Array) -> Array:
    """Average each reading with the neighbours that agree, and drop it unless two do.

    A leg one pixel wide has two. The mean is of inverse depth, which is linear on a plane.
    """
    padded: Array = np.full(np.add(depth.shape, 2), np.nan, np.float32)
    padded[1:-1, 1:-1] = 1 / depth
    width, flat = padded.shape[1], np.fmax(padded, -1).ravel()  # Flat slices are quicker.
    inner = slice(width + 1, len(flat) - width - 1)
    nearness, count, total = flat[inner], np.ones(len(flat), np.uint8), flat.copy()
    tolerance = nearness * (0.06 + 0.02 * nearness)
    for shift in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
        neighbour = flat[inner.start + shift : inner.stop + shift]
        agrees = np.abs(neighbour - nearness) < tolerance
        count[inner] += agrees.view(np.uint8)
        total[inner] += agrees * neighbour
    mean = count / np.where(count >= 3, total, np.float32(np.nan))
    return mean.reshape(padded.shape)[1:-1, 1:-1].copy()


def _between_readings(depth: Array) -> Array:
    """Which pixels have a reading a little above them, and another a little below."""
    valid, rows = (depth > 0).view(np.uint8), round(_BEAM_GAP * depth.shape[1])
    upper = np.pad(np.ones((rows, 3), np.uint8), ((0, rows + 1), (0, 0)))
    return (cv2.dilate(valid, upper) > 0) & (cv2.dilate(valid, upper[::-1]) > 0)


def _filled_downward(depth: Array) -> Array:
    pixels = np.arange(depth.size, dtype=np.int32).reshape(depth.shape)
    return depth.take(np.maximum.accumulate(np.where(depth > 0, pixels, pixels[0]), axis=0))
