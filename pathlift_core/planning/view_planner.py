"""Where to point the camera when the way is unseen or seems blocked. Places are in odom."""

import math
from enum import Enum, auto

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import rotate
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Looking, Moving
from pathlift_core.planning.motion_checker import MotionChecker
from pathlift_core.types import Plan, Status

_GLANCES = np.array(Looking.GLANCES)


class ViewState(Enum):
    IDLE = auto()
    INSPECTING = auto()  # one unseen spot, by turning to it or by backing off from it
    RETREATING = auto()  # from someone who may be waiting for the robot to pass


class ViewPlanner:
    def __init__(self) -> None:
        self.state = ViewState.IDLE
        self._spot = np.zeros(2)  # what the robot has set out to look at, while INSPECTING
        self._invisible = np.empty((0, 2))  # spots that stayed unseen while it faced them
        self._glances = np.empty((0, 2))
        self._blocked_at = np.full(2, np.inf)
        self._wait = 0.0
        self._retreated_at = -math.inf  # s
        self._next_glance = 0.0

    def invisible(self, local_map: LocalMap) -> Array:
        self._invisible = self._invisible[local_map.is_unseen(self._invisible)]
        return self._invisible

    def go_on(self, checker: MotionChecker) -> Plan | None:
        """Face the spot, after backing off over seen floor if need be. None once that is over."""
        if self.state is ViewState.IDLE:
            return None
        if self.state is ViewState.RETREATING:
            return self._retreat(checker)
        self.state = ViewState.IDLE
        spot = self._spot
        if not checker.local_map.is_unseen(spot[None])[0]:
            return None
        if _could_see(spot, checker.local_map):
            plan = checker.face(spot)
        else:
            way = checker.search(lambda search: search.to_view(spot))
            can_drive = way.safe_length >= Moving.SHORTEST / 2
            plan = checker.drive(way, Status.BACKING_OFF) if can_drive else None
        if plan:
            self.state = ViewState.INSPECTING
        else:
            self._invisible = np.vstack([self._invisible, spot])
        return plan

    def reveal(self, spot: Array, can_drive: bool, checker: MotionChecker) -> Plan | None:
        """For an unseen spot on the way ahead. None if nothing needs doing, or nothing helps."""
        local_map = checker.local_map
        if (np.linalg.norm(self._invisible - spot, axis=1) < Looking.SAME_SPOT).any():
            return None
        is_urgent = (
            np.linalg.norm(spot - local_map.pose.position)
            < local_map.blind_range + Looking.LAST_CHANCE
        )
        if not can_drive or (is_urgent and _could_see(spot, local_map)):
            self.state = ViewState.INSPECTING
            self._spot = spot
        return self.go_on(checker)

    def when_blocked(self, target: Array, checker: MotionChecker) -> Plan:
        """Now and then look to both sides, as whoever stood there may have left."""
        here = checker.local_map.pose.position
        now = checker.local_map.stamp
        if not np.linalg.norm(here - self._blocked_at) < Looking.SAME_PLACE:
            self._blocked_at = here
            self._wait = Looking.FIRST_WAIT
            self._next_glance = now + Looking.FIRST_WAIT
            self._glances = self._glances[:0]
        if now >= self._next_glance and not len(self._glances):
            self._glances = here + rotate(target - here, _GLANCES)
            self._wait = 2 * self._wait
            self._invisible = self._invisible[:0]
        while len(self._glances):
            self._next_glance = now + self._wait
            plan = checker.face(self._glances[0])
            if plan:
                return plan
            self._glances = self._glances[1:]
        has_looked = self._wait > Looking.FIRST_WAIT
        is_due = now - self._retreated_at > 2 * Looking.RETREAT_TIME + self._wait
        if has_looked and is_due and checker.local_map.has_company:
            self._retreated_at = now
            self._spot = here - Looking.ROOM * (target - here) / np.linalg.norm(target - here)
            if plan := self._retreat(checker):
                return plan
        return checker.face(target, _GLANCES[0]) or Plan.stop(Status.BLOCKED)

    def _retreat(self, checker: MotionChecker) -> Plan | None:
        """Two who wait for each other would wait for good. None once the robot has made room."""
        way = checker.search(lambda search: search.toward(self._spot, None, self._invisible))
        is_in_time = checker.local_map.stamp - self._retreated_at < Looking.RETREAT_TIME
        goes_on = is_in_time and way.safe_length > 2 * Moving.SHORTEST
        self.state = ViewState.RETREATING if goes_on else ViewState.IDLE
        return checker.drive(way, Status.BACKING_OFF) if goes_on else None


def _could_see(spot: Array, local_map: LocalMap) -> bool:
    """By turning on the spot."""
    here = local_map.pose.position
    is_far_enough = np.linalg.norm(spot - here) > local_map.blind_range
    return bool(is_far_enough and local_map.in_line_of_sight(here[None], spot)[0])
