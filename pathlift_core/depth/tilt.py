"""Corrects a mount's pitch and roll from the floor: 2° of error lifts it by 0.1 m at 3 m."""

import math

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.mount import Mount, rotation_about

_MAX_TILT = math.radians(3.5)  # More than this is a slope or an obstacle, not a mounting error.
_RANGE = 4.0  # m
_FEWEST_POINTS = 40
_INERTIA = 10.0  # m²; with little floor in view, the last estimate stands


class TiltEstimator:
    def __init__(self) -> None:
        self._slopes = [0.0, 0.0]  # of the floor along x and y, as the stated mount sees it

    def level(self, mount: Mount, optical_points: Array) -> Mount:
        """From an image (3, rows, columns) of points, with NaN for no reading."""
        sampled = optical_points[:, ::2, ::4]
        offsets = mount.rotation.astype(np.float32) @ sampled.reshape(3, -1)
        row = sampled.shape[2]
        steps = offsets[:, row:] - offsets[:, :-row]
        offsets = offsets[:, row:]
        offsets[2] += mount.z
        ranges = lengths(offsets.T)
        is_flat = np.abs(steps[2]) < 0.4 * lengths(steps.T)
        is_floor = is_flat & (ranges < _RANGE) & (np.abs(offsets[2]) < 0.03 + _MAX_TILT * ranges)
        if np.count_nonzero(is_floor) >= _FEWEST_POINTS:
            self._fit(offsets.compress(is_floor, axis=1).astype(float))
        correction = rotation_about(1, self._slopes[0]) @ rotation_about(0, -self._slopes[1])
        return Mount.from_optical_pose(correction @ mount.rotation, (mount.x, mount.y, mount.z))

    def _fit(self, points: Array) -> None:
        """To (3, N) points. The 2x2 equations are solved by hand, which is many times quicker."""
        ahead, left = self._slopes
        for tolerance in (0.08, 0.04, 0.02, 0.01):  # m; mats and low boxes drop out of the fit
            misses = np.array([-ahead, -left, 1]) / tolerance @ points
            scaled = points / (1 + misses * misses)
            (xx, xy, xz), (_, yy, yz) = (scaled[:2] @ scaled.T).tolist()
            xx = xx + _INERTIA
            xz = xz + _INERTIA * self._slopes[0]
            yy = yy + _INERTIA
            yz = yz + _INERTIA * self._slopes[1]
            determinant = xx * yy - xy * xy
            ahead = (xz * yy - yz * xy) / determinant
            left = (yz * xx - xz * xy) / determinant
        self._slopes = np.clip([ahead, left], -_MAX_TILT, _MAX_TILT).tolist()
