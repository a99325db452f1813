"""Nav2's speed_limit topic, where nav2_msgs is installed."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.node import Node

from pathlift_core.geometry.robot import Robot
from pathlift_ros import topics


class SpeedLimit:
    """Hands `apply` the robot under that limit, whenever either changes."""

    def __init__(self, node: Node, robot: Robot, apply: Callable[[Robot], None]) -> None:
        self._node = node
        self._apply = apply
        self._top_speed = robot.max_speed  # of which a percentage is taken
        self._limit = math.inf  # m/s
        self.on_robot(robot)
        with suppress(ImportError):
            from nav2_msgs.msg import SpeedLimit as Message

            node.create_subscription(
                Message, topics.NAV2_SPEED_LIMIT, self._on_limit, topics.NEWEST
            )

    def on_robot(self, robot: Robot) -> None:
        self._robot = robot
        self._apply(robot.model_copy(update={"max_speed": min(robot.max_speed, self._limit)}))

    def _on_limit(self, message: Any) -> None:
        """To Nav2, 0 means no limit."""
        limit = message.speed_limit * (self._top_speed / 100 if message.percentage else 1)
        if not limit >= 0:
            text = f"the last speed limit stays, as {message.speed_limit} is none"
            self._node.get_logger().error(text, throttle_duration_sec=5.0)
            return
        self._limit = limit or math.inf
        self.on_robot(self._robot)
