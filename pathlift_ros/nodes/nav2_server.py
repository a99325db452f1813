"""Nav2's actions, served by the prior node, so that Nav2's clients command it unchanged.

Their messages differ between distributions, so each gets only the fields that it has.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State as Lifecycle
from lifecycle_msgs.srv import GetState
from nav2_msgs import msg as nav2
from nav2_msgs.action import FollowWaypoints, NavigateThroughPoses, NavigateToPose
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Float64, Header

from pathlift_core.control.itinerary import VisitRules
from pathlift_core.geometry.robot import Robot
from pathlift_core.navigator import refusal
from pathlift_core.rounds.dispatcher import Dispatcher
from pathlift_core.rounds.round_file import MAX_STOPS, Round, Waypoint
from pathlift_core.rounds.tour import Miss, State, Tour
from pathlift_core.routes.mission.location import Location
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.types import Status, code_of
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.messages import pose_message, stamp_at
from pathlift_ros.inputs.goal_input import GoalInput, Report, Request, close_goal
from pathlift_ros.outputs.pose_output import MapFrameSettings

# Nav2's navigator passes on the codes of its planner, from 200, and of its controller, from 100.
_ERROR_CODES = {
    **dict.fromkeys((Status.ARRIVED, Status.CANCELLED, Status.NEW_GOAL), 0),
    Status.GAVE_UP: 104,  # PATIENCE_EXCEEDED
    Status.BLOCKED: 105,  # FAILED_TO_MAKE_PROGRESS
    Status.NOT_DOCKED: 105,
    Status.LOST: 203,  # START_OUTSIDE_MAP
    Status.UNCONFIRMED: 203,
    Status.GOAL_REFUSED: 204,  # GOAL_OUTSIDE_MAP
    Status.NO_WAY: 208,  # NO_VALID_PATH
}
_UNKNOWN = 200
_WAYPOINTS_FAILED = 600
_RECOVERIES = (Status.ESCAPING, Status.BACKING_OFF)


class Nav2Server:
    """It steps aside for good once Nav2 itself is there, or our bridge expects it."""

    def __init__(
        self,
        node: Node,
        frames: MapFrameSettings,
        goals: GoalInput,
        dispatcher: Dispatcher,
        location: Callable[[], Location | None],
    ) -> None:
        self._node = node
        self._frames = frames
        self._goals = goals
        self._dispatcher = dispatcher
        self._location = location
        self._top_speed = Robot().max_speed
        self._waypoints: dict[Tour, tuple[ServerGoalHandle, Future]] = {}
        self._unfinished = 0  # goals
        self._closers: list[Callable[[], object]] | None = None  # None until it serves
        self._has_rival = False
        self._stands_for = ("bt_navigator", "amcl") if frames.map_tf else ("bt_navigator",)
        node.create_subscription(Float64, topics.SPEED_LIMIT, self._on_top_speed, topics.LATCHED)

    def check_rivals(self) -> None:
        """Call it each second. It serves from the first call, when the graph is known."""
        if not self._finds_rival():
            self._closers = self._closers or self._open()
        elif self._closers != [] and not self._unfinished:
            for close in self._closers or ():
                close()
            self._closers = []
            self._node.get_logger().info("Nav2's actions are not served, as Nav2 itself is running")

    def tick(self) -> None:
        """After the dispatcher's. A client cannot resume a round that has halted by itself."""
        for tour, (handle, ending) in list(self._waypoints.items()):
            if tour.state is State.PAUSED and code_of(tour.reason) is not Status.CANCELLED:
                tour.halt(State.CANCELLED, tour.reason)
            if tour.is_over:
                del self._waypoints[tour]
                ending.set_result(None)
            else:
                feedback = FollowWaypoints.Feedback(current_waypoint=tour.progress.stop)
                handle.publish_feedback(feedback)

    def _finds_rival(self) -> bool:
        node = self._node
        space = node.get_namespace()
        status = node.resolve_topic_name(f"{topics.NAVIGATE_TO_POSE}/_action/status")
        clients = {one.node_name for one in node.get_subscriptions_info_by_topic(status)}
        nodes = node.get_node_names_and_namespaces()
        self._has_rival |= any((name, space) in nodes for name in self._stands_for)
        self._has_rival |= "bridge" in clients
        return self._has_rival

    def _open(self) -> list[Callable[[], object]]:
        node = self._node
        closers = []
        for kind, name, serve, on_cancel in (
            (NavigateToPose, topics.NAVIGATE_TO_POSE, self._navigate, self._goals.on_cancel),
            (NavigateThroughPoses, topics.THROUGH_POSES, self._navigate, self._goals.on_cancel),
            (FollowWaypoints, topics.FOLLOW_WAYPOINTS, self._follow, self._cancel_waypoints),
        ):
            callbacks = {"goal_callback": self._on_goal, "cancel_callback": on_cancel}
            execute = partial(self._execute, kind, serve)
            closers.append(ActionServer(node, kind, name, execute, **callbacks).destroy)
        # BasicNavigator waits until the nodes of these names say that they are active.
        for name in self._stands_for:
            service = node.create_service(GetState, f"{name}/get_state", _say_active)
            closers.append(partial(node.destroy_service, service))
        return closers

    def _on_goal(self, _: object) -> GoalResponse:
        return GoalResponse.REJECT if self._finds_rival() else GoalResponse.ACCEPT

    async def _execute(self, kind: Any, serve: Any, handle: ServerGoalHandle) -> Any:
        self._unfinished += 1
        try:
            return await serve(kind, handle)
        except ValueError as error:
            self._node.get_logger().error(refusal(error))
            close_goal(handle, has_succeeded=False)
            return _result(kind, refusal(error))
        finally:
            self._unfinished -= 1

    async def _navigate(self, kind: Any, handle: ServerGoalHandle) -> Any:
        spots = self._spots(_poses_of(handle.request))
        began = now(self._node)
        recoveries, last_code = 0, Status.OTHER

        def on_report(report: Report) -> None:
            nonlocal recoveries, last_code
            code = code_of(report.reason)
            recoveries += code in _RECOVERIES and last_code not in _RECOVERIES
            last_code = code
            ahead = spots[report.index_of_goal :]
            left = report.output.distance_left
            left = 0.0 if math.isnan(left) else left + _length_of(ahead)
            feedback = _filled(
                kind.Feedback(),
                current_pose=self._current_pose(),
                navigation_time=Duration(seconds=max(now(self._node) - began, 0)).to_msg(),
                # A fleet adapter asks for no result before this, so it must not be too long.
                estimated_time_remaining=Duration(seconds=left / self._top_speed).to_msg(),
                number_of_recoveries=min(recoveries, 2**15 - 1),
                distance_remaining=float(left),
                number_of_poses_remaining=len(ahead),
            )
            handle.publish_feedback(feedback)

        request = Request(spots, rules=VisitRules(passes=True), on_report=on_report)
        return _result(kind, (await self._goals.serve(handle, request)).reason)

    async def _follow(self, kind: Any, handle: ServerGoalHandle) -> Any:
        """As a round, so that it can be paused, and charges when it must."""
        if handle.is_cancel_requested:
            handle.canceled()
            return kind.Result()
        goal = handle.request
        stops = [Waypoint(place=str(spot), spot=spot) for spot in self._spots(goal.poses)]
        plan = Round(version=1, stops=[*stops], laps=1 + getattr(goal, "number_of_loops", 0))
        first = getattr(goal, "goal_index", 0)
        tour = self._dispatcher.follow(topics.FOLLOW_WAYPOINTS, plan, first)
        ending = Future(executor=self._node.executor)
        self._waypoints[tour] = (handle, ending)
        await ending
        close_goal(handle, tour.state is State.DONE and tour.progress.reached > 0)
        result = _result(kind, tour.reason)
        is_sound = code_of(tour.reason) is Status.INCOMPLETE and tour.progress.reached > 0
        if getattr(result, "error_code", 0):
            result.error_code = 0 if is_sound else _WAYPOINTS_FAILED
        result.missed_waypoints = [_missed(miss, goal.poses) for miss in tour.all_missed.values()]
        return result

    def _cancel_waypoints(self, handle: ServerGoalHandle) -> CancelResponse:
        for tour, (own, _) in self._waypoints.items():
            if own is handle and not tour.is_over:
                tour.halt(State.CANCELLED, Status.CANCELLED)
        return CancelResponse.ACCEPT

    def _spots(self, poses: Sequence[PoseStamped]) -> list[Spot]:
        if not 0 < len(poses) <= MAX_STOPS:
            raise ValueError(f"give 1 to {MAX_STOPS} poses, not {len(poses)}")
        spot_from = self._goals.spot_from
        return [spot_from(one.header, one.pose.position, one.pose.orientation) for one in poses]

    def _current_pose(self) -> PoseStamped:
        """It has no frame while the robot is not placed."""
        location = self._location()
        if location is None:
            return PoseStamped()
        header = Header(stamp=stamp_at(location.stamp), frame_id=self._frames.map_frame)
        return PoseStamped(header=header, pose=pose_message(location.pose.mean))

    def _on_top_speed(self, speed: Float64) -> None:
        self._top_speed = max(0.01, speed.data)


