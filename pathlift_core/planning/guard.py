"""Lets a clear path pass; or else finds one; or else looks; or else stops. All in odom."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import points_at
from pathlift_core.geometry.poses import bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Detour, Moving
from pathlift_core.planning.manoeuvre import ManoeuvrePlanner
from pathlift_core.planning.motion_checker import MotionChecker
from pathlift_core.planning.reversing import Reverser
from pathlift_core.planning.sweep import SweptPath
from pathlift_core.planning.view_planner import ViewPlanner
from pathlift_core.planning.yielding import Yielder
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Plan, Status

_PAST = np.linspace(0, 1, 11)  # m


class GuardState(Enum):
    FOLLOWING = auto()  # the lifted path, an open way in the prior's direction, or a turn to it
    DETOURING = auto()  # toward a target of its own, past what stands in the lifted path's way
    BLOCKED = auto()  # No detour gains anything.


class Guard:
    """While the view planner inspects a spot, it has the robot, and the guard's state holds."""

    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        self._robot = robot
        self._settings = settings
        self._view_planner = ViewPlanner()
        self._manoeuvres = ManoeuvrePlanner(robot.outline, settings.margin)
        self._yielder = Yielder(robot, settings)
        self._reverser = Reverser(robot, settings)
        self.state = GuardState.FOLLOWING
        self.has_searched = False  # for a detour, in the last plan
        self._last: Array | None = None  # the way last chosen, with its unseen part
        self._target = np.zeros(2)  # of the detour, while DETOURING

    def plan(
        self,
        lift: Callable[[], list[Array]] | None,
        direction: Array,
        nearness: float,
        local_map: LocalMap,
    ) -> Plan:
        """`lift` gives the lifted polylines, if any. It is not called while the robot looks round.

        It is None for a prior that points out of view. `direction` is the prior's, in the body
        frame. `nearness` rises from 0 to 1 toward the goal.
        """
        self.has_searched = False
        checker = MotionChecker(self._robot, self._settings, local_map)
        bearing = bearing_of(direction)
        wants_back = abs(bearing) > Moving.BEHIND and not checker.can_turn(bearing)
        reversal = self._reverser.go_on(wants_back, checker)
        if reversal:
            self.state = GuardState.FOLLOWING
            self._manoeuvres.cancel()
            return reversal
        plan = self._view_planner.go_on(checker) or self._manoeuvres.go_on(checker)
        if plan is None and lift is not None:
            plan = self._choose(lift(), direction, nearness, checker)
        plan = plan or self._turn(bearing, checker)
        return self._yielder.check(plan, local_map.pose.yaw + bearing, checker)

    def _choose(
        self, paths: list[Array], direction: Array, nearness: float, checker: MotionChecker
    ) -> Plan:
        local_map = checker.local_map
        lifted = self._best_lifted([checker.sweep(path) for path in paths])
        if lifted is None:
            target = self._aim(direction, nearness, local_map)
            plan = self._take(self._detour(target, checker), target, checker)
            if not paths and plan.reason is Status.DETOURING and _is_open(target, checker):
                self.state = GuardState.FOLLOWING
                return replace(plan, reason=Status.DRIVING)
            return plan
        if self.state is GuardState.DETOURING:
            target = self._aim(direction, nearness, local_map)
            detour = self._unfinished_detour(lifted, target, checker)
            if detour is not None:
                return self._take(detour, target, checker)
        self.state = GuardState.FOLLOWING
        self._last = lifted.polyline
        return checker.drive(lifted, Status.DRIVING)

    def _turn(self, bearing: float, checker: MotionChecker) -> Plan:
        """Toward a prior that points out of view, unless a detour is what faces away from it."""
        local_map = checker.local_map
        target = self._target
        has_gone_round = abs(bearing_of(local_map.pose.to_body(target))) <= Detour.GONE_ROUND
        if self.state is GuardState.DETOURING and not has_gone_round:
            return self._take(self._detour(target, checker), target, checker)
        self.state = GuardState.FOLLOWING
        return checker.turn(bearing, Status.TURNING)

    def face(self, bearing: float, local_map: LocalMap) -> Plan:
        """Turn on the spot because the prior asks for just that. It ends any detour."""
        self.state = GuardState.FOLLOWING
        self._last = None
        self._manoeuvres.cancel()
        return MotionChecker(self._robot, self._settings, local_map).turn(bearing, Status.TURNING)

    def _aim(self, direction: Array, nearness: float, local_map: LocalMap) -> Array:
        """A target inside an obstacle moves past it, or the robot would drive up to its front."""
        reach = max(self._settings.reach * (1 - nearness), Moving.USEFUL_LENGTH)
        places = local_map.pose.to_world(np.outer(reach + _PAST * (1 - nearness), direction))
        is_free = local_map.obstacles.at(places) > self._robot.outline.inner_radius
        return places[is_free.argmax()]

    def _best_lifted(self, sweeps: list[SweptPath]) -> SweptPath | None:
        """Of the clear ones, the first; once under way, the one most like the last."""
        clear = [
            swept
            for swept in sweeps
            if swept.clear_length == swept.length and swept.safe_length >= Moving.USEFUL_LENGTH
        ]
        clear = [swept for swept in clear if not self._needs_manoeuvre(swept)]
        last = self._last
        if len(clear) > 1 and last is not None:
            return min(clear, key=lambda swept: _offset(swept, last))
        return next(iter(clear), None)

    def _needs_manoeuvre(self, swept: SweptPath) -> bool:
        return bool(self._robot.outline.swing) and swept.has_tight_turn

    def _unfinished_detour(
        self, lifted: SweptPath, target: Array, checker: MotionChecker
    ) -> SweptPath | None:
        """Leaving a detour for a path that leads back to where it began would never end."""
        if np.linalg.norm(lifted.polyline[-1] - target) <= Detour.ON_TARGET:
            return None
        detour = self._detour(target, checker)
        is_useful = detour.length > Moving.USEFUL_LENGTH
        return detour if is_useful and _offset(lifted, detour.polyline) > Detour.AGREEMENT else None

    def _detour(self, target: Array, checker: MotionChecker) -> SweptPath:
        self.has_searched = True
        shunned = self._view_planner.invisible(checker.local_map)
        return checker.search(lambda planner: planner.toward(target, self._last, shunned))

    def _take(self, detour: SweptPath, target: Array, checker: MotionChecker) -> Plan:
        """Drive it, or first look at its unseen part, or give up on it."""
        self.state = GuardState.DETOURING
        self._last = detour.polyline
        self._target = target
        if self._needs_manoeuvre(detour) and (plan := self._manoeuvres.begin(target, checker)):
            return plan
        before, after = np.linalg.norm(detour.polyline[[0, -1]] - target, axis=1)
        if before - after > Detour.LEAST_GAIN:
            can_drive = detour.safe_length >= Moving.SHORTEST
            spot = detour.first_unseen(checker.local_map)
            look = None if spot is None else self._view_planner.reveal(spot, can_drive, checker)
            if look:
                return look
            if can_drive:
                return checker.drive(detour, Status.DETOURING)
        self.state = GuardState.BLOCKED
        return self._view_planner.when_blocked(target, checker)


def _is_open(target: Array, checker: MotionChecker) -> bool:
    """Whether the straight way there would pass as a lifted path. A black box is only unseen."""
    straight = checker.sweep(np.array([checker.local_map.pose.position, target]))
    is_seen = straight.safe_length >= min(straight.length, Moving.USEFUL_LENGTH)
    return is_seen and straight.clear_length == straight.length


def _offset(swept: SweptPath, other: Array) -> float:
    """How far apart two ways have got after the same useful length, m."""
    ends = [points_at(polyline, Moving.USEFUL_LENGTH) for polyline in (swept.polyline, other)]
    return float(np.linalg.norm(ends[0] - ends[1]))
