"""Which images of a drive become a topomap's nodes."""

import math

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.geometry.poses import Pose, wrap_angle


class KeyframeSpacing(Settings):
    node_distance: float = Field(default=0.5, ge=0.05, le=10, description="Between nodes, m")
    node_turn: float = Field(
        default=math.radians(20), ge=0.05, le=3, description="Or this much turning, rad"
    )

    def is_due(self, last: Pose | None, pose: Pose) -> bool:
        return (
            last is None
            or math.dist(pose.position, last.position) >= self.node_distance
            or abs(wrap_angle(pose.yaw - last.yaw)) >= self.node_turn
        )
