"""Hands the server's commands to the robot's thread, in the order that they were given."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

Answer = Future[str] | str | None  # what to tell the user, at once or once the robot has answered


class Inbox:
    def __init__(self) -> None:
        self._commands: SimpleQueue[tuple[Callable[[], Answer], Future[str]]] = SimpleQueue()

    def submit(self, command: Callable[[], Answer]) -> Future[str]:
        """From any thread. One that is cancelled before its turn is never carried out."""
        answer: Future[str] = Future()
        self._commands.put((command, answer))
        return answer

    def obey(self, patience: float) -> None:
        """In the robot's thread: waits up to so many seconds for a command, and carries it out."""
        with suppress(Empty):
            command, answer = self._commands.get(timeout=max(patience, 0))
            if not answer.set_running_or_notify_cancel():
                return
            try:
                outcome = command()
            except Exception as error:
                answer.set_exception(error)
                return
            if isinstance(outcome, Future):
                outcome.add_done_callback(partial(_pass_on, answer))
            else:
                answer.set_result(outcome or "")


def _pass_on(answer: Future[str], outcome: Future[str]) -> None:
    if error := outcome.exception():
        answer.set_exception(error)
    else:
        answer.set_result(outcome.result())
