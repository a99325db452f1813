"""However much the clients ask, the robot and its files are troubled only so often."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from aiohttp import web

Value = TypeVar("Value")
_GAP = 0.1  # s between two commands of one lane
_LONGEST_QUEUE = 8


class Lane:
    """Commands pass one at a time, and a few may wait. The rest are refused."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._count = 0
        self._free_at = -math.inf

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._count > _LONGEST_QUEUE:
            text = "too many commands are waiting: try again"
            raise web.HTTPTooManyRequests(text=text, headers={"Retry-After": "1"})
        self._count += 1
        try:
            async with self._lock:
                await asyncio.sleep(max(self._free_at - time.monotonic(), 0))
                self._free_at = time.monotonic() + _GAP
                yield
        finally:
            self._count -= 1


class Shared(Generic[Value]):
    """Slow work in another thread, whose result serves everyone who asks within a period."""

    def __init__(self, work: Callable[[], Value], period: float) -> None:
        self._work = work
        self._period = period  # s
        self._task: asyncio.Future[Value] | None = None
        self._due_at = -math.inf
        self.latest: Value | None = None

    def refresh(self) -> "asyncio.Future[Value]":
        """Begin the work, if it is due."""
        if self._task is None or (self._task.done() and time.monotonic() >= self._due_at):
            self._due_at = time.monotonic() + self._period
            self._task = asyncio.get_running_loop().run_in_executor(None, self._work)
            self._task.add_done_callback(self._keep)
        return self._task

    async def get(self) -> Value:
        return await asyncio.shield(self.refresh())

    async def anew(self) -> Value:
        """For one who has changed what it reads: work that had already begun does not count."""
        if self._task:
            await asyncio.wait([self._task])
        self._due_at = -math.inf
        return await self.get()

    def _keep(self, task: "asyncio.Future[Value]") -> None:
        if not (task.cancelled() or task.exception()):
            self.latest = task.result()
