"""Poses on the floor."""

import cmath
import math
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels
from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array, as_floats, to_complex, to_points


def wrap_angle(angle: float) -> float:
    return math.remainder(angle, math.tau)


def bearing_of(point: Array) -> float:
    return math.atan2(point[1], point[0])


def unit_vector(angle: float) -> Array:
    return np.array([math.cos(angle), math.sin(angle)])


def rotate(points: Array, angle: float | Array) -> Array:
    """Turn (..., 2) points anticlockwise about the origin; `angle` broadcasts against (...)."""
    return to_points(to_complex(points) * np.exp(1j * angle))


class Pose(NamedTuple):
    """The body frame, in a fixed frame such as `odom`."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def parse(cls, value: ArrayLike, name: str) -> "Pose":
        return cls(*as_floats(value, f"{name} (x, y, yaw)", (3,)).tolist())

    @property
    def position(self) -> Array:
        return np.array([self.x, self.y])

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, self))

    def describe(self) -> str:
        return f"x {self.x:.2f} m, y {self.y:.2f} m, yaw {math.degrees(self.yaw):.0f}°"

    def to_world(self, body_points: Array) -> Array:
        return _moved(body_points, cmath.rect(1, self.yaw), complex(self.x, self.y))

    def to_body(self, world_points: Array) -> Array:
        turn = cmath.rect(1, -self.yaw)
        return _moved(world_points, turn, -complex(self.x, self.y) * turn)

    def compose(self, other: "Pose") -> "Pose":
        """`other`, which is given in this body frame, in the fixed frame."""
        position = complex(self.x, self.y) + complex(other.x, other.y) * cmath.rect(1, self.yaw)
        return Pose(position.real, position.imag, wrap_angle(self.yaw + other.yaw))

    def inverse(self) -> "Pose":
        """The fixed frame, in this body frame."""
        position = -complex(self.x, self.y) * cmath.rect(1, -self.yaw)
        return Pose(position.real, position.imag, -self.yaw)

    def relative_to(self, origin: "Pose") -> "Pose":
        """This pose in the body frame of `origin`."""
        return origin.inverse().compose(self)

    @property
    def distance(self) -> float:
        """From the fixed frame's origin, m."""
        return math.hypot(self.x, self.y)

    def advanced(self, distance: float, turn: float) -> "Pose":
        """The pose after driving an arc."""
        chord = distance * (math.sin(turn / 2) / (turn / 2) if turn else 1)
        heading = self.yaw + turn / 2
        return Pose(
            self.x + chord * math.cos(heading),
            self.y + chord * math.sin(heading),
            wrap_angle(self.yaw + turn),
        )

    def towards(self, other: "Pose", fraction: float) -> "Pose":
        x, y = self.position + fraction * (other.position - self.position)
        return Pose(x, y, wrap_angle(self.yaw + fraction * wrap_angle(other.yaw - self.yaw)))


def _moved(points: Array, turn: complex, shift: complex) -> Array:
    array = np.asarray(points)
    return kernels.moved(array.reshape(-1, 2), turn, shift).reshape(array.shape)
