"""The robot's outline from above: a circle, or a polygon."""

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_points
from pathlift_core.geometry.paths import nearest_on_segments, resample
from pathlift_core.geometry.polygons import encloses

OUTLINE_SPACING = 0.04  # m


class Footprint:
    def __init__(self, radius: float, corners: tuple[tuple[float, float], ...] = ()) -> None:
        self._corners = np.array(corners, np.float32)
        self.inner_radius = radius  # m, about the centre of rotation
        self.outer_radius = radius
        outline = np.empty((0, 2))
        self.border = to_points(radius * np.exp(1j * np.linspace(0, 2 * np.pi, 33)))  # closed
        if corners:
            closed = np.array([*corners, corners[0]])
            self.border = closed
            gaps = nearest_on_segments(closed[:-1], closed[1:], np.zeros(2))[1]
            self.inner_radius = float(gaps.min())
            self.outer_radius = float(np.linalg.norm(closed, axis=1).max())
            sides = (resample(closed[i : i + 2], OUTLINE_SPACING) for i in range(len(corners)))
            outline = np.concatenate([side[:-1] for side in sides])
        # Discs that anything must meet on its way into the body: the inner one, then the outline.
        self.disc_centres: Array = np.vstack([np.zeros(2), outline])
        self.disc_radii: Array = np.append(self.inner_radius, np.zeros(len(outline)))
        # How far a turn of one radian can move the outline, m.
        self.swing = self.outer_radius if corners else 0.0

    def contains(self, points: Array) -> Array:
        """Which (N, 2) body-frame points lie inside."""
        inside = lengths(points) < self.outer_radius
        if len(self._corners):
            inside[inside] = encloses(self._corners, points[inside])
        return inside
