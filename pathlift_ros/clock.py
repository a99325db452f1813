"""A node's time, in seconds."""

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

STEADY = Clock(clock_type=ClockType.STEADY_TIME)  # For timers that must run without /clock.


def now(node: Node) -> float:
    return float(node.get_clock().now().nanoseconds / 1e9)
