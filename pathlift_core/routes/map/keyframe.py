"""What a map keeps of one moment: a JPEG, a depth image as a PNG, and their cameras."""

import io
import math
from dataclasses import dataclass

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.upright import upright
from pathlift_core.io.files import encoded, read_image, read_picture
from pathlift_core.routes.sensing.snapshot import Snapshot, shrunk

_QUALITY = 72  # of a JPEG on disk
_QUALITY_IN_MEMORY = 97
# Depth takes one byte a pixel: 0 is no reading, and each further code is 1.5 % farther.
_NEAREST = 0.2  # m, the code 1
_FARTHEST = 8.0  # m, the code 255
_CODE_STEP = math.log(_FARTHEST / _NEAREST) / 254


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A damaged keyframe has no bytes. One from a folder of images has no camera or mount."""

    jpeg: bytes = b""
    camera: Camera | None = None
    mount: Mount | None = None
    depth_png: bytes = b""
    depth_camera: Camera | None = None
    depth_mount: Mount | None = None
    planar: PlanarScan | None = None  # as if all its beams had left at once
    stamp: float = math.nan  # s, of the observation

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Keyframe":
        image = snapshot.image
        jpeg = b"" if image is None else encoded(image, "JPEG", quality=_QUALITY, optimize=True)
        depth = snapshot.depth
        if depth is None:
            return cls(jpeg, snapshot.camera, snapshot.mount, planar=snapshot.planar)
        codes = 1 + np.rint(np.log(depth.depth / _NEAREST) / _CODE_STEP)
        codes = np.where((codes >= 1) & (codes <= 255), codes, 0).astype(np.uint8)
        png = encoded(codes, "PNG", optimize=True)
        return cls(
            jpeg, snapshot.camera, snapshot.mount, png, depth.camera, depth.mount, snapshot.planar
        )

    @classmethod
    def of_image(cls, image: Array, camera: Camera | None, mount: Mount | None) -> "Keyframe":
        if camera and mount:
            image, camera, mount = upright(image, camera, mount)
        return cls(encoded(shrunk(image), "JPEG", quality=_QUALITY_IN_MEMORY), camera, mount)

    def snapshot(self) -> Snapshot:
        """Of whatever it has. A topomap's image needs a camera first."""
        has_image = self.jpeg and self.camera and self.mount
        image = self.image() if has_image else None
        return Snapshot(image, self.camera, self.mount, self.depth(), self.planar)

    def image(self) -> Array:
        """As uint8 RGB."""
        return read_picture(io.BytesIO(self.jpeg))

    def depth(self) -> DepthFrame | None:
        if not (self.depth_png and self.depth_camera and self.depth_mount):
            return None
        codes = np.asarray(read_image(io.BytesIO(self.depth_png)), np.float32)
        metres = np.where(codes > 0, _NEAREST * np.exp((codes - 1) * _CODE_STEP), np.nan)
        return DepthFrame(metres.astype(np.float32), self.depth_camera, self.depth_mount)
