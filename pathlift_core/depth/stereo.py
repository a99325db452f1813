"""Rectified stereo pairs to depth images."""

import math
from collections.abc import Callable
from numbers import Real

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import PinholeCamera

# Left, right and the range of disparities to expect, to the left view's disparities; NaN for none.
Matcher = Callable[[Array, Array, range], Array]

_BLOCK = 5  # px
_LIKENESS = 0.55  # from 0 for noise to 1
_SMALLEST_PATCH = 50  # px
_REFINING = (9, 9)  # px
_FAINT = 0.05  # squared grey levels a pixel; a fainter slope is noise
_NEAREST = 0.3  # m
_WIDEST_SEARCH = 0.3  # share of the image's width


def match_semi_globally(left: Array, right: Array, expected: range) -> Array:
    count = 16 * math.ceil(len(expected) / 16)
    matcher = cv2.StereoSGBM.create(
        minDisparity=expected.start,
        numDisparities=count,
        blockSize=_BLOCK,
        P1=8 * _BLOCK**2,
        P2=32 * _BLOCK**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    # OpenCV skips the columns that lack a full search. Padding keeps that side of the view.
    before = max(expected.start + count, 0)
    after = max(-expected.start, 0)
    greys = [cv2.cvtColor(im, cv2.COLOR_RGB2GRAY) if im.ndim == 3 else im for im in (left, right)]
    padded = [cv2.copyMakeBorder(im, 0, 0, before, after, cv2.BORDER_REPLICATE) for im in greys]
    sixteenths = matcher.compute(*padded)
    none = 16 * (expected.start - 1)
    sixteenths = sixteenths[:, before : before + left.shape[1]].copy()
    disparity = np.where(sixteenths > none, sixteenths / np.float32(16), np.float32(np.nan))
    sixteenths[~_are_alike(greys, disparity) | _is_smeared(disparity - expected.start)] = none
    cv2.filterSpeckles(sixteenths, none, _SMALLEST_PATCH, 16)
    return _refined(greys, np.where(sixteenths > none, disparity, np.float32(np.nan)))


def _refined(greys: list[Array], disparity: Array) -> Array:
    """One Lucas-Kanade step. The matcher favours whole pixels, which moves a far wall by metres."""
    images = [cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0) for grey in greys]
    left, right = (image - cv2.blur(image, _REFINING) for image in images)
    right = _in_left_view(right, disparity)
    slope = cv2.Sobel(left + right, cv2.CV_32F, 1, 0, scale=1 / 16)
    slope[cv2.dilate(np.isnan(disparity).view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = 0
    pull = cv2.blur(slope * (right - left), _REFINING)
    return disparity + (pull / (cv2.blur(slope * slope, _REFINING) + _FAINT)).clip(-0.5, 0.5)


def _in_left_view(right: Array, disparity: Array) -> Array:
    columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in disparity.shape[::-1]))
    return cv2.remap(right, columns - np.nan_to_num(disparity), rows, cv2.INTER_LINEAR)


def _are_alike(greys: list[Array], disparity: Array) -> Array:
    """Where the matched edges correlate. On a blank floor the matcher pairs noise with noise."""
    left, right = (cv2.Sobel(grey, cv2.CV_32F, 1, 0) for grey in greys)
    right = _in_left_view(right, disparity)
    surplus = cv2.blur(2 * left * right - _LIKENESS * (left**2 + right**2), (_BLOCK + 2,) * 2)
    return cv2.erode(surplus, np.ones((3, 1), np.uint8)) > 0


def _is_smeared(parallax: Array) -> Array:
    """The matcher runs a ramp from an object's side to the background, through free space."""
    across = np.ones((1, _BLOCK), np.uint8)
    most = cv2.dilate(np.fmax(parallax, 0), across)
    least = cv2.erode(np.fmin(parallax, parallax.shape[1]), across)
    return most - least > np.minimum(0.12 * most, 1.8)


def from_stereo(
    left: Array,
    right: Array,
    camera: PinholeCamera,
    baseline: float,
    *,
    right_cx: float | None = None,
    matcher: Matcher = match_semi_globally,
) -> Array:
    """Compute the left view's depth in metres from a rectified uint8 pair, grey or RGB.

    Unmatched pixels are NaN. `baseline` is in metres. `right_cx` is the right view's principal
    column, where that is not the left's.
    """
    if not isinstance(camera, PinholeCamera):
        raise ValueError("a rectified stereo pair needs a PinholeCamera")
    if not (isinstance(baseline, Real) and 0 < baseline < math.inf):
        raise ValueError(f"baseline must be a positive number of metres, not {baseline}")
    at_infinity = 0.0 if right_cx is None else camera.cx - right_cx  # px of disparity
    if not abs(at_infinity) < camera.width:
        raise ValueError(f"right_cx lies outside the image: {right_cx}")
    size = (camera.height, camera.width)
    for name, image in (("left", left), ("right", right)):
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
            raise ValueError(f"{name} must be a uint8 array")
        if image.shape not in (size, (*size, 3)):
            raise ValueError(f"{name} has shape {image.shape}, but its camera's is {size}")

    span = math.ceil(min(camera.fx * baseline / _NEAREST, _WIDEST_SEARCH * camera.width))
    first = math.floor(at_infinity)
    disparity = matcher(left, right, range(first, first + span))
    is_found = (disparity > at_infinity) & (disparity <= np.arange(camera.width))
    parallax = np.where(is_found, disparity - at_infinity, np.nan)
    return (camera.fx * baseline / parallax).astype(np.float32)
