"""The Navigate action's server. A new goal, from any source, ends the last."""

from collections.abc import Callable

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import CompressedImage, Image

import pathlift_ros.msg as msg
from pathlift_core.control.plan import Status
from pathlift_core.priors.prior import Guidance
from pathlift_ros import topics
from pathlift_ros.action import Navigate


class GoalAction:
    def __init__(
        self,
        node: Node,
        start: Callable[[Image | CompressedImage | None], None],
        stop: Callable[[str], None],
    ) -> None:
        self._node, self._start, self._stop = node, start, stop
        self._active: tuple[ServerGoalHandle, Future] | None = None
        self._status = msg.Status()
        node.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
        self._server = ActionServer(
            node, Navigate, topics.NAVIGATE, self._execute, cancel_callback=self._on_cancel
        )

    def report(self, guidance: Guidance) -> None:
        if guidance.arrived:
            self.end(Status.ARRIVED.value)
        elif self._active:
            reason = str(guidance.reason or self._status.reason)
            self._active[0].publish_feedback(
                Navigate.Feedback(progress=float(guidance.progress), reason=reason)
            )

    def end(self, reason: str) -> None:
        active, self._active = self._active, None
        if active:
            active[1].set_result(reason)

    def _on_status(self, status: msg.Status) -> None:
        self._status = status

    def _on_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if self._active and self._active[0] is handle:
            self._stop(Status.CANCELLED.value)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Navigate.Result:
        goal, reason = handle.request, Status.CANCELLED.value
        if not handle.is_cancel_requested:
            image = goal.compressed_image if goal.compressed_image.data else goal.image
            self._start(None if goal.explore else image)
            self._active = handle, (ending := Future(executor=self._node.executor))
            reason = await ending
        if handle.is_cancel_requested:
            handle.canceled()
        elif reason == Status.ARRIVED:
            handle.succeed()
        else:
            handle.abort()
        return Navigate.Result(reason=reason)
