"""A camera that hangs upside down or lies on its side, as the upright one that sees the same."""

import math

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera, EquirectangularCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import wrap_angle


def quarter_turns(camera: Camera | None, mount: Mount) -> int:
    """How often `np.rot90` must turn its images. A panorama on its side is left as it is."""
    turns = round(-mount.roll / (math.pi / 2)) % 4
    return 0 if turns % 2 and isinstance(camera, EquirectangularCamera) else turns


def upright(image: Array, camera: Camera, mount: Mount) -> tuple[Array, Camera, Mount]:
    """The image turned by whole quarters, with the camera and the mount that fit it then."""
    turns = quarter_turns(camera, mount)
    if not turns:
        return image, camera, mount
    for _ in range(turns):
        camera = _turned(camera)
    roll = wrap_angle(mount.roll + turns * math.pi / 2)
    return turned(image, turns), camera, mount.model_copy(update={"roll": roll})


def turned(image: Array, turns: int) -> Array:
    return np.ascontiguousarray(np.rot90(image, turns)) if turns else image


def _turned(camera: Camera) -> Camera:
    old = dict(camera)
    new = {"width": old["height"], "height": old["width"]}
    if "fx" in old:
        new |= {
            "fx": old["fy"],
            "fy": old["fx"],
            "cx": old["cy"],
            "cy": old["width"] - 1 - old["cx"],
        }
    return camera.model_copy(update=new)
