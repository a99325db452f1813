"""Poses on the floor, with a covariance."""

import math
from dataclasses import dataclass, field

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose, wrap_angle


@dataclass(frozen=True, eq=False)
class UncertainPose:
    """The covariance is of (x, y, yaw), in the axes of the frame that the pose is given in."""

    mean: Pose = field(default_factory=Pose)
    covariance: Array = field(default_factory=lambda: np.zeros((3, 3)))

    @classmethod
    def within(cls, mean: Pose, distance: float, turn: float) -> "UncertainPose":
        """A pose with these standard deviations, in metres and radians."""
        return cls(mean, np.diag([distance, distance, turn]) ** 2)

    @property
    def deviation(self) -> float:
        """The position's standard deviation in its least certain direction, m."""
        (xx, xy), (_, yy) = self.covariance[:2, :2].tolist()
        return math.sqrt(max((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy), 0))

    def compose(self, other: "UncertainPose") -> "UncertainPose":
        """As `Pose.compose`. The two errors are taken to be independent."""
        mean = self.mean.compose(other.mean)
        lever = _lever(mean.x - self.mean.x, mean.y - self.mean.y)
        axes = _rotation(self.mean.yaw)
        covariance = lever @ self.covariance @ lever.T + axes @ other.covariance @ axes.T
        return UncertainPose(mean, covariance)

    def inverse(self) -> "UncertainPose":
        jacobian = _rotation(-self.mean.yaw) @ _lever(-self.mean.x, -self.mean.y)
        return UncertainPose(self.mean.inverse(), jacobian @ self.covariance @ jacobian.T)

    def disagreement(self, other: "UncertainPose") -> float:
        """The Mahalanobis distance between two estimates of one pose."""
        offset = difference(other.mean, self.mean)
        return math.sqrt(offset @ np.linalg.solve(self.covariance + other.covariance, offset))

    def fused(self, other: "UncertainPose") -> "UncertainPose":
        """The Kalman update with another estimate of the same pose."""
        gain = self.covariance @ np.linalg.inv(self.covariance + other.covariance)
        mean = shifted(self.mean, gain @ difference(other.mean, self.mean))
        return UncertainPose(mean, self.covariance - gain @ self.covariance)


def difference(a: Pose, b: Pose) -> Array:
    """`a` less `b`, as (x, y, yaw)."""
    return np.array([a.x - b.x, a.y - b.y, wrap_angle(a.yaw - b.yaw)])


def shifted(pose: Pose, offset: Array) -> Pose:
    x, y, yaw = offset.tolist()
    return Pose(pose.x + x, pose.y + y, wrap_angle(pose.yaw + yaw))


def _lever(x: float, y: float) -> Array:
    """How an error in a pose moves a second pose that is fixed to it at this offset."""
    return np.array([[1, 0, -y], [0, 1, x], [0, 0, 1.0]])


def _rotation(yaw: float) -> Array:
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
