"""The simulated user's side of the recorder."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.client import Client
from rclpy.node import Node
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_ros import topics
from pathlift_ros.sim.lockstep import LockstepReplies
from pathlift_ros.srv import NamePlace


class RecorderClient:
    """Its methods yield to the executor until the recorder has answered."""

    def __init__(self, node: Node, timeout: float, wake: Callable[[], None]) -> None:
        self.progress = LockstepReplies(node, msg.Teaching, topics.TEACHING, timeout, wake)
        self._naming = node.create_client(NamePlace, topics.NAME_PLACE)
        self._stopping = node.create_client(Trigger, topics.STOP_TEACHING)

    @property
    def is_ready(self) -> bool:
        has_services = self._naming.service_is_ready() and self._stopping.service_is_ready()
        return bool(has_services and self.progress.latest.keyframes)

    def name(self, name: str) -> Iterator[None]:
        return _call(self._naming, NamePlace.Request(name=name))

    def stop(self) -> Iterator[None]:
        return _call(self._stopping, Trigger.Request())


def _call(client: Client, request: Any) -> Iterator[None]:
    answer = client.call_async(request)
    while not answer.done():
        yield
    if not answer.result().success:
        raise ValueError(f"the recorder refused: {answer.result().message}")
