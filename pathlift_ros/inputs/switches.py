"""The user's pause, emergency stop and deadman."""

import math
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Bool

from pathlift_core.control.interlock import Interlock
from pathlift_ros import topics
from pathlift_ros.clock import now

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


def subscribe_to_switches(node: Node, interlock: Interlock, on_stop: Callable[[], None]) -> None:
    def on_switch(name: str, message: Bool) -> None:
        setattr(interlock, name, message.data)
        if message.data:
            on_stop()

    def on_deadman(message: Bool) -> None:
        interlock.heartbeat = now(node) if message.data else -math.inf

    # No one quality of service hears every writer, loses nothing, and gets a latched value.
    for topic, name in ((topics.EMERGENCY_STOP, "is_emergency"), (topics.PAUSE, "is_paused")):
        for qos in (topics.NEWEST_READING, topics.NEWEST, topics.LATCHED):
            quiet = SubscriptionEventCallbacks(incompatible_qos=lambda _: None)
            node.create_subscription(
                Bool, topic, partial(on_switch, name), qos, event_callbacks=quiet
            )
    node.create_subscription(Bool, topics.DEADMAN, on_deadman, topics.NEWEST_READING)
