"""The Navigate action's server. A new goal, from any source, ends the last."""

import math
from collections.abc import Callable

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

import pathlift_ros.msg as msg
from pathlift_core.types import PriorOutput, Status
from pathlift_ros import topics
from pathlift_ros.action import Navigate
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import code_name

GoalMessage = AnyImage | str | None  # an image, a place's name, or none to explore


class GoalAction:
    def __init__(
        self,
        node: Node,
        start: Callable[[GoalMessage, str], None],
        stop: Callable[[str], None],
    ) -> None:
        self._node = node
        self._start = start
        self._stop = stop
        self._active: tuple[ServerGoalHandle, Future] | None = None
        self._status = msg.Status()
        node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
        self._server = ActionServer(
            node, Navigate, topics.NAVIGATE, self._execute, cancel_callback=self._on_cancel
        )

    def report(self, prior_output: PriorOutput) -> None:
        if prior_output.arrived:
            self.end(Status.ARRIVED, prior_output.distance_left)
        elif self._active:
            reason = str(prior_output.reason or self._status.reason)
            feedback = Navigate.Feedback(
                progress=float(prior_output.progress),
                reason=reason,
                distance_left=float(prior_output.distance_left),
            )
            self._active[0].publish_feedback(feedback)

    def end(self, reason: str, miss: float = math.nan) -> None:
        active = self._active
        self._active = None
        if active:
            active[1].set_result(_result(reason, miss))

    def _on_status(self, status: msg.Status) -> None:
        self._status = status

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._active and self._active[0] is handle:
            self._stop(Status.CANCELLED)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Navigate.Result:
        goal = handle.request
        result = _result(Status.CANCELLED)
        if not handle.is_cancel_requested:
            image = goal.compressed_image if goal.compressed_image.data else goal.image
            self._start(None if goal.explore else goal.place or image, goal.start)
            ending = Future(executor=self._node.executor)
            self._active = handle, ending
            result = await ending
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code == Status.ARRIVED.name:
            handle.succeed()
        else:
            handle.abort()
        return result


def _result(reason: str, miss: float = math.nan) -> Navigate.Result:
    return Navigate.Result(reason=str(reason), code=code_name(reason), miss=float(miss))
