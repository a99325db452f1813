"""One thread for a node's slow work, so that its callbacks stay quick."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rclpy import task
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from pathlift_core.common.settings import explain


class Worker:
    """Jobs run in order. A service that awaits one belongs in `waiting`, or it blocks the node."""

    def __init__(self, node: Node) -> None:
        self.waiting = ReentrantCallbackGroup()
        self._node = node
        self._pool = ThreadPoolExecutor(max_workers=1)
        self._jobs: deque[tuple[Future[Any], Callable[[Future[Any]], None]]] = deque()
        self._wake = node.create_guard_condition(self._hand_over)

    def __len__(self) -> int:
        """The jobs that have yet to be handed over."""
        return len(self._jobs)

    def submit(
        self, work: Callable[[], Any], on_done: Callable[[Future[Any]], None] | None = None
    ) -> None:
        """`on_done` runs in the node's own thread. With none, an error is logged."""
        future = self._pool.submit(work)
        self._jobs.append((future, on_done or self._log_error))
        future.add_done_callback(lambda _: self._wake.trigger())

    def serve(self, kind: type, name: str, job: Callable[[Any], Callable[[], str | None]]) -> None:
        """A service that answers with the outcome of the work which `job` makes of a request."""

        async def on_request(request: Any, answer: Any) -> Any:
            answer.success, answer.message = await self.outcome_of(job(request))
            return answer

        self._node.create_service(kind, name, on_request, callback_group=self.waiting)

    def outcome_of(self, work: Callable[[], str | None]) -> task.Future:
        """To await: whether it succeeded, and its text or its error's."""
        outcome = task.Future(executor=self._node.executor)

        def on_done(future: Future[str | None]) -> None:
            error = future.exception()
            failure = explain(error) if isinstance(error, Exception) else None
            outcome.set_result(
                (True, future.result() or "") if failure is None else (False, failure)
            )

        self.submit(work, on_done)
        return outcome

    def finish(self) -> None:
        self._pool.shutdown()

    def _log_error(self, work: Future[Any]) -> None:
        if isinstance(error := work.exception(), Exception):
            self._node.get_logger().error(explain(error))

    def _hand_over(self) -> None:
        while self._jobs and self._jobs[0][0].done():
            future, on_done = self._jobs.popleft()
            if self._jobs:  # If this one raises, the others still get their turn.
                self._wake.trigger()
            on_done(future)
