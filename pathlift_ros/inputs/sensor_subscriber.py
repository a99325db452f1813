"""A sensor's large messages: carried whole, and passed on only while they are fresh and alive."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription

from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.control.plausibility import FreezeCheck
from pathlift_ros import topics
from pathlift_ros.clock import STEADY
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.inputs.frames import Frames, InputPending

_MATCH_PERIOD = 0.5  # s


class MatchedSubscription:
    """Reliable while all its writers are: best effort loses about half of all VGA images.

    The old subscription overlaps the new for a period, or the message that it holds would be lost.
    """

    def __init__(self, node: Node, kind: type, name: str, use: Callable[[Any], None]) -> None:
        self._node = node
        self._subscribe = partial(node.create_subscription, kind, name, self._on_message)
        self._use = use
        self._retiring: Subscription | None = None
        self._stamp: Time | None = None  # of the last message
        self._qos = topics.NEWEST_READING
        self._subscription = self._subscribe(self._qos)
        node.create_timer(_MATCH_PERIOD, self._match_writers, clock=STEADY)

    def _on_message(self, message: Any) -> None:
        is_twin = self._retiring is not None and message.header.stamp == self._stamp
        self._stamp = message.header.stamp
        if not is_twin:
            self._use(message)

    def _match_writers(self) -> None:
        if self._retiring is not None:
            self._node.destroy_subscription(self._retiring)
            self._retiring = None
        writers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        offered = {writer.qos_profile.reliability for writer in writers}
        qos = topics.NEWEST if offered == {ReliabilityPolicy.RELIABLE} else topics.NEWEST_READING
        if writers and qos is not self._qos:
            self._retiring = self._subscription
            self._qos = qos
            self._subscription = self._subscribe(qos)


class SensorSubscriber:
    def __init__(
        self,
        node: Node,
        kind: type,
        source: InputMonitor,
        use: Callable[[Any], None],
        frames: Frames | None,
        is_blank: Callable[[Any], bool] = lambda message: False,
    ) -> None:
        """With no `frames`, it cannot tell that a sensor has frozen. A blank reading may repeat."""
        self._source = source
        self._use = use
        self._frames = frames
        self._is_blank = is_blank
        self._freeze = FreezeCheck()
        MatchedSubscription(node, kind, source.name, self._on_message)

    def _on_message(self, message: Any) -> None:
        if not self._source.admit(seconds(message.header.stamp)):
            return
        with suppress(InputPending):
            content = message.data if hasattr(message, "data") else message.ranges
            frames = self._frames
            is_repeated = frames and self._freeze.is_frozen(content, frames.latest_pose()[1])
            if is_repeated and not self._is_blank(message):
                self._source.skip(
                    f"{self._source.topic} is frozen: the robot moves, and it repeats"
                )
                return
        self._use(message)
