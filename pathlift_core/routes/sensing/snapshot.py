"""An observation at the size that a map keeps, and all that is derived from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.upright import upright
from pathlift_core.lift.tokens import shows_enough
from pathlift_core.perception.ground_estimator import levelled
from pathlift_core.priors.matching import View, ViewMaker
from pathlift_core.routes.sensing.outline import scan_of_depth, scan_of_sweep
from pathlift_core.routes.sensing.paint_edges import paint_edges
from pathlift_core.routes.sensing.scan import Scan, SurfacePoints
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

    image: Array | None = None
    camera: Camera | None = None
    mount: Mount | None = None
    depth: DepthFrame | None = None
    planar: PlanarScan | None = None

    @classmethod
    def of(cls, seen: Observation, velocity: Pose | None = None) -> "Snapshot":
        """`velocity` is the body's, in each second, for a scanner's sweep."""
        has_depth = seen.depth is not None and seen.depth.is_in_metres
        depth = _thinned(seen.depth.upright()) if seen.depth and has_depth else None
        # A scan that has no stamp of its own is of this moment.
        planar = seen.scan and replace(seen.scan, stamp=seen.scan.stamp or seen.stamp)
        planar = planar and planar.steadied(velocity or Pose(), seen.stamp)
        if seen.image is None:
            return cls(depth=depth, planar=planar)
        return cls(*upright(shrunk(seen.image), *seen.calibration()), depth, planar)

    @property
    def is_blank(self) -> bool:
        """Its depth shows nothing, as before a near wall."""
        return self.depth is not None and not shows_enough(self.depth)

    @cached_property
    def scan(self) -> Scan | None:
        swept = scan_of_sweep(self.planar) if self.planar else None
        if self.depth is None:
            return swept
        scan, outline = scan_of_depth(self._points, self.depth.mount.position)
        if self.image is not None and self.camera and self.mount:
            paint = paint_edges(outline, self.image, self.camera, self.mount)
            scan = replace(scan, points=SurfacePoints.join([scan.points, paint]))
        return scan.beside(swept) if swept else scan

    @cached_property
    def view(self) -> View:
        """With no image, it has no features."""
        if self.image is None or self.camera is None or self.mount is None:
            return View(np.empty((0, 3), np.float32), np.empty((0, 128), np.float32))
        return ViewMaker(self.camera, self.mount)(brightened(self.image))

    @cached_property
    def landmarks(self) -> Array:
        """(N, 3) body-frame positions of the view's features; NaN where depth does not tell."""
        return self.placed(self.view.rays)

    def placed(self, rays: Array) -> Array:
        """The same for any (N, 3) unit rays from the colour camera, in the body's axes."""
        if not (self.depth and self.mount and len(rays)) or self._points.shape[1] < 4:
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
        sample = optical[:, :, ::4].reshape(3, -1).T
        mount = levelled(self.depth.mount, self.depth.mount.to_body(sample))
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
