"""Every way of giving a goal: the Navigate action, and topics. A new goal ends the last."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

import pathlift_ros.msg as msg
from pathlift_core.control.itinerary import VisitRules
from pathlift_core.routes.mission.map_prior import Spot
from pathlift_core.types import FAULTS, PAUSES, PriorOutput, Status
from pathlift_ros import topics
from pathlift_ros.action import Navigate
from pathlift_ros.clock import now
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import code_name, reason_from, seconds

GoalMessage = AnyImage | str | Spot | None  # None explores.
_STATUS_LIFETIME = 2.0  # s


@dataclass(frozen=True)
class Request:
    goals: Sequence[GoalMessage]
    start: str = ""  # a hint
    rules: VisitRules = field(default_factory=VisitRules)

    @property
    def names(self) -> list[str]:
        """For people."""
        kinds = {Spot: "a clicked point", type(None): "anywhere"}
        return [g if isinstance(g, str) else kinds.get(type(g), "a goal image") for g in self.goals]


class GoalInput:
    def __init__(
        self,
        node: Node,
        odom_frame: str,
        start: Callable[[Request], None],
        stop: Callable[[str], None],
    ) -> None:
        self._node = node
        self._odom_frame = odom_frame
        self._start = start
        self._stop = stop
        self._active: tuple[ServerGoalHandle, Future] | None = None
        self._status = msg.Status()
        node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
        for kind, topic, on_goal in (
            (Image, topics.GOAL_IMAGE, self._replace),
            (CompressedImage, topics.GOAL_COMPRESSED, self._replace),
            (String, topics.GOAL_PLACE, lambda name: self._replace(name.data)),
            (PointStamped, topics.CLICKED_POINT, lambda m: self._on_click(m.header, m.point)),
            (PoseStamped, topics.GOAL_POSE, lambda m: self._on_click(m.header, m.pose.position)),
        ):
            node.create_subscription(kind, topic, on_goal, topics.NEWEST)
        self._server = ActionServer(
            node, Navigate, topics.NAVIGATE, self._execute, cancel_callback=self._on_cancel
        )

    @property
    def robot_code(self) -> Status:
        """What the tracker says that the robot is doing."""
        if abs(now(self._node) - seconds(self._status.stamp)) > _STATUS_LIFETIME:
            return Status.INPUT_MISSING
        return reason_from(self._status.reason, self._status.code).code

    def report(self, output: PriorOutput, place: str, goal_stamp: Time) -> None:
        """The tracker's word counts only once it is about this goal, and if the robot stands."""
        if not self._active:
            return
        status = self._status
        said = reason_from(status.reason, status.code)
        if status.goal_stamp != goal_stamp or said.code is Status.ARRIVED:
            said = Status.NEW_GOAL.worded(Status.NEW_GOAL.value)
        is_held = status.state == msg.Status.STOPPED and said.code in FAULTS | PAUSES
        reason = said if is_held else output.reason or said
        feedback = Navigate.Feedback(
            progress=float(output.progress),
            reason=str(reason),
            code=code_name(reason),
            place=place,
            distance_left=float(output.distance_left),
            confidence=float(output.confidence),
        )
        self._active[0].publish_feedback(feedback)

    def end(self, reason: str, miss: float = math.nan, missed: Sequence[str] = ()) -> None:
        active = self._active
        self._active = None
        if active:
            active[1].set_result(_result(reason, miss, missed))

    def _on_status(self, status: msg.Status) -> None:
        self._status = status

    def _replace(self, goal: GoalMessage) -> None:
        self._stop(Status.NEW_GOAL)
        self._start(Request([goal]))

    def _on_click(self, header: Header, point: Point) -> None:
        spot = Spot(point.x, point.y)
        if header.frame_id == self._odom_frame and all(map(math.isfinite, spot)):
            self._replace(spot)
        else:
            text = f"a click counts only in the frame {self._odom_frame}: set RViz's fixed frame"
            self._node.get_logger().error(text)

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._active and self._active[0] is handle:
            self._stop(Status.CANCELLED)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Navigate.Result:
        result = _result(Status.CANCELLED)
        if not handle.is_cancel_requested:
            self._stop(Status.NEW_GOAL)
            ending = Future(executor=self._node.executor)
            self._active = (handle, ending)
            self._start(_request_from(handle.request))
            result = await ending
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code == Status.ARRIVED.name:
            handle.succeed()
        else:
            handle.abort()
        return result


def _request_from(goal: Navigate.Goal) -> Request:
    rules = VisitRules(goal.patrol, goal.wait, goal.skip_unreachable, goal.explore)
    image = goal.compressed_image if goal.compressed_image.data else goal.image
    goals = [None] if goal.explore else list(goal.places) or [goal.place or image]
    return Request(goals, goal.start, rules)


def _result(reason: str, miss: float = math.nan, missed: Sequence[str] = ()) -> Navigate.Result:
    code = code_name(reason)
    return Navigate.Result(reason=str(reason), code=code, miss=float(miss), missed=list(missed))
