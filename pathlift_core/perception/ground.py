"""The ground in view, as a straight line for each cell of a polar grid. Body frame."""

from dataclasses import dataclass, field

import numpy as np

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.perception.constants import Tracing
from pathlift_core.perception.ground_cells import RINGS, SECTORS, sectors_of


@dataclass(frozen=True, eq=False)
class Ground:
    """With no `lines`, it is the plane of the wheels."""

    eye: Array  # the camera's position
    is_anchored: bool = False  # The nearest floor in view is the one under the wheels.
    roughness: float = 0.0  # of the floor's readings: m of height for each metre of range
    lines: Array | None = None  # (2, sectors, rings): the height at the camera, and the slope
    starts: Array = field(default_factory=lambda: np.zeros(SECTORS))  # m to its nearest cell
    has_ramp: bool = False

    @property
    def is_level(self) -> bool:
        return self.lines is None

    def height_at(self, places: Array) -> Array:
        """For (N, 2) places, which may be NaN."""
        return self.line_at(places)[1]

    def line_at(self, places: Array) -> tuple[Array, Array]:
        """The height at the camera of the line that each place lies on, and that at the place."""
        if self.lines is None:
            return np.zeros(len(places), np.float32), np.zeros(len(places), np.float32)
        offsets = np.nan_to_num(places - self.eye[:2])
        ranges = lengths(offsets)
        rings = np.minimum(ranges / Tracing.RING, RINGS - 1).astype(np.intp)
        origins, slopes = self.lines.reshape(2, -1).take(sectors_of(offsets) * RINGS + rings, 1)
        return origins, origins + slopes * ranges

    def is_sure_at(self, places: Array) -> Array:
        """The nearest floor may lie below an edge that is just out of view. The rest cannot."""
        if self.is_anchored:
            return np.ones(len(places), bool)
        offsets = places - self.eye[:2]
        return lengths(offsets) > self.starts[sectors_of(offsets)] + Tracing.BASELINE
