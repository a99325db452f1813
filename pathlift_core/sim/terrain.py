"""Ground that is not flat: steps, sills and ramps that run across one axis."""

import math
from dataclasses import dataclass, field

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose

_EXTENT = 30.0  # m to each side of the origin
_RISER = 1e-3  # m that a step takes along the axis
_WHEELS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])  # in shares of the wheels' spread
_SPREAD = 0.8  # share of the inner radius


@dataclass(frozen=True)
class Terrain:
    """`knots` are (N, 2) distances along the x axis of `frame`, and the heights there, m."""

    knots: Array = field(default_factory=lambda: np.zeros((1, 2)))
    frame: Pose = field(default_factory=Pose)

    @classmethod
    def of(cls, frame: Pose, *stretches: tuple[float, float]) -> "Terrain":
        """From each stretch's length and rise. A step has no length. The lowest ground is at 0."""
        steps = np.array([(0, 0), *stretches], float)
        steps[1:, 0] = np.maximum(steps[1:, 0], _RISER)
        knots = steps.cumsum(axis=0)
        knots[:, 1] -= knots[:, 1].min()
        return cls(knots, frame)

    def height_at(self, places: Array) -> Array:
        return np.asarray(np.interp(self.frame.to_body(places)[..., 0], *self.knots.T))

    def triangles(self) -> Array:
        along = np.array([-_EXTENT, *self.knots[:, 0], _EXTENT])
        heights = np.interp(along, *self.knots.T)
        left, right = (
            np.column_stack(
                [self.frame.to_world(np.column_stack([along, side + 0 * along])), heights]
            )
            for side in (_EXTENT, -_EXTENT)
        )
        halves = ([left[:-1], right[:-1], right[1:]], [left[:-1], right[1:], left[1:]])
        return np.concatenate([np.stack(corners, axis=1) for corners in halves])

    def stance(self, pose: Pose, body: Footprint) -> tuple[float, float, float]:
        """The body's height, roll and pitch on four wheels."""
        spread = _SPREAD * body.inner_radius
        front, rear, left, right = self.height_at(pose.to_world(spread * _WHEELS)).tolist()
        roll = math.atan2(left - right, 2 * spread)
        pitch = math.atan2(rear - front, 2 * spread)
        return (front + rear + left + right) / 4, roll, pitch

    def has_fallen(self, pose: Pose, body: Footprint, step_height: float) -> bool:
        """Whether any of the body reaches over a step that it cannot take."""
        along = self.frame.to_body(pose.to_world(body.border))[:, 0]
        lengths, rises = np.diff(self.knots, axis=0).T
        edges = self.knots[:-1, 0][(lengths < 2 * _RISER) & (np.abs(rises) > step_height)]
        return bool(((edges > along.min()) & (edges < along.max())).any())
