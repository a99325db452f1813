"""A real camera's calibration, as CameraInfo has it, and the undistortion of its images."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field, field_validator

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.cameras import (
    Camera,
    DoubleSphereCamera,
    EquirectangularCamera,
    PinholeCamera,
)

# ROS has no names for these two. D holds xi and alpha; or the two fields of view, in radians.
DOUBLE_SPHERE = "double_sphere"
EQUIRECTANGULAR = "equirectangular"
EQUIDISTANT = "equidistant"
_OPENCV_MODELS = ("", "plumb_bob", "rational_polynomial", "brown conrady")
_OPENCV_TERMS = 14


class Calibration(Settings):
    """K and D describe the raw image. R turns it to the rectified one, which P describes."""

    width: int = Field(ge=16, le=8192)
    height: int = Field(ge=16, le=8192)
    k: tuple[float, ...] = Field(min_length=9, max_length=9)
    d: tuple[float, ...] = Field(default=(), max_length=_OPENCV_TERMS)
    r: tuple[float, ...] = Field(default=(0.0,) * 9, min_length=9, max_length=9)
    p: tuple[float, ...] = Field(default=(0.0,) * 12, min_length=12, max_length=12)
    distortion_model: str = ""

    @field_validator("distortion_model")
    @classmethod
    def _in_lower_case(cls, name: str) -> str:
        return name.lower()

    @classmethod
    def from_info(cls, info: Any) -> "Calibration":
        """From a CameraInfo of ROS 2 or ROS 1, for the image that its binning and ROI leave."""
        k, d, r, p = (
            np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)
            for name in "kdrp"
        )
        if not (k[0] or p[0]):
            raise ValueError("the camera is not calibrated: its focal length is 0")
        roi = info.roi
        binning = np.maximum([[info.binning_x], [info.binning_y]], 1)
        for matrix in (k.reshape(3, 3), p.reshape(3, 4)):
            matrix[:2, 2] -= (roi.x_offset, roi.y_offset)
            matrix[:2] /= binning
        width, height = (roi.width or info.width, roi.height or info.height) // binning[:, 0]
        matrices = {"k": k.tolist(), "d": d.tolist(), "r": r.tolist(), "p": p.tolist()}
        return cls(width=width, height=height, distortion_model=info.distortion_model, **matrices)

    @classmethod
    def of(cls, camera: Camera) -> "Calibration":
        values = {"fx": 1, "fy": 1, "cx": 0, "cy": 0} | camera.model_dump()
        k = np.array([[values["fx"], 0, values["cx"]], [0, values["fy"], values["cy"]], [0, 0, 1]])
        name = "plumb_bob"
        d = [0.0] * 5
        if isinstance(camera, DoubleSphereCamera):
            name = DOUBLE_SPHERE
            d = [camera.xi, camera.alpha]
        elif isinstance(camera, EquirectangularCamera):
            name = EQUIRECTANGULAR
            d = [camera.horizontal_fov, camera.vertical_fov]
        matrices = {"k": k.flat, "d": d, "r": np.eye(3).flat, "p": (k @ np.eye(3, 4)).flat}
        size = {"width": camera.width, "height": camera.height}
        return cls.model_validate({**size, **matrices, "distortion_model": name})

    @property
    def rectified(self) -> PinholeCamera:
        return self._pinhole(self.p if self.p[0] else self.k)

    def camera(self, raw: bool) -> Camera:
        """The model of what `undistorted` returns."""
        if self.distortion_model not in (DOUBLE_SPHERE, EQUIRECTANGULAR):
            return self._pinhole(self.k) if raw else self.rectified
        if len(self.d) != 2:
            raise ValueError(f"D must hold two numbers for the model {self.distortion_model}")
        if self.distortion_model == DOUBLE_SPHERE:
            return DoubleSphereCamera(**dict(self._pinhole(self.k)), xi=self.d[0], alpha=self.d[1])
        return EquirectangularCamera(
            width=self.width, height=self.height, horizontal_fov=self.d[0], vertical_fov=self.d[1]
        )

    def undistorted(self, depth: Array, raw: bool) -> Array:
        """Readings are moved, never blended: a mean of near and far would be in mid-air."""
        self.check_size(depth, "depth")
        if not (raw and self._distorts):
            return depth
        maps = _source_pixels(self, self._pinhole(self.k), turned=False)
        return cv2.remap(depth.astype(np.float32), *maps, cv2.INTER_NEAREST)

    def undistorted_colour(self, image: Array, raw: bool) -> Array:
        """The camera's whole view, at any resolution. A black border would look like a landmark."""
        if not (raw and self._distorts):
            return image
        camera = self._pinhole(self.k)
        camera.check_proportions(image)
        sized = Calibration.of(camera.resampled(image.shape[1], image.shape[0]))
        lens = sized.model_copy(update={"d": self.d, "distortion_model": self.distortion_model})
        maps = _source_pixels(lens, lens.rectified, turned=False)
        return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @property
    def _distorts(self) -> bool:
        """A fisheye does even with no terms. Our own wide models are used as they are."""
        is_wide = self.distortion_model in (DOUBLE_SPHERE, EQUIRECTANGULAR)
        return self.distortion_model == EQUIDISTANT or (any(self.d) and not is_wide)

    def rectify(self, image: Array) -> Array:
        return cv2.remap(image, *_source_pixels(self, self.rectified, True), cv2.INTER_LINEAR)

    def check_size(self, image: Array, name: str) -> None:
        if image.shape[:2] != (self.height, self.width):
            raise ValueError(
                f"{name} is {image.shape[1]}x{image.shape[0]},"
                f" but its calibration (CameraInfo) is for {self.width}x{self.height}"
            )

    def _pinhole(self, matrix: tuple[float, ...]) -> PinholeCamera:
        (fx, _, cx), (_, fy, cy) = np.reshape(matrix, (3, -1))[:2, :3].tolist()
        if not fx:
            raise ValueError("the camera is not calibrated: its focal length is 0")
        return PinholeCamera(width=self.width, height=self.height, fx=fx, fy=fy, cx=cx, cy=cy)


