"""Where a mounted camera looks, whatever it sees there. Body frame."""

import cmath
import math
from functools import cached_property, lru_cache

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Readings
from pathlift_core.perception.scan import lane


def stride_of(camera: Camera) -> int:
    """The working image keeps one of that many pixels, each way."""
    return math.ceil(camera.width / Readings.WORKING_WIDTH)


@lru_cache(maxsize=16)
def working_rays(camera: Camera, every: int = 1) -> Array:
    """(3, rows, columns) of the working image, or of `every` so many of its columns."""
    stride = stride_of(camera)
    rays = camera.depth_rays()[stride // 2 :: stride, stride // 2 :: stride * every]
    return np.moveaxis(rays, -1, 0).copy()


class CameraView:
    def __init__(self, camera: Camera, mount: Mount, robot: Robot, sight: float) -> None:
        self._camera = camera
        self._robot = robot
        self._sight = sight  # m
        self._stride = stride_of(camera)
        self.mount = mount
        self.matrix = mount.matrix
        self.rays = working_rays(camera)
        self._rotation = mount.rotation

    def project(self, points: Array, border: int = 0) -> tuple[Array, Array, Array]:
        """Flat indices into the working image, the points' depths, and which are in view."""
        mount = self.mount
        optical = kernels.seen_from(points, self._rotation, mount.x, mount.y, mount.z)
        _, height, width = self.rays.shape
        places = self._camera.project(optical)
        pixels, in_view = kernels.thinned_pixels(places, self._stride, width, height, border)
        return pixels, self._camera.depth_of(optical), in_view

    @cached_property
    def sees_the_top(self) -> bool:
        """Nothing is asked of a camera that is tilted down too far to see the robot's top."""
        x, y = self.mount.position[:2] + self._sight * unit_vector(self.mount.yaw)
        return bool(self.project(np.array([[x, y, self._robot.height]]))[2][0])

    @cached_property
    def lane(self) -> tuple[Array, Array, Array]:
        """The distances ahead; and at each, for each line of the lane, whether it is covered.

        Also the pixels of those lines, at the step's height and at the body's.
        """
        heights = (self._robot.step_height, self._robot.height)[: 1 + self.sees_the_top]
        ahead, points = lane(self._robot.outline, self._sight, *heights)
        pixels, _, in_view = self.project(points)
        shape = (len(heights), -1, len(ahead))
        return ahead, in_view.reshape(shape).min(axis=0), pixels.reshape(shape)

    @cached_property
    def bearings(self) -> tuple[float, float]:
        """The least and the greatest of the rays along its top and its bottom, rad."""
        yaw = self.mount.yaw
        x, y, _ = self._rotation @ self.rays[:, (0, -1)].reshape(3, -1)
        offsets = np.angle((x + 1j * y) * cmath.rect(1, -yaw))
        if not np.ptp(offsets) < math.pi:
            return -math.pi, math.pi
        return yaw + float(offsets.min()), yaw + float(offsets.max())

    @cached_property
    def beam_gap(self) -> int:
        """The rows within which a LiDAR has its next beam."""
        gap = math.tan(Readings.BEAM_GAP)
        rows = self._camera.project(np.array([(0, 0, 1.0), (0, gap, 1.0)]))[:, 1]
        return math.ceil(abs(rows[1] - rows[0]) / self._stride)


view_of = lru_cache(maxsize=64)(CameraView)  # A levelled mount takes only so many values.
