"""The memory at one moment, as distances. All in odom."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose, bearing_of, rotate
from pathlift_core.perception.constants import Memory

# Points along rays across the narrowest view, at depths up to 1.
_VIEW = np.array([[(x, x * slope) for x in np.linspace(0.3, 1, 12)] for slope in (-0.4, 0, 0.4)])


def flat_cells(points: Array, corner: Array, cell: float, side: int) -> Array:
    """Indices into a square grid, for rows that begin with x and y. The border takes the rest."""
    return kernels.flat_cells(points, complex(*corner), cell, side)


class DistanceField:
    """Distance to the marked cells of a grid, which is indexed [x, y], up to `far` metres."""

    def __init__(self, marked: Array, corner: Array, cell: float, far: float) -> None:
        self._marked = marked
        self._corner = corner
        self.cell = cell
        self.far = far

    @cached_property
    def grid(self) -> kernels.DistanceGrid:
        return kernels.DistanceGrid(self._marked, complex(*self._corner), self.cell, self.far)

    @cached_property
    def places(self) -> Array:
        """(N, 2) centres of the marked cells."""
        cells = divmod(np.flatnonzero(self._marked), len(self._marked))
        return self._corner + self.cell * np.transpose(cells)

    @classmethod
    def from_points(
        cls, points: Array, centre: Array, far: float, cell: float = Memory.OBSTACLE_CELL
    ) -> "DistanceField":
        corner = cell * (np.rint(centre / cell) - Memory.OBSTACLE_HALF)
        marked = np.zeros((2 * Memory.OBSTACLE_HALF,) * 2, bool)
        marked.ravel()[flat_cells(points, corner, cell, len(marked))] = True
        last = len(marked) - 1
        marked[::last] = marked[:, ::last] = True  # Nothing beyond the grid passes a check.
        return cls(marked, corner, cell, far)

    def at(self, points: Array) -> Array:
        """For (..., 2) points, in metres."""
        return self.grid.at(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])

    def is_marked(self, points: Array) -> Array:
        """Which of (N, 2) points lie in a marked cell. It needs no distances."""
        cells = flat_cells(points, self._corner, self.cell, len(self._marked))
        return self._marked.take(cells)

    def gaps(self, footprint: Footprint, poses: Array) -> Array:
        """From the body's outline at (..., 3) poses; negative where they overlap."""
        if not footprint.swing:
            return self.at(poses) - footprint.inner_radius
        centres = poses[..., None, :2] + rotate(footprint.disc_centres, poses[..., 2:])
        gaps = self.at(centres) - footprint.disc_radii
        # The inscribed disc only finds what lies within the outline. Midway between two walls,
        # interpolation makes its gap too small.
        gaps[..., 0] += self.cell
        return np.asarray(gaps.min(axis=-1))


class Mover(NamedTuple):
    """Something that moves, as a disc."""

    position: Array
    velocity: Array  # m/s
    radius: float  # m

    @property
    def outline(self) -> Array:
        """A closed polyline that starts at its front."""
        angles = bearing_of(self.velocity) + np.linspace(0, 2 * np.pi, 33)
        return self.position + self.radius * to_points(np.exp(1j * angles))


@dataclass(frozen=True, eq=False)
class LocalMap:
    pose: Pose
    stamp: float  # s
    is_crowded: bool  # Something is too close to the camera to be measured.
    blind_range: float  # m; the camera cannot see the whole height of anything nearer
    obstacles: DistanceField
    unseen: DistanceField
    unseeable: DistanceField  # the part of the unseen that lies within the blind range
    assumed: DistanceField  # the strip ahead of the start, which is taken on trust
    places: Array  # (N, 2) of the obstacles
    distant: Array  # (N, 2) coarse places of the obstacles that the robot has left behind
    is_blinded: bool = False  # Nothing ahead can be seen at this moment.
    movers: tuple[Mover, ...] = ()  # They are not among the obstacles.
    # (N, 4) x, y, yaw and stamp where it has lately driven, a cell apart and oldest first
    trail: Array = field(default_factory=lambda: np.empty((0, 4)))

    def is_unseen(self, places: Array) -> Array:
        return self.unseen.at(places) < Memory.OBSTACLE_CELL

    def is_screened(self, pose: Pose, reach: float) -> bool:
        """Whether obstacles, or floor that could not be seen, fill the view within that depth."""
        places = pose.to_world(reach * _VIEW)
        is_hit = self.obstacles.at(places) < Memory.FLOOR_CELL
        is_hit |= self.unseeable.at(places) < Memory.FLOOR_CELL
        return bool(is_hit.any(axis=1).mean() > 0.5)

    def in_line_of_sight(self, viewpoints: Array, spot: Array) -> Array:
        """From which (N, 2) viewpoints no remembered obstacle hides a spot."""
        lines = spot + (viewpoints - spot)[:, None] * np.linspace(0, 1, 32)[:, None]
        return self.obstacles.at(lines).min(axis=1) > Memory.OBSTACLE_CELL
