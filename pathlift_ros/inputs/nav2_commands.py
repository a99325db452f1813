"""Nav2's commands, on their way through the tracker."""

import math
from typing import Literal

from geometry_msgs.msg import Twist
from pydantic import Field
from rclpy.node import Node

from pathlift_core.common.settings import Settings
from pathlift_core.control.supervisor import Steering
from pathlift_core.types import Status
from pathlift_ros import topics
from pathlift_ros.clock import now

_LIFETIME = 0.3  # s


class ControllerSettings(Settings):
    controller: Literal["tracker", "nav2"] = Field(
        default="tracker", description="tracker, or nav2 to steer by the Twists on cmd_vel_nav"
    )


class BridgeSettings(Settings):
    nav2: Literal["bridge", "plugin"] = Field(
        default="bridge",
        description="bridge sends Nav2 each path; plugin starts its behaviour tree",
    )
    controller_id: str = Field(default="", description="For FollowPath; empty for the only one")


class Nav2Commands:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._latest = (0.0, 0.0)
        self._heard = -math.inf
        commands = node.create_subscription(
            Twist, topics.NAV2_CMD_VEL, self._on_command, topics.NEWEST_READING
        )
        self._silence = Status.NO_NAV2.worded(f"{Status.NO_NAV2} on {commands.topic_name}")

    def steering(self, time: float) -> Steering:
        is_fresh = abs(time - self._heard) <= _LIFETIME
        return Steering(self._latest if is_fresh else None, self._silence)

    def _on_command(self, command: Twist) -> None:
        self._latest = command.linear.x, command.angular.z
        self._heard = now(self._node) if all(map(math.isfinite, self._latest)) else -math.inf
