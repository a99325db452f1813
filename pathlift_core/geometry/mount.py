"""Where a camera sits on the robot."""

import math
from functools import lru_cache

import numpy as np
import pathlift_kernels as kernels
from numpy.typing import ArrayLike
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.poses import Pose

MAX_TILT = math.radians(3.5)  # A sensor that is off by less is taken to be mounted as stated.
_OPTICAL_TO_CAMERA_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


class Mount(Settings):
    """A camera's pose in the body frame, which lies on the floor under the centre of rotation."""

    z: float = Field(gt=0, le=5, description="Height of the camera above the floor, m")
    x: float = Field(default=0.0, ge=-5, le=5, description="Ahead of the centre of rotation, m")
    y: float = Field(default=0.0, ge=-5, le=5, description="Left of the centre of rotation, m")
    roll: float = Field(
        default=0.0, ge=-math.tau, le=math.tau, description="Positive lowers the right side, rad"
    )
    pitch: float = Field(default=0.0, ge=-1.58, le=1.58, description="Positive looks down, rad")
    yaw: float = Field(
        default=0.0, ge=-math.tau, le=math.tau, description="Positive looks left, rad"
    )

    @classmethod
    def from_optical_pose(cls, rotation: Array, position: tuple[float, float, float]) -> "Mount":
        """The inverse of `rotation` and `position`."""
        axes = rotation @ _OPTICAL_TO_CAMERA_BODY.T
        return cls(
            x=position[0],
            y=position[1],
            z=position[2],
            roll=math.atan2(axes[2, 1], axes[2, 2]),
            pitch=math.asin(min(max(-axes[2, 0], -1), 1)),
            yaw=math.atan2(axes[1, 0], axes[0, 0]),
        )

    @property
    def position(self) -> Array:
        return np.array([self.x, self.y, self.z])

    @property
    def rotation(self) -> Array:
        """3x3, from the optical frame to the body frame."""
        return _rotation(self.roll, self.pitch, self.yaw)

    @property
    def matrix(self) -> Array:
        """4x4, from the optical frame to the body frame."""
        return rigid(self.rotation, self.position)

    @property
    def scanner_matrix(self) -> Array:
        """The same for a sensor whose x is ahead and z up, as a LiDAR's are."""
        return rigid(self.rotation @ _OPTICAL_TO_CAMERA_BODY.T, self.position)

    def seen_from(self, body: Pose) -> "Mount":
        """Where this camera is for another body, whose pose is given in this one's frame."""
        x, y, yaw = Pose(self.x, self.y, self.yaw).relative_to(body)
        return Mount(x=x, y=y, z=self.z, roll=self.roll, pitch=self.pitch, yaw=yaw)

    def to_body(self, optical_points: Array) -> Array:
        return optical_points @ self.rotation.T + self.position

    def to_optical(self, body_points: Array) -> Array:
        """For (N, 3)."""
        return kernels.seen_from(body_points, self.rotation, self.x, self.y, self.z)


def rigid(rotation: Array, position: ArrayLike) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    matrix[:3, 3] = position
    return matrix


@lru_cache(maxsize=8)
def _rotation(roll: float, pitch: float, yaw: float) -> Array:
    turned = rotation_about(2, yaw) @ rotation_about(1, pitch) @ rotation_about(0, roll)
    rotation = turned @ _OPTICAL_TO_CAMERA_BODY
    rotation.flags.writeable = False
    return rotation


def rotation_about(axis: int, angle: float) -> Array:
    """The right-handed 3x3 rotation about x (0), y (1) or z (2)."""
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first] = math.sin(angle)
    matrix[first, second] = -math.sin(angle)
    return matrix
