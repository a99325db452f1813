"""For work that is repeated, and that takes longer as a map grows."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.02  # of a core


class Thrift:
    """Keeps such work to a small share of a core: the longer it took, the later it is due."""

    def __init__(self) -> None:
        self._due_at = -math.inf

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextmanager
    def spending(self) -> Iterator[None]:
        began = time.thread_time()
        try:
            yield
        finally:
            self._due_at = time.monotonic() + (time.thread_time() - began) / _SHARE
