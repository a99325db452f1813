"""A few metres' scans in one frame: the surfaces that they saw, and the space between."""

import cmath
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.sensing.band_scan import BANDS, PAINT, BandScan, SurfacePoints

CELL = 0.1  # m
HALF = 120  # cells from the grids' centre to their edge
_NORMAL_WEIGHT = 0.3  # m that a radian between two normals counts as
_SURFACE_MARGIN = 0.22  # m around a surface that never count as empty


class Submap:
    """Grids are indexed [band, y, x], and their centre is the frame's origin."""

    def __init__(self, scans: Sequence[tuple[Pose, BandScan]]) -> None:
        """Each scan comes with its pose in this frame. There must be at least one."""
        self._scans = scans
        self.points = SurfacePoints.join([s.points.moved(pose) for pose, s in scans]).thinned()

    def __len__(self) -> int:
        return len(self.points.places)

    def is_empty_at(self, points: SurfacePoints) -> Array:
        """Which points lie where these scans saw nothing."""
        columns, rows = cells_of(points.places).T
        return self.empty[points.bands, rows, columns]

    @cached_property
    def distances(self) -> Array:
        """To the nearest surface of each band, m."""
        grids = np.ones((PAINT + 1, 2 * HALF + 1, 2 * HALF + 1), np.uint8)
        columns, rows = cells_of(self.points.places).T
        grids[self.points.bands, rows, columns] = 0
        fields = [cv2.distanceTransform(grid, cv2.DIST_L2, 3) for grid in grids]
        return (np.minimum(fields, 100) * CELL).astype(np.float16)

    @cached_property
    def empty(self) -> Array:
        grids = np.zeros(self.distances.shape, np.uint8)
        for pose, scan in self._scans:
            polygons = cells_of(scan.free * cmath.rect(1, pose.yaw) + complex(pose.x, pose.y))
            for band in range(BANDS if polygons.size else 0):
                cv2.fillPoly(grids[band], [polygons[band]], (1,))
        # A polygon's outline is drawn even where it has no width.
        inner = np.stack([cv2.erode(grid, np.ones((3, 3), np.uint8)) for grid in grids])
        return (inner > 0) & (self.distances > _SURFACE_MARGIN)

    @cached_property
    def index(self) -> kernels.SurfaceIndex:
        """Pairs other points with the nearest here, of their band, that face their way."""
        return kernels.SurfaceIndex(self.points, _NORMAL_WEIGHT)


def cells_of(places: Array) -> Array:
    """(..., 2) columns and rows, held at the grids' edge."""
    return (np.rint(to_points(places) / CELL) + HALF).clip(0, 2 * HALF).astype(np.int32)
