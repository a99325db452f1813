"""Where to point the camera when the way is unseen or seems blocked. Places are in odom."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.plan import Plan, Status
from pathlift_core.geometry.poses import rotate
from pathlift_core.safety.local_map import LocalMap
from pathlift_core.safety.motion_checker import SHORTEST_MOVE, MotionChecker

_LAST_CHANCE = 0.3  # m beyond the blind range; any nearer, and a spot would be too near to see
_GLANCES = np.array([0.8, -0.8, 0.0])  # rad from the blocked way
_FIRST_WAIT = 2.0  # s; each wait in the same place is twice as long as the last
_SAME_SPOT = 0.15  # m
_SAME_PLACE = 1.0  # m


class ViewPlanner:
    def __init__(self) -> None:
        self._spot: Array | None = None  # what the robot has set out to look at
        self._invisible = np.empty((0, 2))  # spots that stayed unseen while it faced them
        self._glances = np.empty((0, 2))
        self._blocked_at = np.full(2, np.inf)
        self._wait = 0.0
        self._next_glance = 0.0

    def invisible(self, local_map: LocalMap) -> Array:
        self._invisible = self._invisible[local_map.is_unseen(self._invisible)]
        return self._invisible

    def go_on(self, checker: MotionChecker) -> Plan | None:
        """Face the spot, after backing off over seen floor if need be. None once that is over."""
        spot = self._spot
        self._spot = None
        if spot is None or not checker.local_map.is_unseen(spot[None])[0]:
            return None
        if _could_see(spot, checker.local_map):
            plan = checker.face(spot)
        else:
            way = checker.search(lambda search: search.to_view(spot))
            can_drive = way.safe_length >= SHORTEST_MOVE / 2
            plan = checker.drive(way, Status.BACKING_OFF) if can_drive else None
        if plan:
            self._spot = spot
        else:
            self._invisible = np.vstack([self._invisible, spot])
        return plan

    def reveal(self, spot: Array, can_drive: bool, checker: MotionChecker) -> Plan | None:
        """For an unseen spot on the way ahead. None if nothing needs doing, or nothing helps."""
        local_map = checker.local_map
        if (np.linalg.norm(self._invisible - spot, axis=1) < _SAME_SPOT).any():
            return None
        is_urgent = (
            np.linalg.norm(spot - local_map.pose.position) < local_map.blind_range + _LAST_CHANCE
        )
        if not can_drive or (is_urgent and _could_see(spot, local_map)):
            self._spot = spot
        return self.go_on(checker)

    def when_blocked(self, target: Array, checker: MotionChecker) -> Plan:
        """Now and then look to both sides, as whoever stood there may have left."""
        here = checker.local_map.pose.position
        now = checker.local_map.stamp
        if not np.linalg.norm(here - self._blocked_at) < _SAME_PLACE:
            self._blocked_at = here
            self._wait = _FIRST_WAIT
            self._next_glance = now + _FIRST_WAIT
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
        return checker.face(target, _GLANCES[0]) or Plan.stop(Status.BLOCKED)


def _could_see(spot: Array, local_map: LocalMap) -> bool:
    """By turning on the spot."""
    here = local_map.pose.position
    is_far_enough = np.linalg.norm(spot - here) > local_map.blind_range
    return bool(is_far_enough and local_map.in_line_of_sight(here[None], spot)[0])
