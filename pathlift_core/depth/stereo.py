"""Rectified stereo pairs to depth images."""

import math

import cv2
import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.geometry.cameras import PinholeCamera

_BLOCK = 5  # px


def from_stereo(left: Array, right: Array, camera: PinholeCamera, baseline: float) -> Array:
    """Left-view depth by semi-global matching of a uint8 pair, grey or RGB; NaN where unmatched."""
    if not isinstance(camera, PinholeCamera):
        raise ValueError("a rectified stereo pair needs a PinholeCamera")
    if not 0 < baseline < math.inf:
        raise ValueError(f"baseline must be a positive number of metres, not {baseline}")
    if camera.width < 32:
        raise ValueError("stereo images must be at least 32 pixels wide")
    matcher = cv2.StereoSGBM.create(
        numDisparities=16 * math.ceil(camera.width / 128),
        blockSize=_BLOCK,
        P1=8 * _BLOCK**2,
        P2=32 * _BLOCK**2,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=2,
    )
    sixteenths = matcher.compute(_to_grey(left, "left", camera), _to_grey(right, "right", camera))
    disparity = np.where(sixteenths > 0, sixteenths / 16, np.nan)
    return (camera.fx * baseline / disparity).astype(np.float32)


def _to_grey(image: Array, name: str, camera: PinholeCamera) -> Array:
    size = (camera.height, camera.width)
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        raise ValueError(f"{name} must be a uint8 array")
    if image.shape not in (size, (*size, 3)):
        raise ValueError(f"{name} has shape {image.shape}, but its camera's is {size}")
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
