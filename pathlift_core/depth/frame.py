"""One depth image, with all that is needed to place its pixels around the robot."""

import math
from dataclasses import dataclass

import numpy as np

from pathlift_core.common.arrays import Array, as_floats, check_kind, check_stamp
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.upright import quarter_turns, upright

TOO_CLOSE_DEPTH = 0.1  # m, where a reading of -Inf is taken to be
_LIKELY_DEPTHS = (0.05, 100.0)  # m


def readings(depth: Array) -> Array:
    """Depth with NaN wherever nothing was measured. -Inf is a reading: the nearest there is."""
    with np.errstate(invalid="ignore"):  # Several times as quick as np.where.
        found = np.maximum(depth, 0)
        found *= found / found  # 0/0 and Inf/Inf are NaN.
    found[depth == -np.inf] = TOO_CLOSE_DEPTH
    return found


def from_millimetres(image: Array) -> Array:
    """A 16-bit depth image in metres. Drivers write 65535 for a range that does not fit."""
    depth = np.divide(image, 1000, dtype=np.float32)
    depth[image == 65535] = np.inf
    return depth


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """A depth image in metres, with its camera, its mount and its stamp in seconds.

    As in REP 117, 0 and NaN are bad readings, +Inf is no return, and -Inf is too close.
    `attitude` is the body's roll and pitch against gravity in radians, where that is known. Signs
    are as in a Mount.
    """

    depth: Array
    camera: Camera
    mount: Mount
    stamp: float = 0.0  # s, when it was captured
    attitude: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, kind in (("depth", np.ndarray), ("camera", Camera), ("mount", Mount)):
            check_kind(getattr(self, name), name, kind)
        if self.depth.dtype.kind != "f":
            raise ValueError(
                f"depth must be floating-point metres, not {self.depth.dtype}:"
                " divide millimetres by 1000"
            )
        size = (self.camera.height, self.camera.width)
        if self.depth.shape != size:
            raise ValueError(
                f"depth has shape {self.depth.shape}, but its camera's (height, width) is {size}"
            )
        check_stamp(self.stamp)
        if self.attitude is not None:
            angles = as_floats(self.attitude, "attitude (roll, pitch)", (2,))
            if not (np.abs(angles) < math.pi / 2).all():
                raise ValueError(f"attitude must be in radians, and upright, not {self.attitude}")

    @property
    def is_in_metres(self) -> bool:
        """False if it is plainly not: millimetres, or metres that were divided by 1000."""
        sample = self.depth[::13, ::13]
        sample = sample[(sample > 0) & (sample < np.inf)]
        is_odd = (sample < _LIKELY_DEPTHS[0]) | (sample > _LIKELY_DEPTHS[1])
        return not len(sample) or int(np.count_nonzero(is_odd)) < 0.9 * len(sample)

    def upright(self) -> "DepthFrame":
        """The same readings, with the image's rows running from the top of the scene down."""
        if not quarter_turns(self.camera, self.mount):
            return self
        return DepthFrame(*upright(self.depth, self.camera, self.mount), self.stamp, self.attitude)

    def points(self) -> Array:
        """The readings as (N, 3) body-frame points."""
        optical = (self.camera.depth_rays() * readings(self.depth)[..., None]).reshape(-1, 3)
        return self.mount.to_body(optical[np.isfinite(optical[:, 2])])
