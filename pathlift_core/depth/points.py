"""Point clouds to depth images."""

import numpy as np
from numpy.typing import ArrayLike

from pathlift_core.arrays import Array, as_floats
from pathlift_core.geometry.cameras import Camera


def from_points(points: ArrayLike, sensor_to_optical: ArrayLike, camera: Camera) -> Array:
    """Project (N, 3) points through a 4x4 transform. The nearest wins; other pixels are NaN."""
    cloud = as_floats(points, "points", ("N", 3))
    transform = as_floats(sensor_to_optical, "sensor_to_optical", (4, 4))
    if not np.isfinite(transform).all() or not np.allclose(transform[3], (0, 0, 0, 1)):
        raise ValueError("sensor_to_optical must be finite, with (0, 0, 0, 1) as its last row")
    cloud = cloud[np.isfinite(cloud).all(axis=1) & cloud.any(axis=1)]  # Misses are NaN or zero.
    optical = cloud @ transform[:3, :3].T + transform[:3, 3]
    columns, rows = np.rint(camera.project(optical)).T
    seen = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    depth = np.full(camera.height * camera.width, np.inf, np.float32)
    pixels = (rows[seen] * camera.width + columns[seen]).astype(np.intp)
    np.minimum.at(depth, pixels, camera.depth_of(optical[seen]).astype(np.float32))
    depth[np.isinf(depth)] = np.nan
    return depth.reshape(camera.height, camera.width)
