"""Decides when each keyframe of a drive is tried for a join. A false join is worse than none."""

import logging
import math
from collections import deque
from collections.abc import Callable, Sequence

from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.teaching.drive import WINDOW, Drive
from pathlift_core.routes.teaching.following import FOLLOWED
from pathlift_core.routes.teaching.joins import check_step, close_loop
from pathlift_core.routes.teaching.meetings import Meetings

_SEARCH_SPACING = 1.5  # m of the drive between searches
_SEARCH_RATE = 100  # keyframes that may be searched for each metre, so that teaching keeps up
_log = logging.getLogger(__name__)


class Joiner:
    def __init__(self, drive: Drive, change: Callable[[Sequence[Edge], Sequence[Edge]], None]):
        """`change` adds the first edges to the map, and takes the second out."""
        self._drive = drive
        self._change = change
        self._meetings = Meetings(drive)
        self._waiting: deque[int] = deque()  # keyframes that have yet to be tried
        self._next_search = 0.0  # m along the drive
        self._next_decision = 2 * FOLLOWED

    def add(self, number: int) -> None:
        """A new keyframe, which is tried once the drive has gone a window beyond it."""
        self._waiting.append(number)
        reached = self._drive.distance_to(number)
        self._try_until(reached - WINDOW)
        if reached > self._next_decision:
            self._next_decision += FOLLOWED
            self._meet(reached - FOLLOWED)

    def finish(self) -> None:
        self._try_until(math.inf)
        self._meet(math.inf)
        route = self._drive.route
        if len(route.graph.distances(len(route) - 1)) < len(route):
            _log.warning(
                "this drive was not joined to the rest of the map: they were not seen to meet"
            )

    def _try_until(self, until: float) -> None:
        drive = self._drive
        while self._waiting and (along := drive.distance_to(self._waiting[0])) <= until:
            number = self._waiting.popleft()
            if number in drive.loose:
                self._settle(drive.loose.pop(number))
                self._next_search = along
            is_due = along >= self._next_search or number in drive.hints
            searched = self._close_loop(number, is_due)
            if is_due:
                linked = drive.route.graph.distances(number)
                if unlinked := [old for old in range(number) if old not in linked]:
                    self._meetings.look(number, unlinked)
                effort = (searched + len(unlinked)) / _SEARCH_RATE
                self._next_search = along + max(_SEARCH_SPACING, effort)

    def _close_loop(self, number: int, may_search: bool) -> int:
        edge, searched = close_loop(self._drive, number, may_search)
        if edge:
            self._change([edge], [])
        if edge and searched:  # The graph now predicts where the keyframes before it lie.
            self._look_back(number, self._drive.distance_to(number) - FOLLOWED)
        return searched

    def _look_back(self, number: int, until: float) -> None:
        for earlier in range(number - 1, self._drive.first - 1, -1):
            if self._drive.distance_to(earlier) >= until:
                self._close_loop(earlier, may_search=False)

    def _settle(self, loose: Edge) -> None:
        edge = check_step(self._drive, loose)
        if edge is None:
            _log.warning(
                f"the robot was carried after keyframe {loose.start}: no way leads on from it"
            )
            self._change([], [loose])
        elif edge is not loose:
            self._change([edge], [loose])
            self._drive.graph.add(edge)

    def _meet(self, until: float) -> None:
        while edge := self._meetings.decide(until):
            self._change([edge], [])
            self._look_back(edge.end, 0.0)
            tried = self._waiting[0] if self._waiting else len(self._drive.route)
            for number in range(edge.end + 1, tried):
                self._close_loop(number, may_search=number % 3 == 0)
