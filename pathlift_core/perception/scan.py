"""What any range sensor tells the memory: labelled points, free space, its origin and its noise.

Points are in the body frame of the scan's pose, but their z is the height above the ground.
"""

import math
from abc import ABC, abstractmethod
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Readings, Tracking
from pathlift_core.perception.settings import PerceptionSettings
from pathlift_core.perception.strip import lane_edges

Reading = DepthFrame | PlanarScan


class Label(IntEnum):
    SOLID = 0
    DROP = 1  # on the ground's level, where that has ended
    FAR_SIDE = 2  # not measured: where someone must be, behind what shows of them


class Absence(NamedTuple):
    """For each of some remembered points."""

    in_view: Array
    is_gone: Array  # The sensor sees through it.
    seems_gone: Array  # Nothing returns from it, and what lies below it is farther away.


class Scan(ABC):
    eye: Array  # the sensor's position
    sees_floor = False  # It would show a drop, or a box that is just higher than a step.
    is_planar = False
    is_crowded = False  # Something is too close to be measured.
    _points: Array  # (3, N), which may be NaN
    _ranges: Array  # (N,) m from the body's centre

    def __init__(
        self, sensor: str, pose: Pose, stamp: float, robot: Robot, settings: PerceptionSettings
    ) -> None:
        self.sensor = sensor
        self.pose = pose
        self.stamp = stamp  # s
        self._robot = robot
        self._settings = settings

    @abstractmethod
    def obstacles(self) -> tuple[Array, Array]:
        """(N, 3) points that the body would meet, and the Label of each."""

    @abstractmethod
    def noise_at(self, ranges: Array) -> Array | float:
        """By which few readings at these ranges are off, m."""

    @abstractmethod
    def depths_beyond(self, points: Array) -> Array:
        """How far behind each of (N, 3) points the free space ends; NaN if that does not show."""

    @abstractmethod
    def absence(self, points: Array, is_drop: Array) -> Absence:
        """Of (N, 3) points."""

    @abstractmethod
    def rereads(self, points: Array) -> Array:
        """Which of (N, 3) points in view it has measured again, past nothing nearer."""

    @abstractmethod
    def in_view(self, points: Array) -> Array:
        """Which of (N, 3) points it looks at, whatever lies before them."""

    def shows(self, places: Array) -> Array:
        """Which (N, 2) places it sees to be free, as far as a sensor of its kind can."""
        return np.zeros(len(places), bool)

    def bearings(self) -> tuple[float, float]:
        """The least and the greatest, from the eye, at which it may show a place, rad."""
        return -math.pi, math.pi

    def lane_starts(self) -> Array:
        """How far ahead it first covers each line of the `lane`; inf if it faces elsewhere."""
        return np.full(3, math.inf)

    def screened_sectors(self) -> tuple[Array, Array]:
        """Where something may stand too near to be measured; and where it may be a person."""
        return np.empty(0, np.intp), np.empty(0, np.intp)

    def upright_points(self) -> Array:
        """(N, 3) readings that may lie on a person, out to the range of the tracks."""
        points, ranges = self._points, self._ranges
        reach = Tracking.RANGE[not self.is_planar]
        is_upright = (ranges < reach) & (ranges > self._robot.outline.outer_radius)
        if not self.is_planar:
            heights = points[2] - 2 * Readings.HEIGHT_SLACK * ranges
            is_upright &= (heights > Memory.SAME_SURFACE) & (heights < Tracking.TALLEST)
        return points.take(np.flatnonzero(is_upright)[:: 1 if self.is_planar else 2], axis=1).T

    def points(self) -> Array:
        """(N, 3) readings, cleaned and levelled."""
        return self._points.compress(np.isfinite(self._points[2]), axis=1).T

    def _raised(self) -> Array:
        """The least height above the ground that each reading may have."""
        return self._points[2] - Readings.HEIGHT_SLACK * self._ranges

    def _is_on_the_body(self, points: Array) -> Array:
        return self._robot.outline.contains(points[:, :2])


@lru_cache(maxsize=16)
def lane(body: Footprint, sight: float, *heights: float) -> tuple[Array, Array]:
    """Distances ahead; and (N, 3) points at them, along the strip's middle and its two edges.

    They end short of `sight`: a sensor that covers the lane no sooner shows no floor to drive on.
    """
    ahead = np.arange(0, sight - 2 * Memory.HIDDEN, Memory.OBSTACLE_CELL)
    points = [(x, y, z) for z in heights for y in (0, *lane_edges(body)) for x in ahead]
    return ahead, np.array(points, order="F")


def at_height(places: Array, height: Array | float) -> Array:
    points = np.empty((3, len(places)))
    points[:2] = places.T
    points[2] = height
    return points.T


def ranges_from(eye: Array, points: Array) -> Array:
    """Over the floor."""
    return lengths(points[:, :2] - eye[:2])
