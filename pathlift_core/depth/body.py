"""The robot's own body, where its camera sees it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_points
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.mount import Mount

_BEARINGS = np.linspace(-np.pi, np.pi, 181)
_STEP = 0.01  # m


def without_body(frame: DepthFrame, body: Footprint) -> DepthFrame:
    """With no reading wherever one lies over the footprint: a mast, an arm, a bumper."""
    is_body = frame.depth < _depths_to_outline(frame.camera, frame.mount, body)
    is_body &= frame.depth > 0
    return replace(frame, depth=np.where(is_body, np.nan, frame.depth)) if is_body.any() else frame


@lru_cache(maxsize=2)
def _depths_to_outline(camera: Camera, mount: Mount, body: Footprint) -> Array:
    ranges = np.arange(0, 2 * body.outer_radius + _STEP, _STEP)
    places = mount.position[:2] + to_points(np.outer(np.exp(1j * _BEARINGS), ranges))
    is_inside = body.contains(places.reshape(-1, 2)).reshape(places.shape[:2])
    rays = camera.depth_rays() @ mount.rotation.T
    reach = np.interp(
        np.arctan2(rays[..., 1], rays[..., 0]), _BEARINGS, ranges[is_inside.argmin(1)]
    )
    return (reach / np.maximum(lengths(rays), 1e-6)).astype(np.float32)
