"""What one depth frame shows of the space that the robot's body needs. Body frame throughout."""

import math

import cv2
import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.levelling import Leveller

SIGHT = 3.0  # m; farther readings are too noisy to steer by
LONGEST_BLIND_RANGE = 2.5  # m
_WORKING_WIDTH = 200  # px
_SPARSE = 0.25  # share of pixels with a reading, below which the image is a projected LiDAR's
_TOO_CLOSE = 0.02  # share of pixels
_HEIGHT_SLACK = 0.008  # m for each metre of range, for what levelling leaves
_SHALLOWEST_DROP = 0.06  # m beyond the step height
_SELF_INSET = 0.05  # m; a point this far inside the footprint is the robot's own body
_DEPTH_SLACK = 0.02  # m
_DEAD_ZONE = 0.55  # m; some cameras return nothing from nearer than this
_WINDOW = np.ones((3, 3), np.uint8)


class Scan:
    def __init__(self, frame: DepthFrame, robot: Robot, leveller: Leveller) -> None:
        self._camera, self._robot = frame.camera, robot
        self._stride = stride = math.ceil(frame.camera.width / _WORKING_WIDTH)
        thinned = (slice(stride // 2, None, stride),) * 2
        self.is_crowded = bool(np.isneginf(frame.depth[thinned]).mean() > _TOO_CLOSE)
        depth = readings(frame.depth[thinned]).astype(np.float32)
        self._is_sparse = np.isfinite(depth).mean() < _SPARSE
        if self._is_sparse:
            block = np.ones((stride, stride), np.uint8)
            depth = _nearest_within(readings(frame.depth).astype(np.float32), block)[thinned]
        else:
            depth = _denoised(depth)
        self._depth, self._nearest = depth, _nearest_within(depth, _WINDOW)
        optical = frame.camera.depth_rays()[thinned] * depth[..., None]
        self._mount = leveller.level(frame.mount, optical)
        self._points = self._mount.to_body(optical[np.isfinite(optical[..., 2])])

    def obstacles(self) -> Array:
        """(N, 3) points that the body would meet. Those at z = 0 mark a drop."""
        robot, points, eye = self._robot, self._points, self._mount.position
        ranges, heights = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
        step = robot.step_height + _HEIGHT_SLACK * ranges
        solid = points[(heights > step) & (heights < robot.height + _HEIGHT_SLACK * ranges)]
        sunken = points[heights < -_SHALLOWEST_DROP - step - 0.02 * ranges]
        drops = eye + (sunken - eye) * eye[2] / (eye[2] - sunken[:, 2:])
        found = np.concatenate([solid, drops * (1, 1, 0)])
        found = found[np.hypot(found[:, 0], found[:, 1]) < SIGHT]
        return found[~robot.outline.contains(found[:, :2], _SELF_INSET)]

    def absence(self, points: Array) -> tuple[Array, Array, Array]:
        """Which remembered points are in view, which are seen to have gone, and which seem to.

        A point seems gone when nothing returns from it, and what lies below it is farther away.
        """
        pixels, depths, in_view = self._project(points, border=1)
        nearest = self._nearest.take(pixels)
        floor_is_back = (points[:, 2] == 0) & (self._depth.take(pixels) > 0.9 * depths)
        gone = in_view & ((nearest > depths + _DEPTH_SLACK) | floor_is_back)
        below = _filled_downward(self._depth[::-1])[::-1].take(pixels)
        silent = in_view & np.isnan(nearest) & (depths > _DEAD_ZONE) & (points[:, 2] != 0)
        return in_view, gone, silent & (below > depths) & (not self._is_sparse)

    def shows(self, places: Array) -> Array:
        """Which (N, 2) places are in plain view. A hole in depth takes the reading above it."""
        pixels, depths, shown = self._project(_at_height(places, self._robot.step_height))
        depth = _filled_downward(self._nearest if self._is_sparse else self._depth)
        shown &= depth.take(pixels) > depths - _DEPTH_SLACK
        shown[shown] = self._covers_top(places[shown])
        return shown

    def blind_range(self, half_width: float) -> float:
        """How far ahead the view first covers a lane of this half width and the body's height."""
        ahead = np.arange(0.1, LONGEST_BLIND_RANGE, 0.025)
        edges = np.column_stack([ahead.repeat(2), np.tile((half_width, -half_width), len(ahead))])
        covered = self._project(_at_height(edges, self._robot.step_height))[2] & self._covers_top(
            edges
        )
        return float(ahead[covered[::2] & covered[1::2]].min(initial=LONGEST_BLIND_RANGE))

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


def _at_height(places: Array, height: float) -> Array:
    return np.column_stack([places, np.full(len(places), height)])


def _nearest_within(depth: Array, window: Array) -> Array:
    nearest = cv2.erode(np.where(np.isnan(depth), np.float32(1e6), depth), window)
    return np.where(nearest < 1e6, nearest, np.float32(np.nan))


def _denoised(depth: Array) -> Array:
    """Average each reading with the neighbours that agree, and drop it unless two do.

    A leg one pixel wide has two. The mean is of inverse depth, which is linear on a plane.
    """
    nearness, (height, width) = np.nan_to_num(1 / depth, nan=-1), depth.shape
    padded, tolerance = np.pad(nearness, 1, constant_values=-1), nearness * (0.06 + 0.02 * nearness)
    count, total = np.zeros((2, height, width), np.float32)
    for row, column in np.ndindex(3, 3):
        neighbour = padded[row : row + height, column : column + width]
        agrees = np.abs(neighbour - nearness) < tolerance
        count += agrees
        total += agrees * neighbour
    return count / np.where(count >= 3, total, np.float32(np.nan))  # It agrees with itself too.


def _filled_downward(depth: Array) -> Array:
    rows = np.where(np.isnan(depth), 0, np.arange(len(depth))[:, None])
    return np.take_along_axis(depth, np.maximum.accumulate(rows, axis=0), axis=0)
