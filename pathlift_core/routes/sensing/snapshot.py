"""An observation at the size that a map keeps, and all that is derived from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.tilt import TiltEstimator
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.upright import upright
from pathlift_core.priors.matching import View, ViewMaker
from pathlift_core.routes.sensing.band_scan import BandScan, scan_of
from pathlift_core.routes.sensing.paint_edges import paint_edges
from pathlift_core.types import Observation

_IMAGE_PIXELS = 77_000  # 320 x 240
_DEPTH_PIXELS = 15_000  # 160 x 90
_BRIGHTNESS = 110  # mean grey level to which a dim image is raised
_MAX_GAIN = 4.0
_FEATURE_REACH = 0.015  # rad between a feature and the depth reading that places it
_SAME_SURFACE = 0.12  # share of the range by which the readings around a feature may differ


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The live view and a keyframe's are both one of these, so they are processed alike."""

    image: Array
    camera: Camera
    mount: Mount
    depth: DepthFrame | None = None

    @classmethod
    def of(cls, seen: Observation) -> "Snapshot":
        camera, mount = seen.calibration()
        has_depth = seen.depth is not None and seen.depth.is_in_metres
        depth = _thinned(seen.depth.upright()) if seen.depth and has_depth else None
        return cls(*upright(shrunk(seen.colour()), camera, mount), depth)

    @cached_property
    def scan(self) -> BandScan | None:
        if self.depth is None:
            return None
        scan, outline = scan_of(self._points, self.depth.mount.position)
        return scan.with_points(paint_edges(outline, self.image, self.camera, self.mount))

    @cached_property
    def view(self) -> View:
        return ViewMaker(self.camera, self.mount)(brightened(self.image))

    @cached_property
    def landmarks(self) -> Array:
        """(N, 3) body-frame positions of the view's features; NaN where depth does not tell."""
        rays = self.view.rays
        if self.depth is None or not len(rays) or self._points.shape[1] < 4:
            return np.full(rays.shape, np.nan)
        offsets = self._points.T - self.mount.position
        ranges = np.linalg.norm(offsets, axis=1)
        tree = KDTree(offsets / ranges[:, None], balanced_tree=False)
        gaps, nearest = tree.query(rays, k=4)
        around = ranges[nearest]
        middle = np.median(around, axis=1)
        is_known = (gaps[:, 0] < _FEATURE_REACH) & (np.ptp(around, axis=1) < _SAME_SURFACE * middle)
        return self.mount.position + rays * np.where(is_known, middle, np.nan)[:, None]

    @cached_property
    def _points(self) -> Array:
        """(3, N) depth readings in the body frame, levelled by the floor."""
        assert self.depth is not None
        optical = np.moveaxis(self.depth.camera.depth_rays(), -1, 0) * self.depth.depth
        mount = TiltEstimator().level(self.depth.mount, optical)
        optical = optical.reshape(3, -1)
        optical = optical.compress(np.isfinite(optical[2]), axis=1)
        return mount.rotation.astype("f4") @ optical + mount.position.astype("f4")[:, None]


def shrunk(image: Array) -> Array:
    """At no more than the resolution that a map keeps."""
    size = _size_within(image, _IMAGE_PIXELS)
    return cv2.resize(np.ascontiguousarray(image), size, interpolation=cv2.INTER_AREA)


def brightened(image: Array) -> Array:
    """A dim image, raised so that its features pass the detector's threshold."""
    gain = np.clip(_BRIGHTNESS / max(image[::4, ::4].mean(), 1), 1, _MAX_GAIN)
    return cv2.convertScaleAbs(image, alpha=float(gain))


def _size_within(image: Array, pixels: int) -> tuple[int, int]:
    height, width = image.shape[:2]
    scale = min(math.sqrt(pixels / (width * height)), 1)
    return max(round(width * scale), 16), max(round(height * scale), 16)


def _thinned(frame: DepthFrame) -> DepthFrame:
    """With NaN for no reading. A hole takes the nearest reading of the pixels that it replaces."""
    size = _size_within(frame.depth, _DEPTH_PIXELS)
    depth = readings(frame.depth.astype(np.float32))
    depth[frame.depth == -np.inf] = np.nan
    thinned = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    stride = round(frame.camera.width / size[0])
    if stride > 1:
        nearest = cv2.erode(np.fmin(depth, np.float32(1e6)), np.ones((stride, stride), np.uint8))
        nearest = cv2.resize(nearest, size, interpolation=cv2.INTER_NEAREST_EXACT)
        np.copyto(thinned, nearest, where=np.isnan(thinned) & (nearest < 1e6))
    return DepthFrame(thinned, frame.camera.resampled(*size), frame.mount, frame.stamp)
