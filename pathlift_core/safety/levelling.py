"""Corrects a mount's pitch and roll from the floor: 2° of error lifts it by 0.1 m at 3 m."""

import math

import numpy as np

from pathlift_core.arrays import Array, lengths
from pathlift_core.geometry.mount import Mount, rotation_about

_MAX_TILT = math.radians(3.5)  # More than this is a slope or an obstacle, not a mounting error.
_RANGE = 4.0  # m
_FEWEST_POINTS = 40
_INERTIA = 10.0  # m²; with little floor in view, the last estimate stands


class Leveller:
    def __init__(self) -> None:
        self._slopes: Array = np.zeros(2)  # of the floor along x and y, as the stated mount sees it

    def level(self, mount: Mount, optical_points: Array) -> Mount:
        """From an image (3, rows, columns) of points, with NaN for no reading."""
        sampled = optical_points[:, ::2, ::4]
        offsets = (mount.rotation @ sampled.reshape(3, -1)).T
        row = sampled.shape[2]
        steps, offsets = offsets[row:] - offsets[:-row], offsets[row:]
        places, heights, ranges = offsets[:, :2], offsets[:, 2] + mount.z, lengths(offsets)
        is_flat = np.abs(steps[:, 2]) < 0.4 * lengths(steps)
        is_floor = is_flat & (ranges < _RANGE) & (np.abs(heights) < 0.03 + _MAX_TILT * ranges)
        if is_floor.sum() >= _FEWEST_POINTS:
            self._fit(places[is_floor], heights[is_floor])
        correction = rotation_about(1, self._slopes[0]) @ rotation_about(0, -self._slopes[1])
        return Mount.from_optical_pose(correction @ mount.rotation, (mount.x, mount.y, mount.z))

    def _fit(self, places: Array, heights: Array) -> None:
        slopes, inertia = self._slopes, _INERTIA * np.eye(2)
        for tolerance in (0.08, 0.04, 0.02, 0.01):  # m; mats and low boxes drop out of the fit
            weighted = places.T / (1 + ((heights - places @ slopes) / tolerance) ** 2) ** 2
            slopes = np.linalg.solve(
                weighted @ places + inertia,
                weighted @ heights + _INERTIA * self._slopes,
            )
        self._slopes = slopes.clip(-_MAX_TILT, _MAX_TILT)