def fitting(infos: Iterable[Any], shape: tuple[int, ...]) -> Calibration:
    """Of these CameraInfos, the first for images of this shape; or else just the first."""
    lenses = map(Calibration.from_info, infos)
    first = next(lenses)
    if shape[:2] in ((), (first.height, first.width)):
        return first
    return next((lens for lens in lenses if (lens.height, lens.width) == shape[:2]), first)


def is_raw(topic: str) -> bool:
    """By ROS's naming, as no message says: `image_raw`, but not `image_rect_raw`."""
    return "raw" in topic and "rect" not in topic


class ImageSettings(Settings):
    images: Literal["by_name", "raw", "rectified"] = Field(
        default="by_name",
        description="raw, rectified, or by_name: raw if the topic holds raw and not rect",
    )

    def is_raw(self, topic: str) -> bool:
        return is_raw(topic) if self.images == "by_name" else self.images == "raw"


@lru_cache(maxsize=4)
def _source_pixels(lens: Calibration, target: PinholeCamera, turned: bool) -> tuple[Array, Array]:
    """For each pixel of `target`, its column and its row in the raw image."""
    k = np.reshape(lens.k, (3, 3))
    d = np.zeros(_OPENCV_TERMS)
    size = (lens.width, lens.height)
    d[: len(lens.d)] = lens.d
    r = np.reshape(lens.r, (3, 3)) if turned and any(lens.r) else np.eye(3)
    p = np.reshape(Calibration.of(target).k, (3, 3))
    if lens.distortion_model == DOUBLE_SPHERE:
        pixels = lens.camera(raw=True).project(target.depth_rays() @ r).astype(np.float32)
        return pixels[..., 0].copy(), pixels[..., 1].copy()
    if lens.distortion_model == EQUIDISTANT:
        return cv2.fisheye.initUndistortRectifyMap(k, d[:4], r, p, size, cv2.CV_32FC1)
    if lens.distortion_model in _OPENCV_MODELS or not d.any():
        return cv2.initUndistortRectifyMap(k, d, r, p, size, cv2.CV_32FC1)
    raise ValueError(f"cannot undo the distortion model {lens.distortion_model!r}")
