"""Bounds the wait for a policy that may hang."""

import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

Result = TypeVar("Result")


class Watchdog:
    """One call runs at a time. A late call's answer is dropped, as its image is old by then."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout  # s
        self._last: futures.Future[Any] | None = None

    def call(self, work: Callable[[], Result]) -> Result:
        """Raises TimeoutError, or whatever the work does."""
        if self._last is None or self._last.done():
            answer = self._last = futures.Future[Result]()
            # A daemon, unlike an executor's thread, does not keep the process from ending.
            threading.Thread(target=_complete, args=(answer, work), daemon=True).start()
            if futures.wait([answer], self._timeout).done:
                return answer.result()
        raise TimeoutError(f"it has not answered within {self._timeout:g} s")


def _complete(answer: "futures.Future[Result]", work: Callable[[], Result]) -> None:
    try:
        answer.set_result(work())
    except Exception as error:
        answer.set_exception(error)
    except SystemExit:
        answer.set_exception(RuntimeError("it tried to end the program"))
