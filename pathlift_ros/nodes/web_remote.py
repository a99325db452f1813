"""The page's Remote, by the topics, services and action that the command line uses."""

import array
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.types import Status
from pathlift_core.web.inbox import Answer, Inbox
from pathlift_core.web.remote import Live, RoundVerb, Unreachable
from pathlift_ros import topics
from pathlift_ros.action import Navigate
from pathlift_ros.conversions.messages import pose_message
from pathlift_ros.srv import NamePlace, SaveRound, StartRound

try:
    from rclpy.event_handler import PublisherEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks

_ROUND_SERVICES = {
    "start": topics.START_ROUND,
    "pause": topics.PAUSE_ROUND,
    "resume": topics.RESUME_ROUND,
    "cancel": topics.CANCEL_ROUND,
}
_SERVICES = {
    **dict.fromkeys(_ROUND_SERVICES.values(), Trigger),
    **dict.fromkeys((topics.RESUME, topics.CANCEL, topics.STOP_TEACHING), Trigger),
    topics.SAVE_INCIDENT: Trigger,
    topics.START_ROUND: StartRound,
    topics.SAVE_ROUND: SaveRound,
    topics.NAME_PLACE: NamePlace,
}
_RESUME_TRIES = 3


class RosRemote:
    def __init__(self, node: Node, map_frame: str, folder: Path, incidents: Path) -> None:
        self.name = node.get_namespace().strip("/") or socket.gethostname()
        self.inbox = Inbox()
        self.live = Live()
        self.folder = folder
        self.incidents = incidents
        self.scenes: dict[str, str] = {}
        self._node = node
        self._map_frame = map_frame
        self._clients = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._navigate = ActionClient(node, Navigate, topics.NAVIGATE)
        self._points = node.create_publisher(PointStamped, topics.CLICKED_POINT, topics.NEWEST)
        self._poses = node.create_publisher(PoseStamped, topics.GOAL_POSE, topics.NEWEST)
        kind = PoseWithCovarianceStamped
        self._hints = node.create_publisher(kind, topics.INITIAL_POSE, topics.NEWEST)
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._new_pauses = partial(node.create_publisher, Bool, topics.PAUSE, event_callbacks=quiet)
        self._pauses = self._new_pauses(topics.NEWEST)
        self._lasting_pause: Any = None  # a publisher, during a pause

    def go_to(self, goal: str | Spot | bytes) -> Answer:
        if isinstance(goal, Spot):
            return self._go_to_spot(goal)
        if not self._navigate.server_is_ready():
            raise _missing(topics.NAVIGATE)
        request = Navigate.Goal()
        if isinstance(goal, str):
            request.place = goal
        else:
            request.compressed_image = CompressedImage(format="jpeg", data=array.array("B", goal))
        answer: Future[str] = Future()

        def on_feedback(news: Any) -> None:
            _settle(answer, True, f"going to {news.feedback.place}")

        def on_result(call: Any) -> None:
            result = call.result().result
            _settle(answer, result.code != Status.GOAL_REFUSED.name, result.reason)

        sent = self._navigate.send_goal_async(request, on_feedback)
        sent.add_done_callback(lambda s: s.result().get_result_async().add_done_callback(on_result))
        return answer

    def pause(self) -> None:
        """It is latched, for a tracker that restarts. A latched resume might undo a pause."""
        self._pauses.publish(Bool(data=True))
        if self._lasting_pause is None:
            self._lasting_pause = self._new_pauses(topics.LATCHED)
            self._lasting_pause.publish(Bool(data=True))
        if not self._clients[topics.RESUME].service_is_ready():
            raise Unreachable("no tracker has heard that: if one starts, it will be paused")

    def resume(self) -> Future[str]:
        self._check_is_served(topics.RESUME)
        if self._lasting_pause is not None:
            self._node.destroy_publisher(self._lasting_pause)
            self._lasting_pause = None
        self._pauses.publish(Bool(data=False))
        answer: Future[str] = Future()

        def on_answer(tries: int, call: Any) -> None:
            """The request may have overtaken the end of the pause."""
            success, message = call.result().success, call.result().message
            if not success and tries > 1 and self._lasting_pause is None:
                self._send(topics.RESUME, partial(on_answer, tries - 1))
            else:
                _settle(answer, success, message)

        self._send(topics.RESUME, partial(on_answer, _RESUME_TRIES))
        return answer

    def cancel(self) -> Future[str]:
        return self._call(topics.CANCEL)

    def locate(self, pose: Pose) -> None:
        hint = PoseWithCovarianceStamped()
        hint.pose.pose = pose_message(pose)
        self._tell(self._hints, hint)

    def command_round(self, verb: RoundVerb, name: str) -> Future[str]:
        return self._call(_ROUND_SERVICES[verb], **{"name": name} if verb == "start" else {})

    def save_round(self, name: str, text: str) -> Future[str]:
        return self._call(topics.SAVE_ROUND, name=name, text=text)

    def name_place(self, name: str, tolerance: float) -> Future[str]:
        return self._call(topics.NAME_PLACE, name=name, tolerance=tolerance)

    def finish_teaching(self) -> Future[str]:
        def on_done(answer: Future[str]) -> None:
            if not answer.exception():
                self.live.finished_at = time.monotonic()

        answer = self._call(topics.STOP_TEACHING)
        answer.add_done_callback(on_done)
        return answer

    def save_incident(self) -> Future[str]:
        return self._call(topics.SAVE_INCIDENT)

    def stage(self, scene: str) -> Future[str]:
        raise ValueError("only the demo's simulated robot has scenes")

    def _go_to_spot(self, spot: Spot) -> str:
        """Nav2's action would need nav2_msgs. A refusal shows in the status."""
        pose = pose_message(Pose(spot.x, spot.y, spot.yaw or 0.0))
        if spot.yaw is None:
            self._tell(self._points, PointStamped(point=pose.position))
        else:
            self._tell(self._poses, PoseStamped(pose=pose))
        return f"going to {spot}"

    def _tell(self, publisher: Any, message: Any) -> None:
        """The prior node, of something in the map frame."""
        self._check_is_served(topics.CANCEL)
        message.header.frame_id = self._map_frame
        publisher.publish(message)

    def _call(self, service: str, **fields: Any) -> Future[str]:
        answer: Future[str] = Future()
        self._check_is_served(service)
        self._send(
            service, lambda c: _settle(answer, c.result().success, c.result().message), **fields
        )
        return answer

    def _send(self, service: str, on_answer: Callable[[Any], None], **fields: Any) -> None:
        request = _SERVICES[service].Request(**fields)
        self._clients[service].call_async(request).add_done_callback(on_answer)

    def _check_is_served(self, service: str) -> None:
        """A command must not lie in wait for a node that starts later."""
        if not self._clients[service].service_is_ready():
            raise _missing(service)


def _missing(name: str) -> Unreachable:
    return Unreachable(f"the robot cannot do that at present: nothing serves {name}")


def _settle(answer: Future[str], success: bool, message: str) -> None:
    if answer.done():
        return
    if success:
        answer.set_result(message)
    else:
        answer.set_exception(ValueError(message))
