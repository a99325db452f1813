"""The choice of a simulated depth sensor."""

import math
from dataclasses import replace
from typing import Literal

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.depth.lidar import LidarSettings
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.sensors import Lidar, Livox, Stereo
from pathlift_core.sim.simulation import Rig

_STEREO_CAMERA = PinholeCamera.from_fov(320, 320, math.pi / 2)


class DepthSourceSettings(Settings):
    depth: Literal["rgbd", "stereo", "lidar", "livox"] = Field(
        default="rgbd", description="rgbd, stereo, lidar (16 beams) or livox"
    )

    def fitted(self, rig: Rig) -> Rig:
        """An RGB-D rig, with the chosen sensor in that camera's place."""
        if self.depth == "rgbd":
            return rig
        rig = replace(rig, depth_period=PRIOR_PERIOD)
        if self.depth == "stereo":
            return replace(rig, depth_sensor=Stereo(), depth_camera=_STEREO_CAMERA)
        sensor = Lidar() if self.depth == "lidar" else Livox()
        return replace(rig, depth_sensor=sensor, depth_camera=LidarSettings().camera())
