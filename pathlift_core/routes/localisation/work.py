"""Long searches, cut into pieces. The pieces are counted and not timed, so that a run repeats."""

from collections.abc import Iterator
from enum import IntEnum


class Cost(IntEnum):
    """About how long a piece takes on one core of a small computer, ms."""

    SCAN = 5  # making one keyframe's
    SCAN_FIT = 12
    SHAPE_SEARCH = 14  # around one keyframe
    FEATURE_FIT = 25
    COMPARISON = 20  # of an image with a batch of keyframes


class Job:
    def __init__(self, pieces: Iterator[Cost]) -> None:
        self._pieces = pieces
        self.is_done = False

    def run(self, budget: int) -> int:
        """Until it has spent `budget` ms, or is done. Returns what it has spent."""
        spent = 0
        while spent < budget and not self.is_done:
            cost = next(self._pieces, 0)
            self.is_done = not cost
            spent += cost
        return spent


def finish(pieces: Iterator[Cost]) -> None:
    """All at once, where there is no tick to keep."""
    for _ in pieces:
        pass
