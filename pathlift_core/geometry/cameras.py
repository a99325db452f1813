"""Camera models. Points are in the optical frame: x right, y down, z forward.

Pixel (0, 0) is the centre of the top-left pixel. What a model cannot see comes back as NaN.
"""

import math
from abc import abstractmethod
from functools import lru_cache

import numpy as np
import pathlift_kernels as kernels
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings


class Camera(Settings):
    width: int = Field(ge=16, le=8192, description="Image width, px")
    height: int = Field(ge=16, le=8192, description="Image height, px")

    @abstractmethod
    def project(self, points: Array) -> Array:
        """(..., 3) points to (..., 2) pixels, which may lie outside the image."""

    @abstractmethod
    def unproject(self, pixels: Array) -> Array:
        """(..., 2) pixels to (..., 3) unit rays."""

    def depth_of(self, points: Array) -> Array:
        """What a depth image stores for these points: the range, as z fails at 90° off axis."""
        return np.linalg.norm(points, axis=-1)

    def depth_rays(self) -> Array:
        """(height, width, 3) rays, scaled so that a pixel's point is its ray times its depth."""
        return _depth_rays(self)

    def resampled(self, width: int, height: int) -> "Camera":
        """The same view at another resolution."""
        return self.model_copy(update={"width": width, "height": height})

    def check_proportions(self, image: Array) -> None:
        """Refuse an image that is not this camera's whole view, at whatever resolution."""
        height, width = image.shape[:2]
        if not math.isclose(width * self.height, height * self.width, rel_tol=0.02):
            raise ValueError(
                f"a {width}x{height} image cannot come from this {self.width}x{self.height}"
                " camera: their proportions differ"
            )


@lru_cache(maxsize=4)
def _depth_rays(camera: Camera) -> Array:
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    rays = camera.unproject(pixels)
    rays = (rays / camera.depth_of(rays)[..., None]).astype(np.float32)
    rays.flags.writeable = False
    return rays


class _FocalCamera(Camera):
    fx: float = Field(gt=0, description="Horizontal focal length, px")
    fy: float = Field(gt=0, description="Vertical focal length, px")
    cx: float = Field(description="Column of the principal point, px")
    cy: float = Field(description="Row of the principal point, px")

    def resampled(self, width: int, height: int) -> Camera:
        across = width / self.width
        down = height / self.height
        lens = {
            "fx": self.fx * across,
            "fy": self.fy * down,
            "cx": (self.cx + 0.5) * across - 0.5,
            "cy": (self.cy + 0.5) * down - 0.5,
        }
        return super().resampled(width, height).model_copy(update=lens)

    def _from_pixels(self, pixels: Array) -> tuple[Array, Array]:
        return (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy


class PinholeCamera(_FocalCamera):
    """A rectified camera. Its depth images hold z (REP 118)."""

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov: float) -> "PinholeCamera":
        """Make a centred camera with square pixels, from its size in pixels and its view in
        radians.
        """
        if not 0 < horizontal_fov < math.pi:
            raise ValueError("a pinhole's field of view must lie between 0 and 180 degrees")
        focal = width / 2 / math.tan(horizontal_fov / 2)
        return cls(
            width=width, height=height, fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2
        )

    def resized(self, width: int) -> "PinholeCamera":
        height = round(self.height * width / self.width)
        return PinholeCamera(**dict(self.resampled(width, height)))

    def project(self, points: Array) -> Array:
        pixels = kernels.pinhole_pixels(points.reshape(-1, 3), self.fx, self.fy, self.cx, self.cy)
        return pixels.reshape(*points.shape[:-1], 2)

    def unproject(self, pixels: Array) -> Array:
        x, y = self._from_pixels(pixels)
        z = 1 / np.sqrt(x * x + y * y + 1)
        return np.stack([x * z, y * z, z], axis=-1)

    def depth_of(self, points: Array) -> Array:
        return points[..., 2]


class DoubleSphereCamera(_FocalCamera):
    """The fisheye model of Usenko, Demmel and Cremers (2018). Its depth images hold range."""

    xi: float = Field(gt=-1, lt=1, description="Fisheye: offset between the two spheres")
    alpha: float = Field(ge=0, lt=1, description="Fisheye: shift of the image plane")

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov: float) -> "DoubleSphereCamera":
        """A stereographic fisheye, whose radius is twice the tangent of half the angle."""
        centred = dict(PinholeCamera.from_fov(width, height, horizontal_fov / 2))
        return cls(**centred | {"fx": centred["fx"] / 2, "fy": centred["fy"] / 2}, xi=0, alpha=0.5)

    def project(self, points: Array) -> Array:
        x, y, z = np.moveaxis(points, -1, 0)
        shifted_z = self.xi * np.linalg.norm(points, axis=-1) + z
        shifted_range = np.sqrt(x * x + y * y + shifted_z**2)
        divisor = self.alpha * shifted_range + (1 - self.alpha) * shifted_z
        rim = min(self.alpha, 1 - self.alpha) / max(self.alpha, 1 - self.alpha)
        divisor = np.where(shifted_z > -rim * shifted_range, divisor, np.nan)
        return points[..., :2] / divisor[..., None] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, pixels: Array) -> Array:
        x, y = self._from_pixels(pixels)
        radius2 = x * x + y * y
        inside = 1 - (2 * self.alpha - 1) * radius2
        root = np.sqrt(np.where(inside >= 0, inside, np.nan))
        z = (1 - self.alpha**2 * radius2) / (self.alpha * root + 1 - self.alpha)
        scale = (z * self.xi + np.sqrt(z * z + (1 - self.xi**2) * radius2)) / (z * z + radius2)
        return np.stack([scale * x, scale * y, scale * z - self.xi], axis=-1)


class EquirectangularCamera(Camera):
    """A panorama, linear in longitude and latitude. Its depth images hold range."""

    horizontal_fov: float = Field(default=math.tau, gt=0, le=math.tau, description="Radians")
    vertical_fov: float = Field(default=math.pi, gt=0, le=math.pi, description="Radians")

    def project(self, points: Array) -> Array:
        x, y, z = np.moveaxis(points, -1, 0)
        angles = np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1)
        fractions = angles / (self.horizontal_fov, self.vertical_fov) + 0.5
        pixels = fractions * (self.width, self.height) - 0.5
        return np.where(points.any(axis=-1, keepdims=True), pixels, np.nan)

    def unproject(self, pixels: Array) -> Array:
        longitude = ((pixels[..., 0] + 0.5) / self.width - 0.5) * self.horizontal_fov
        latitude = ((pixels[..., 1] + 0.5) / self.height - 0.5) * self.vertical_fov
        level = np.cos(latitude)
        return np.stack(
            [level * np.sin(longitude), np.sin(latitude), level * np.cos(longitude)], axis=-1
        )
