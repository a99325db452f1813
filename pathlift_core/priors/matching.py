"""Where one image was taken from, relative to another, for a camera that moves over a floor."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import bearing_of, rotate, wrap_angle

MIN_MATCHES = 14
WORKING_WIDTH = 320  # px
_FEATURES = 700
_RATIO = 0.8  # of the best match's distance to the second best's
_HYPOTHESES = 200
_TOLERANCE = math.radians(0.5)


@dataclass(frozen=True, eq=False)
class View:
    rays: Array  # (N, 3) unit rays to the features, in body axes
    descriptors: Array


@dataclass(frozen=True)
class Relation:
    """Another view, as seen from this one."""

    bearing: float  # rad, toward where it was taken
    yaw: float  # rad, the way that it faced
    offset: float  # how far away it was taken, as a share of the distance to the scenery
    matches: int

    @property
    def is_ahead(self) -> bool:
        """Whether this view is still short of it, along the way that it faced."""
        return math.cos(self.bearing - self.yaw) > 0


class ViewMaker:
    def __init__(self, camera: Camera, mount: Mount) -> None:
        self._camera = camera
        self._rotation = mount.rotation

    def __call__(self, image: Array) -> View:
        """From a uint8 RGB image of this camera, at any resolution."""
        check_rgb(image)
        self._camera.check_proportions(image)
        pixels, descriptors = find_features(image)
        pixels = (pixels + 0.5) * self._camera.width / WORKING_WIDTH - 0.5
        rays = self._camera.unproject(pixels) @ self._rotation.T
        seen = np.isfinite(rays[:, 0])
        return View(rays[seen].astype(np.float32), descriptors[seen])


def find_features(image: Array) -> tuple[Array, Array]:
    """(N, 2) pixels in the image at the working width, and their descriptors of length 1."""
    height, width = image.shape[:2]
    size = (WORKING_WIDTH, min(max(round(WORKING_WIDTH * height / width), 1), 3 * WORKING_WIDTH))
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    detector = cv2.SIFT.create(_FEATURES, contrastThreshold=0.015)
    keypoints, descriptors = detector.detectAndCompute(grey, None)
    if not keypoints:
        return np.empty((0, 2)), np.empty((0, 128), np.float32)
    # Square roots of the normalised histograms match more reliably (RootSIFT).
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    return np.array([point.pt for point in keypoints]), roots


def match(here: View, there: View) -> tuple[Array, Array]:
    """The rays of the features that both views show."""
    ours, theirs = match_indices(here.descriptors, there.descriptors)
    return here.rays[ours], there.rays[theirs]


def match_indices(here: Array, there: Array) -> tuple[Array, Array]:
    """From two images' descriptors: the indices in each of the features that both show."""
    if min(len(here), len(there)) < 2:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    distances = 2 - 2 * here @ there.T  # squared, of unit vectors
    rows = np.arange(len(distances))
    best = distances.argmin(axis=1)
    first = distances[rows, best]
    mutual = first == distances.min(axis=0)[best]
    distances[rows, best] = np.inf
    kept = mutual & (first < _RATIO**2 * distances.min(axis=1))
    return rows[kept], best[kept]


def relate(here: View, there: View) -> Relation | None:
    return relate_rays(*match(here, there))


def relate_rays(a: Array, b: Array) -> Relation | None:
    """Fit planar motion to matched rays by RANSAC; None if too few agree.

    The unknowns are the direction of travel in each view's axes, as two unit vectors. Two
    matched rays and that direction are coplanar, which is linear in those four numbers.
    """
    if len(a) < MIN_MATCHES:
        return None
    rows = np.column_stack([b[:, 2:] * a[:, [1, 0]], -a[:, 2:] * b[:, [1, 0]]]) * (1, -1, 1, -1)
    triples = np.random.default_rng(0).integers(len(a), size=(_HYPOTHESES, 3))
    travel, errors = _best_travel(np.linalg.svd(rows[triples])[2][:, -1], a, b)
    for _ in range(3):
        weights = 1 / (1 + (errors / _TOLERANCE) ** 4)
        weighted = rows * weights[:, None]
        refined = np.linalg.eigh(weighted.T @ weighted)[1][:, 0]
        travel, errors = _best_travel(np.stack([refined, travel.ravel()]), a, b)
    agree = errors < _TOLERANCE
    if agree.sum() < max(MIN_MATCHES, len(a) / 4):
        return None
    bearing = bearing_of(travel[0])
    in_their_axes = bearing_of(travel[1])
    off_a = _off_axis(a[agree], bearing)
    off_b = _off_axis(b[agree], in_their_axes)
    offsets = np.sin(off_b - off_a) / np.maximum(np.sin(off_b), 0.1)  # the law of sines
    offset = max(float(np.quantile(offsets, 0.7)), 0.0)  # The nearer features say the most.
    return Relation(bearing, wrap_angle(bearing - in_their_axes), offset, int(agree.sum()))


def _best_travel(solutions: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """Of (K, 4) solutions and their opposites, the best as (2, 2), and its errors in radians."""
    pairs = np.concatenate([solutions, -solutions], dtype=a.dtype).reshape(-1, 2, 2)
    pairs = pairs / np.maximum(np.linalg.norm(pairs, axis=-1, keepdims=True), 1e-12)
    left = pairs[..., ::-1] * np.array([-1, 1], pairs.dtype)
    along_a = pairs[:, 0] @ a[:, :2].T
    along_b = pairs[:, 1] @ b[:, :2].T
    side_a = left[:, 0] @ a[:, :2].T
    side_b = left[:, 1] @ b[:, :2].T
    radial_a = _length(side_a, a[:, 2])
    radial_b = _length(side_b, b[:, 2])
    # Travel moves a feature straight away from the direction of travel, never round or toward it.
    roundward = _length(
        side_a * radial_b - side_b * radial_a, a[:, 2] * radial_b - b[:, 2] * radial_a
    ) / np.maximum(_length(radial_a, radial_b), 1e-9)
    inward = np.maximum(radial_a * along_b - radial_b * along_a, 0)
    errors = roundward + inward
    best = np.square(np.minimum(errors, _TOLERANCE)).sum(axis=1).argmin()
    return pairs[best], errors[best]


def _length(x: Array, y: Array) -> Array:
    return np.sqrt(x * x + y * y)  # several times quicker than hypot


def _off_axis(rays: Array, direction: float) -> Array:
    """The angles between rays and a direction on the floor."""
    return np.arccos(rotate(rays[:, :2], -direction)[:, 0].clip(-1, 1))
