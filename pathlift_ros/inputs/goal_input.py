"""Every way of giving a goal: the Navigate action, and topics. A new goal ends the last."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Quaternion
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.control.itinerary import VisitRules
from pathlift_core.geometry.conversions import pose_from
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.types import FAULTS, PAUSES, PriorOutput, Status, code_of
from pathlift_ros import topics
from pathlift_ros.action import Navigate
from pathlift_ros.clock import now
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import code_name, reason_from, seconds

GoalMessage = AnyImage | str | Spot | None  # None explores.
_STATUS_LIFETIME = 2.0  # s


class Report(NamedTuple):
    """How a request is going."""

    output: PriorOutput
    reason: str  # what the robot is doing
    index_of_goal: int


class Ending(NamedTuple):
    reason: str
    miss: float = math.nan  # m from the goal
    missed: Sequence[str] = ()


@dataclass(eq=False)
class Request:
    goals: Sequence[GoalMessage]
    start: str = ""  # a hint
    rules: VisitRules = field(default_factory=VisitRules)
    round: str = ""  # If a round gave it, no person did just now, so it releases no hold.
    on_report: Callable[[Report], None] = lambda _: None
    on_end: Callable[[Ending], None] = lambda _: None

    @property
    def names(self) -> list[str]:
        """For people."""
        return [
            str(goal) if isinstance(goal, str | Spot) else "a goal image" if goal else "anywhere"
            for goal in self.goals
        ]


class GoalInput:
    """`on_command` hears of each goal and each cancel that does not come from a round."""

    def __init__(
        self,
        node: Node,
        frames: tuple[str, str],
        start: Callable[[Request], None],
        stop: Callable[[str], None],
    ) -> None:
        """`frames` are the names of the map frame and of odom."""
        self._node = node
        self._frames = frames
        self._start = start
        self.stop = stop
        self.on_command: Callable[[str], None] = lambda _: None
        self.active: Request | None = None
        self._handle: ServerGoalHandle | None = None  # of that request
        self._status = msg.Status()
        node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
        for kind, topic, on_goal in (
            (Image, topics.GOAL_IMAGE, self._replace),
            (CompressedImage, topics.GOAL_COMPRESSED, self._replace),
            (String, topics.GOAL_PLACE, lambda name: self._replace(name.data)),
            (PointStamped, topics.CLICKED_POINT, lambda m: self._on_click(m.header, m.point)),
            (PoseStamped, topics.GOAL_POSE, self._on_pose),
        ):
            node.create_subscription(kind, topic, on_goal, topics.NEWEST)
        node.create_service(Trigger, topics.CANCEL, self._on_cancel_request)
        self._server = ActionServer(
            node, Navigate, topics.NAVIGATE, self._execute, cancel_callback=self.on_cancel
        )

    @property
    def robot_code(self) -> Status:
        """What the tracker says that the robot is doing."""
        if abs(now(self._node) - seconds(self._status.stamp)) > _STATUS_LIFETIME:
            return Status.INPUT_MISSING
        return reason_from(self._status.reason, self._status.code).code

    def give(self, request: Request, handle: ServerGoalHandle | None = None) -> None:
        if not request.round:
            self.on_command(Status.NEW_GOAL.worded("another goal was given"))
        self.stop(Status.NEW_GOAL)
        self.active = request
        self._handle = handle
        self._start(request)

    def cancel(self, reason: str) -> None:
        self.on_command(reason)
        if self.active:
            self.stop(reason)

    async def serve(self, handle: ServerGoalHandle, request: Request) -> Ending:
        """For an action's goal, whose server gives its cancellations to `on_cancel`."""
        ending = Ending(Status.CANCELLED)
        if not handle.is_cancel_requested:
            future = Future(executor=self._node.executor)
            request.on_end = future.set_result
            self.give(request, handle)
            ending = await future
        close_goal(handle, code_of(ending.reason) is Status.ARRIVED)
        return ending

    def on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._handle is handle:
            self.stop(Status.CANCELLED)
        return CancelResponse.ACCEPT

    def report(self, output: PriorOutput, index_of_goal: int, goal_stamp: Time) -> None:
        """The tracker's word counts only once it is about this goal, and if the robot stands."""
        if not self.active:
            return
        status = self._status
        said = reason_from(status.reason, status.code)
        if status.goal_stamp != goal_stamp or said.code is Status.ARRIVED:
            said = Status.NEW_GOAL.worded(Status.NEW_GOAL.value)
        is_held = status.state == msg.Status.STOPPED and said.code in FAULTS | PAUSES
        reason = said if is_held else output.reason or said
        self.active.on_report(Report(output, reason, index_of_goal))

    def end(self, ending: Ending) -> None:
        active = self.active
        self.active = None
        self._handle = None
        if active:
            active.on_end(ending)

    def spot_from(self, header: Header, point: Point, turn: Quaternion | None = None) -> Spot:
        """Raises ValueError if it is in another frame, or is not finite."""
        frame = header.frame_id.removeprefix("/")
        if frame not in self._frames:
            raise ValueError(
                f"a pose must be in the frame {' or '.join(self._frames)},"
                f' and not "{printable(frame)}": in RViz, set the fixed frame'
            )
        pose = pose_from(point, turn or Quaternion())
        if not pose.is_finite:
            raise ValueError("a pose must be finite")
        return Spot(pose.x, pose.y, pose.yaw if turn else None, frame == self._frames[0])

    def _on_status(self, status: msg.Status) -> None:
        self._status = status

    def _replace(self, goal: GoalMessage) -> None:
        self.give(Request([goal]))

    def _on_pose(self, goal: PoseStamped) -> None:
        self._on_click(goal.header, goal.pose.position, goal.pose.orientation)

    def _on_click(self, header: Header, point: Point, turn: Quaternion | None = None) -> None:
        try:
            self._replace(self.spot_from(header, point, turn))
        except ValueError as error:
            self._node.get_logger().error(str(error))

    def _on_cancel_request(self, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        self.cancel(Status.CANCELLED)
        answer.success, answer.message = True, "the robot has no goal"
        return answer

    async def _execute(self, handle: ServerGoalHandle) -> Navigate.Result:
        request = _request_from(handle.request)
        request.on_report = lambda report: handle.publish_feedback(_feedback(report, request))
        reason, miss, missed = await self.serve(handle, request)
        code = code_name(reason)
        return Navigate.Result(reason=str(reason), code=code, miss=float(miss), missed=list(missed))


def close_goal(handle: ServerGoalHandle, has_succeeded: bool) -> None:
    if handle.is_cancel_requested:
        handle.canceled()
    elif has_succeeded:
        handle.succeed()
    else:
        handle.abort()


def _request_from(goal: Navigate.Goal) -> Request:
    rules = VisitRules(goal.patrol, goal.wait, goal.skip_unreachable, goal.explore)
    image = goal.compressed_image if goal.compressed_image.data else goal.image
    goals = [None] if goal.explore else list(goal.places) or [goal.place or image]
    return Request(goals, goal.start, rules)


def _feedback(report: Report, request: Request) -> Navigate.Feedback:
    output = report.output
    return Navigate.Feedback(
        progress=float(output.progress),
        reason=str(report.reason),
        code=code_name(report.reason),
        place=request.names[report.index_of_goal],
        distance_left=float(output.distance_left),
        confidence=float(output.confidence),
    )
