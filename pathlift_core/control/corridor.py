"""The strip along a path that the guard has checked, in the body frame."""

import numpy as np

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.geometry.paths import arc_lengths, progress_along

_ARC_FRACTIONS = np.linspace(0, 1, 7)
_LANE_FRACTIONS = np.linspace(0, 1, 40)
_NEARBY = 0.02  # m to each side of a point, over which the path's direction there is taken


class Corridor:
    def __init__(self, polyline: Array, leeway: Array, swing: float, coasting: float = 0.0) -> None:
        """`leeway` is as in a Plan, `swing` as in a Footprint, and `coasting` as in a Response."""
        self._points = to_complex(polyline)
        self._leeway = leeway
        self._swing = swing
        self._coasting = coasting
        self._along = arc_lengths(polyline)
        self._progress = progress_along(polyline, np.zeros(2))
        self.remaining = float(self._along[-1] - self._progress)  # m
        self.is_checked = len(leeway) > 0

    def point_ahead(self, distance: float | Array) -> Array:
        return to_points(self._ahead(distance))

    def segment(self) -> tuple[float, float]:
        """The direction of the one that the robot is on, and how much of it is left."""
        end = min(int(np.searchsorted(self._along, self._progress + _NEARBY)), len(self._along) - 1)
        direction = np.angle(self._points[end] - self._points[end - 1])
        return float(direction), float(self._along[end] - self._progress)

    def _ahead(self, distance: float | Array) -> Array:
        return np.asarray(np.interp(self._progress + distance, self._along, self._points))

    def holds(self, curvature: float, length: float, may_return: bool = True) -> bool:
        """Whether the body stays in the corridor on this arc, or else steers back into it."""
        if not self.is_checked:
            return True
        driven = length * _ARC_FRACTIONS
        yaws = curvature * driven
        arc = driven * np.sinc(yaws / (2 * np.pi)) * np.exp(0.5j * yaws)
        ahead = min(1.3 * length, self.remaining) * _LANE_FRACTIONS
        distances = np.abs(arc[:, None] - self._ahead(ahead))
        beside = ahead[distances.argmin(axis=1)]
        way = self._ahead(beside + _NEARBY) - self._ahead(beside - _NEARBY)
        askew = np.abs(np.angle(way * np.exp(-1j * yaws)))
        strayed = distances.min(axis=1) + self._swing * askew
        leeway = np.interp(self._progress + beside, self._along, self._leeway)
        # Slow motors round off each change of arc, as from this one to its opposite.
        leeway -= 2 * abs(curvature) * self._coasting**2
        if may_return:
            leeway = np.maximum(leeway, distances[0].min() + 0.002)
        return bool((strayed[1:] <= leeway[1:]).all())
