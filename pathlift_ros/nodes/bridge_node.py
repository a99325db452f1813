"""Hands the drive to Nav2: the path to its controller, or the mission to its behaviour tree."""

import math
from typing import Any

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import FollowPath, NavigateToPose
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.task import Future

import pathlift_ros.msg as msg
from pathlift_core.types import Status
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.inputs.nav2_commands import BridgeSettings
from pathlift_ros.parameters.declaration import declare

_PATH_PERIOD = 0.1  # s
_SILENCE = 1.0  # s
_WARNING_PERIOD = 5.0  # s


class LatestGoalClient:
    """An action client that cares only for its newest goal: Nav2 aborts those that it replaces."""

    def __init__(self, node: Node, kind: type, name: str) -> None:
        self._node = node
        self._name = name
        self._client = ActionClient(node, kind, name)
        self._request: Future | None = None
        self._handle: ClientGoalHandle | None = None
        self.sent = -math.inf  # s

    @property
    def is_active(self) -> bool:
        """A server that has died, or never answered, has no goal of ours."""
        is_awaited = self._request and abs(now(self._node) - self.sent) < _SILENCE
        return bool(self._handle or is_awaited)

    def send(self, goal: Any) -> None:
        if not self.check_server():
            return
        if self._request:
            self._request.cancel()
        self._request = self._client.send_goal_async(goal)
        self.sent = now(self._node)
        self._request.add_done_callback(self._on_answer)

    def cancel(self) -> None:
        handle = self._handle
        self._handle = None
        self._request = None
        if handle:
            handle.cancel_goal_async()

    def check_server(self) -> bool:
        is_ready = self._client.server_is_ready()
        if not is_ready:
            self._handle = None
            self._request = None
            self._warn(f"waiting for Nav2 to serve {self._name}")
        return bool(is_ready)

    def _on_answer(self, request: Future) -> None:
        handle = request.result()
        if not (handle and handle.accepted):
            return
        if request is self._request:
            self._handle = handle
            handle.get_result_async().add_done_callback(lambda end: self._on_end(request, end))
        elif self._request is None:  # It was cancelled on its way.
            handle.cancel_goal_async()

    def _on_end(self, request: Future, ending: Future) -> None:
        if request is self._request:
            self._handle = None
            self._request = None
            if ending.result().status == GoalStatus.STATUS_ABORTED:
                self._warn(f"Nav2 gave up on {self._name}, and will be asked again: see its log")

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=_WARNING_PERIOD)


class BridgeNode(Node):
    def __init__(self) -> None:
        super().__init__("bridge")
        self._settings = declare(self, BridgeSettings)
        self._heard = -math.inf
        self._sends_paths = self._settings.nav2 == "bridge"
        if self._sends_paths:
            self._goals = LatestGoalClient(self, FollowPath, topics.FOLLOW_PATH)
        else:
            self._goals = LatestGoalClient(self, NavigateToPose, topics.NAVIGATE_TO_POSE)
            self.create_subscription(msg.Prior, topics.PRIOR, self._on_prior, topics.NEWEST)
        self._ends = self.create_publisher(PoseStamped, topics.LOCAL_GOAL, topics.NEWEST)
        self.create_subscription(Path, topics.PATH, self._on_path, topics.NEWEST)
        self.create_timer(_SILENCE, self._check)

    def destroy_node(self) -> None:
        self._goals.cancel()
        super().destroy_node()

    def _on_path(self, path: Path) -> None:
        self._heard = now(self)
        goals = self._goals
        if not path.poses:
            if self._sends_paths:
                goals.cancel()  # An empty path is an error to Nav2.
            return
        self._ends.publish(path.poses[-1])
        if not self._sends_paths:
            if not goals.is_active:
                goals.send(NavigateToPose.Goal(pose=path.poses[-1]))
        elif abs(self._heard - goals.sent) >= _PATH_PERIOD:
            goals.send(FollowPath.Goal(path=path, controller_id=self._settings.controller_id))

    def _on_prior(self, prior: msg.Prior) -> None:
        if prior.idle or prior.code in (Status.CANCELLED.name, Status.NO_GOAL.name):
            self._goals.cancel()

    def _check(self) -> None:
        if self._goals.check_server() and abs(now(self) - self._heard) > _SILENCE:
            self._goals.cancel()
