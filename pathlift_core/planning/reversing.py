"""Backs a robot that has no room to turn along the floor that it has just driven. All in odom."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.grid_graph import smoothed
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.planning.constants import Escaping, Moving
from pathlift_core.planning.motion_checker import MotionChecker
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Plan, Status

_PLANNED = 20  # marks in each plan
_STRAIGHT_BACK = np.outer(np.arange(_PLANNED), (-Escaping.TRAIL_SPACING, 0))


class _Mark(NamedTuple):
    place: Array
    stamp: float  # s
    could_turn: bool


class Reverser:
    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        self._room = robot.outline.outer_radius + 2 * settings.margin
        self._trail: deque[_Mark] = deque(maxlen=round(settings.reverse / Escaping.TRAIL_SPACING))
        self._is_reversing = False

    def go_on(self, wants_back: bool, checker: MotionChecker) -> Plan | None:
        """None unless it reverses. `wants_back` says that the robot's way lies behind it."""
        if not self._trail.maxlen:
            return None
        local_map = checker.local_map
        here = local_map.pose.position
        trail = self._trail
        while trail and trail[0].stamp < local_map.stamp - Escaping.TRAIL_AGE:
            trail.popleft()
        could_turn = bool(local_map.obstacles.at(here[None])[0] > self._room)
        if self._is_reversing:
            while trail and local_map.pose.to_body(trail[-1].place)[0] > -Escaping.TRAIL_SPACING:
                trail.pop()
            could_turn &= (not trail or trail[-1].could_turn) and checker.can_turn(math.pi)
        self._is_reversing = (wants_back or self._is_reversing) and not could_turn
        plan = self._plan(checker) if self._is_reversing else None
        self._is_reversing = plan is not None
        if not plan and not (trail and math.dist(here, trail[-1].place) < Escaping.TRAIL_SPACING):
            trail.append(_Mark(here, local_map.stamp, could_turn))
        return plan

    def _plan(self, checker: MotionChecker) -> Plan | None:
        ways = (checker.sweep(way, is_reverse=True) for way in self._ways(checker.local_map.pose))
        swept = next((way for way in ways if way.clear_length >= Moving.SHORTEST), None)
        if swept is None:
            return None
        swept = replace(swept, spare_seen=swept.spare)  # The trail may outlast the seen floor.
        plan = checker.drive(swept, Status.REVERSING)
        return replace(plan, is_reverse=True, max_speed=min(plan.max_speed, Escaping.REVERSE_SPEED))

    def _ways(self, pose: Pose) -> Iterator[Array]:
        """Along the trail; or straight back for as long as that stays on it."""
        trail = np.reshape([mark.place for mark in self._trail], (-1, 2))[::-1]
        places = trail[:_PLANNED]
        places = places[pose.to_body(places)[:, 0] < -3 * Escaping.TRAIL_SPACING]
        if len(places):
            yield smoothed(np.vstack([pose.position, places]), Escaping.TRAIL_SPACING, 2.5)
        line = pose.to_world(_STRAIGHT_BACK)
        is_on_trail = cdist(line, trail).min(axis=1, initial=np.inf) < Escaping.TRAIL_WIDTH
        line = line[np.logical_and.accumulate(is_on_trail)]
        if len(line) > 1:
            yield line
