"""Depth cameras as they are sold, and the surfaces that they fail on."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera, PinholeCamera
from pathlift_core.sim.sensors import DepthFaults
from pathlift_core.sim.world import Hits

_JUMP = 0.1  # share of the depth
_FLYING = 0.3  # share of the pixels at a jump
_GLOSS = (0.15, 0.45)  # sines of the grazing angles at which gloss returns nothing, and all


class DepthCamera(NamedTuple):
    view: PinholeCamera
    faults: DepthFaults


D435 = DepthCamera(
    PinholeCamera.from_fov(160, 94, math.radians(87)), DepthFaults(min_range=0.28, noise=0.004)
)
ASTRA = DepthCamera(
    PinholeCamera.from_fov(128, 96, math.radians(58.4)), DepthFaults(min_range=0.6, max_range=8)
)


class Lamps(NamedTuple):
    """A row along the x axis, which a level floor mirrors."""

    height: float  # m
    spacing: float  # m
    size: tuple[float, float]  # m, along the row and across it
    has_depth: bool  # Stereo reads the distance to the mirror image; otherwise, nothing.

    def mirrored(self, distances: Array, is_floor: Array, origin: Array, rays: Array) -> Array:
        farther = np.where(is_floor, distances, 0) * (origin[2] + self.height) / origin[2]
        x, y = (origin[:2] + rays[:, :2] * farther[:, None]).T
        is_lamp = is_floor & (x % self.spacing < self.size[0]) & (np.abs(y) < self.size[1] / 2)
        return np.where(is_lamp, farther if self.has_depth else np.inf, distances)


def with_flying_pixels(depth: Array, rng: Generator) -> Array:
    """Some pixels at a jump in depth read between its two sides."""
    bounded = np.minimum(depth, np.float32(20))
    window = np.ones((2, 2), np.uint8)
    near = cv2.erode(bounded, window)
    jump = cv2.dilate(bounded, window) - near
    is_flying = (jump > _JUMP * near) & (rng.random(depth.shape) < _FLYING)
    return np.where(is_flying, near + jump * rng.random(depth.shape), depth)


def lost_to_gloss(hits: Hits, camera: Camera, rays: Array, rng: Generator) -> Array:
    """Which pixels a polished floor would lose, in patches: the flatter the ray, the more."""
    with np.errstate(all="ignore"):  # A miss has no normal.
        sizes = np.linalg.norm(rays, axis=1) * np.linalg.norm(hits.normal, axis=1)
        grazing = np.abs((rays * hits.normal).sum(axis=1)) / sizes
    patches = cv2.resize(rng.random((12, 16)), (camera.width, camera.height)).ravel()
    return np.asarray(patches > np.interp(grazing, _GLOSS, (0, 1)))
