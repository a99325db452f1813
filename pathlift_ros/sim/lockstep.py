"""Holds simulated time until the graph has answered, so that a slow machine changes nothing."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node

from pathlift_ros.conversions.messages import seconds

_ABSENT_PATIENCE = 0.02  # s
_QUEUE_LENGTH = 10


class LockstepReplies:
    """One node's replies on one topic."""

    def __init__(
        self, node: Node, kind: type, topic: str, timeout: float, wake: Callable[[], None]
    ) -> None:
        self.latest: Any = kind()
        self._answered = 0.0  # s, the last stamp; a message with none may follow its answer
        self._present = False
        self._node = node
        self._topic = topic
        self._timeout = timeout
        self._wake = wake
        node.create_subscription(kind, topic, self._on_message, _QUEUE_LENGTH)

    def covers(self, sim_time: float) -> bool:
        return self._answered > sim_time - 1e-6

    def wait_for(self, sim_time: float, starting: bool) -> Iterator[None]:
        """Yield until a reply has this stamp. A silent node is not waited for until it speaks.

        While the graph is `starting`, frames are lost to discovery, so no wait is long.
        """
        patient = self._present and not starting
        deadline = time.monotonic() + (self._timeout if patient else _ABSENT_PATIENCE)
        while not self.covers(sim_time):
            if time.monotonic() > deadline:
                if patient:
                    self._present = False
                    self._node.get_logger().warning(f"no answer on {self._topic}: going on")
                return
            yield

    def _on_message(self, message: Any) -> None:
        before = self.latest
        self.latest = message
        self._answered = seconds(getattr(message, "header", message).stamp) or self._answered
        # Only a new stamp shows life: a lifter that gets no depth keeps repeating its last.
        self._present |= getattr(message, "header", message) != getattr(before, "header", before)
        self._wake()
