"""Corrects a mount's pitch and roll from the floor: 2° of error lifts it by 0.1 m at 3 m."""

import math
from collections.abc import Sequence

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.mount import Mount, rotation_about

MAX_TILT = math.radians(3.5)  # More than this is a slope or an obstacle, not a mounting error.
_RANGE = 4.0  # m
_FEWEST_POINTS = 40
_TOLERANCES = (0.08, 0.04, 0.02, 0.01)  # m, in turn; mats and low boxes drop out of the fit
_INERTIA = 10.0  # m²; with little floor in view, the last estimate stands


class TiltEstimator:
    def __init__(self, max_tilt: float = MAX_TILT) -> None:
        self._max_tilt = max_tilt  # rad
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
        is_floor = (
            is_flat & (ranges < _RANGE) & (np.abs(offsets[2]) < 0.03 + self._max_tilt * ranges)
        )
        if np.count_nonzero(is_floor) >= _FEWEST_POINTS:
            floor = offsets.compress(is_floor, axis=1).astype(float)
            slopes = fit_slopes(floor, self._slopes, _INERTIA)
            self._slopes = np.clip(slopes, -self._max_tilt, self._max_tilt).tolist()
        correction = rotation_about(1, self._slopes[0]) @ rotation_about(0, -self._slopes[1])
        return Mount.from_optical_pose(correction @ mount.rotation, (mount.x, mount.y, mount.z))


def fit_slopes(points: Array, start: Sequence[float], inertia: float) -> tuple[float, float]:
    """Along x and y, of the floor through the origin that (3, N) points lie on, in metres.

    `inertia`, in m², holds them at `start`.
    """
    slopes = kernels.fit_slopes(points.T, complex(*start), inertia, _TOLERANCES)
    return slopes.real, slopes.imag
