"""What the robot's sensors report at one moment. Every prior takes this."""

import math
from dataclasses import dataclass
from numbers import Real

from numpy.typing import ArrayLike

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose


@dataclass(frozen=True, eq=False)
class Observation:
    """A uint8 RGB image with its camera and mount, and what else is known of that moment.

    `pose` is the robot's (x, y, yaw) in odom, and `stamp` is in seconds. `depth` has a camera and
    a mount of its own. Only the learned priors do without `camera` and `mount`.
    """

    image: Array
    camera: Camera | None
    mount: Mount | None
    pose: ArrayLike | None = None
    stamp: float = 0.0
    depth: DepthFrame | None = None

    def __post_init__(self) -> None:
        check_rgb(self.image)
        for name, kind in (("camera", Camera), ("mount", Mount), ("depth", DepthFrame)):
            value = getattr(self, name)
            if value is not None and not isinstance(value, kind):
                raise ValueError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
        if not isinstance(self.stamp, Real) or not math.isfinite(self.stamp):
            raise ValueError(f"stamp must be a finite number of seconds, not {self.stamp!r}")
        if self.pose is not None:
            object.__setattr__(self, "pose", Pose.parse(self.pose, "pose"))

    @property
    def odometry(self) -> Pose | None:
        """The pose, or None if there is none or it is not finite."""
        return self.pose if isinstance(self.pose, Pose) and self.pose.is_finite else None

    def calibration(self) -> tuple[Camera, Mount]:
        """The camera and the mount, for a prior that cannot do without them."""
        if self.camera is None or self.mount is None:
            raise ValueError("this prior needs the colour camera's calibration and mount")
        self.camera.check_proportions(self.image)
        return self.camera, self.mount