def _say_active(_: GetState.Request, answer: GetState.Response) -> GetState.Response:
    answer.current_state = Lifecycle(id=Lifecycle.PRIMARY_STATE_ACTIVE, label="active")
    return answer


def _poses_of(goal: Any) -> Sequence[PoseStamped]:
    return [goal.pose] if hasattr(goal, "pose") else getattr(goal.poses, "goals", goal.poses)


def _length_of(spots: Sequence[Spot]) -> float:
    """In straight lines, m."""
    return min(sum(math.dist(a[:2], b[:2]) for a, b in pairwise(spots)), 1e6)


def _result(kind: Any, reason: str) -> Any:
    code = _ERROR_CODES.get(code_of(reason), _UNKNOWN)
    text = "" if code_of(reason) is Status.ARRIVED else f"{code_of(reason).name}: {reason}"
    return _filled(kind.Result(), error_code=code, error_msg=text)


def _missed(miss: Miss, poses: Sequence[PoseStamped]) -> Any:
    index, pose = miss.stop, poses[miss.stop]
    code = _ERROR_CODES.get(Status[miss.code], _UNKNOWN)
    if status := getattr(nav2, "WaypointStatus", None):  # after Jazzy
        fields = {"waypoint_index": index, "waypoint_pose": pose, "error_msg": miss.reason}
        return status(waypoint_status=status.FAILED, error_code=code, **fields)
    if missed := getattr(nav2, "MissedWaypoint", None):
        return missed(index=index, goal=pose, error_code=code)
    return index  # Humble


def _filled(message: Any, **fields: Any) -> Any:
    for name, value in fields.items():
        if hasattr(message, name):
            setattr(message, name, value)
    return message
