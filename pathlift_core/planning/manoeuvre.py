"""Takes a long robot through a tight turn, one pivot and one straight at a time. All in odom.

The tracker's arcs stray too much there, and a way that changed with each frame would never begin.
"""

import math

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose, bearing_of, unit_vector, wrap_angle
from pathlift_core.planning.constants import Detour, Manoeuvre
from pathlift_core.planning.heading_planner import search_with_heading
from pathlift_core.planning.motion_checker import MotionChecker
from pathlift_core.types import Mode, Plan, Status


class ManoeuvrePlanner:
    def __init__(self, body: Footprint, margin: float) -> None:
        self._body = body
        self._margin = margin
        self._end: Pose | None = None  # of the straight under way
        self._is_aligned = False
        self._failed_at = -math.inf  # s

    def cancel(self) -> None:
        self._end = None

    def begin(self, target: Array, checker: MotionChecker) -> Plan | None:
        """None if no way gets nearer to the target."""
        local_map = checker.local_map
        if abs(local_map.stamp - self._failed_at) < Manoeuvre.RETRY:
            return None
        corners = search_with_heading(target, local_map, self._body, self._margin)
        before, after = np.linalg.norm(corners[[0, -1]] - target, axis=1)
        if before - after > Detour.LEAST_GAIN:
            straight = corners[1] - corners[0]
            straight *= min(Manoeuvre.LONGEST / np.linalg.norm(straight), 1)
            x, y = corners[0] + straight
            self._end = Pose(x, y, bearing_of(straight))
            self._is_aligned = False
        plan = self.go_on(checker)
        if plan is None:
            self._failed_at = local_map.stamp
        return plan

    def go_on(self, checker: MotionChecker) -> Plan | None:
        """None once the straight has been driven, or is no longer safe."""
        plan = None if self._end is None else self._next(self._end, checker)
        if plan is None:
            self.cancel()
        return plan

    def _next(self, end: Pose, checker: MotionChecker) -> Plan | None:
        pose = checker.local_map.pose
        turn = wrap_angle(end.yaw - pose.yaw)
        self._is_aligned |= abs(turn) < Manoeuvre.ALIGNED
        if not self._is_aligned:
            plan = checker.turn(turn, Status.DETOURING)
            is_worth_it = abs(wrap_angle(plan.heading - pose.yaw)) > Manoeuvre.ALIGNED / 2
            return plan if plan.mode == Mode.TURN and is_worth_it else None
        left = -end.to_body(pose.position)[0]
        if left < Manoeuvre.REACHED:
            return None
        line = pose.position + np.outer((0, left), unit_vector(end.yaw))
        swept = checker.sweep(resample(line, Detour.CELL))
        is_safe = swept.safe_length >= Manoeuvre.REACHED
        return checker.drive(swept, Status.DETOURING) if is_safe else None
