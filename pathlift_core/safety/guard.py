"""Lets a clear path pass; or else finds one; or else looks; or else stops. All in odom."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.control.plan import Plan, Status
from pathlift_core.geometry.paths import points_at
from pathlift_core.geometry.poses import bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.local_map import LocalMap
from pathlift_core.safety.motion_checker import SHORTEST_MOVE, USEFUL_LENGTH, MotionChecker
from pathlift_core.safety.sweep import SweptPath
from pathlift_core.safety.view_planner import ViewPlanner

_LEAST_GAIN = 0.3  # m by which a detour must get nearer to where the prior points
_AGREEMENT = 0.25  # m within which a lifted path counts as following a detour
_ON_TARGET = 0.5  # m
_PAST = np.linspace(0, 1, 11)  # m
_ROUNDABOUT = 0.6  # rad; a detour that faces its target more nearly has gone round


class GuardSettings(Settings):
    enabled: bool = Field(default=True, description="Check each path; false is the paper's method")
    margin: float = Field(
        default=0.05, ge=0.03, le=0.25, description="Least gap between body and obstacle, m"
    )
    reach: float = Field(
        default=1.8, ge=0.8, le=2.2, description="How far along the prior a detour aims, m"
    )


class Guard:
    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        self._robot = robot
        self._settings = settings
        self._view_planner = ViewPlanner()
        self._last: Array | None = None  # the way last chosen, with its unseen part
        self._target: Array | None = None  # of the detour under way

    def choose(
        self,
        lift: Callable[[], list[Array]],
        direction: Array,
        nearness: float,
        local_map: LocalMap,
    ) -> Plan:
        """`lift` gives the lifted polylines, and is not called while the robot looks round.

        `direction` is the prior's, in the body frame. `nearness` rises from 0 to 1 toward the goal.
        """
        checker = MotionChecker(self._robot, self._settings.margin, local_map)
        plan = self._view_planner.go_on(checker)
        if plan:
            return plan
        lifted = self._best_lifted([checker.sweep(path) for path in lift()])
        if lifted is None or self._target is not None:
            target = self._aim(direction, nearness, local_map)
            if lifted is None:
                return self._take(self._detour(target, checker), target, checker)
            # Leaving a detour for a path that leads back to where it began would never end.
            if np.linalg.norm(lifted.polyline[-1] - target) > _ON_TARGET:
                detour = self._detour(target, checker)
                if detour.length > USEFUL_LENGTH and _offset(lifted, detour.polyline) > _AGREEMENT:
                    return self._take(detour, target, checker)
        self._last = lifted.polyline
        self._target = None
        return checker.drive(lifted, Status.DRIVING)

    def turn(self, bearing: float, local_map: LocalMap) -> Plan:
        """Toward a prior that points out of view, unless a detour is what faces away from it."""
        checker = MotionChecker(self._robot, self._settings.margin, local_map)
        target = self._target
        plan = self._view_planner.go_on(checker)
        if plan:
            return plan
        if target is not None and abs(bearing_of(local_map.pose.to_body(target))) > _ROUNDABOUT:
            return self._take(self._detour(target, checker), target, checker)
        self._target = None
        return checker.turn(bearing, Status.TURNING)

    def face(self, bearing: float, local_map: LocalMap) -> Plan:
        """Turn on the spot because the prior asks for just that. It ends any detour."""
        self._last = self._target = None
        return MotionChecker(self._robot, self._settings.margin, local_map).turn(
            bearing, Status.TURNING
        )

    def _aim(self, direction: Array, nearness: float, local_map: LocalMap) -> Array:
        """A target inside an obstacle moves past it, or the robot would drive up to its front."""
        reach = max(self._settings.reach * (1 - nearness), USEFUL_LENGTH)
        places = local_map.pose.to_world(np.outer(reach + _PAST * (1 - nearness), direction))
        return places[(local_map.obstacles.at(places) > self._robot.outline.inner_radius).argmax()]

    def _best_lifted(self, sweeps: list[SweptPath]) -> SweptPath | None:
        """Of the clear ones, the first; once under way, the one most like the last."""
        clear = [s for s in sweeps if s.clear_length == s.length and s.safe_length >= USEFUL_LENGTH]
        if len(clear) > 1 and (last := self._last) is not None:
            return min(clear, key=lambda swept: _offset(swept, last))
        return next(iter(clear), None)

    def _detour(self, target: Array, checker: MotionChecker) -> SweptPath:
        shunned = self._view_planner.invisible(checker.local_map)
        return checker.search(lambda search: search.toward(target, self._last, shunned))

    def _take(self, detour: SweptPath, target: Array, checker: MotionChecker) -> Plan:
        before, after = np.linalg.norm(detour.polyline[[0, -1]] - target, axis=1)
        self._last = detour.polyline
        self._target = target
        if before - after > _LEAST_GAIN:
            can_drive = detour.safe_length >= SHORTEST_MOVE
            spot = detour.first_unseen(checker.local_map)
            if spot is not None and (plan := self._view_planner.reveal(spot, can_drive, checker)):
                return plan
            if can_drive:
                return checker.drive(detour, Status.DETOURING)
        self._target = None
        return self._view_planner.when_blocked(target, checker)


def _offset(swept: SweptPath, other: Array) -> float:
    """How far apart two ways have got after the same useful length, m."""
    ends = [points_at(polyline, USEFUL_LENGTH) for polyline in (swept.polyline, other)]
    return float(np.linalg.norm(ends[0] - ends[1]))
