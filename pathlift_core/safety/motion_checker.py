"""The moves that the guard chooses among. Each comes out checked against the surroundings."""

from collections.abc import Callable
from itertools import product

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import points_at
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.constants import (
    Moving,
)
from pathlift_core.safety.detour_planner import DetourPlanner
from pathlift_core.safety.local_map import LocalMap
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import SweptPath, spare_gaps, sweep
from pathlift_core.types import Mode, Plan, Status


class MotionChecker:
    def __init__(self, robot: Robot, settings: GuardSettings, local_map: LocalMap) -> None:
        self._robot = robot
        self._settings = settings
        self._margin = settings.margin
        self.local_map = local_map

    def sweep(self, polyline: Array) -> SweptPath:
        return sweep(polyline, self.local_map, self._robot.outline, self._margin)

    def search(self, find: Callable[[DetourPlanner], Array]) -> SweptPath:
        """A polygon first tries the way on which it could turn anywhere."""
        outline = self._robot.outline
        tried: list[SweptPath] = []
        radii = dict.fromkeys([outline.outer_radius, outline.inner_radius])
        for radius, extra in product(radii, (0.0, 0.03)):
            # The grid can lead through a gap that the sweep refuses; a wider disc goes another way.
            if extra and tried[-1].clear_length == tried[-1].length:
                continue
            search = DetourPlanner(self.local_map, radius + extra, self._margin)
            swept = self.sweep(search.relaxed(find(search)))
            tried.append(swept)
            if swept.clear_length >= Moving.USEFUL_LENGTH:
                return swept
        return max(tried, key=lambda swept: swept.clear_length)

    def drive(self, swept: SweptPath, status: Status) -> Plan:
        """Along its safe part. The tracker keeps the stopping distance within that."""
        robot = self._robot
        polyline, spare = swept.safe_part()
        soon = swept.along <= robot.stopping_distance(robot.max_speed) + 0.2
        pace = np.interp(swept.spare[soon].min(), (0, Moving.ROOMY), (self._settings.slow_pace, 1))
        if self.local_map.assumed.is_near(points_at(polyline, swept.along[soon])):
            pace = self._settings.slow_pace
        leeway = spare + self._margin / 3
        return Plan(Mode.DRIVE, status, polyline, leeway, max_speed=robot.max_speed * float(pace))

    def turn(self, bearing: float, status: Status) -> Plan:
        """On the spot, as far as the footprint allows."""
        pose = self.local_map.pose
        turns = np.linspace(0, bearing, 64)
        poses = np.array(pose) + turns[:, None] * (0, 0, 1)
        spare = np.minimum(
            *spare_gaps(poses, 0 * turns, self.local_map, self._robot.outline, self._margin)
        )
        free_turn = turns[np.logical_and.accumulate(spare >= 0)][-1]
        if abs(free_turn) < min(abs(bearing), Moving.FACING):
            return Plan.stop(Status.BLOCKED)
        return Plan(Mode.TURN, status, heading=wrap_angle(pose.yaw + free_turn))

    def face(self, place: Array, tolerance: float = Moving.FACING) -> Plan | None:
        """None if the robot faces that place already, or has no room to turn further."""
        bearing = bearing_of(self.local_map.pose.to_body(place))
        plan = self.turn(bearing, Status.LOOKING)
        return plan if abs(bearing) > tolerance and plan.mode == Mode.TURN else None
