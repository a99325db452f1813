"""For `doctor`: whether another localiser also says where odom is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

import pathlift_ros.msg as msg
from pathlift_ros import topics
from pathlift_ros.conversions.messages import seconds

_ALL = QoSProfile(depth=200)
_FEW = 2  # of our own, whose copies may have been lost


class MapFrameCheck:
    """TF does not name a transform's publisher, so ours are known by the prior's copies of them."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._ours: list[Any] = []
        self._heard: dict[str, list[Any]] = {}  # by topic
        node.create_subscription(
            msg.Location, topics.LOCATION, lambda m: self._ours.append(m.transform), _ALL
        )
        with suppress(ImportError):
            from tf2_msgs.msg import TFMessage

            # A namespace may have a TF of its own.
            for topic in {"/tf", node.resolve_topic_name("tf")}:
                for name, qos in ((topic, _ALL), (f"{topic}_static", topics.ALL_LATCHED)):
                    heard = self._heard[name] = []
                    node.create_subscription(
                        TFMessage, name, lambda m, heard=heard: heard.extend(m.transforms), qos
                    )

    def findings(self) -> Iterator[str]:
        if not self._ours:
            return
        node, odom = self._node, self._ours[0].child_frame_id
        stamps = {seconds(one.header.stamp) for one in self._ours}
        for topic, heard in self._heard.items():
            writers = node.get_publishers_info_by_topic(topic)
            if ("prior", node.get_namespace()) not in [_name_of(one) for one in writers]:
                continue
            links = [one for one in heard if one.child_frame_id.removeprefix("/") == odom]
            times = [seconds(one.header.stamp) for one in links]
            others = [time for time in times if min(stamps) < time < max(stamps)]
            others = [time for time in others if time not in stamps]
            is_fixed = any(one.child_frame_id == odom for one in self._heard[f"{topic}_static"])
            if len(others) > _FEW or is_fixed:
                yield (
                    f"Another node also publishes the transform to {odom}, so the robot will jump"
                    " between two poses: stop it, or set map_tf to false"
                )


def _name_of(endpoint: Any) -> tuple[str, str]:
    return endpoint.node_name, endpoint.node_namespace
