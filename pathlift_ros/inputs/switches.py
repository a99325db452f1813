"""The user's pause, emergency stop and deadman."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from pydantic import BaseModel
from rclpy.node import Node
from std_msgs.msg import Bool

from pathlift_core.control.interlock import Interlock
from pathlift_core.io.files import write_json
from pathlift_core.rounds.settings import usual_folder
from pathlift_ros import topics
from pathlift_ros.clock import now

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks


class _Switches(BaseModel):
    """Kept in a file for a respawned tracker, as whoever stopped the robot may not say it again."""

    version: Literal[1] = 1
    launch: int  # the id of the process that starts the tracker
    is_emergency: bool = False
    is_paused: bool = False


def subscribe_to_switches(node: Node, interlock: Interlock, on_stop: Callable[[], None]) -> None:
    file = usual_folder() / node.get_namespace().strip("/") / "switches.json"
    kept = _Switches(launch=os.getppid())
    with suppress(OSError, ValueError):  # It starts held, whatever was kept.
        found = _Switches.model_validate_json(file.read_bytes())
        kept = found if found.launch == kept.launch else kept
    interlock.is_emergency, interlock.is_paused = kept.is_emergency, kept.is_paused

    def on_switch(name: str, message: Bool) -> None:
        setattr(interlock, name, message.data)
        if message.data:
            on_stop()
        if getattr(kept, name) != message.data:
            setattr(kept, name, message.data)
            write_json(file, kept.model_dump())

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
