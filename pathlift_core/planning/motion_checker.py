"""The moves that the guard chooses among. Each comes out checked against the surroundings."""

from collections.abc import Callable
from itertools import product

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Moving
from pathlift_core.planning.detour_planner import DetourPlanner
from pathlift_core.planning.sweep import SweptPath, spare_gaps, sweep
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, Status


class MotionChecker:
    def __init__(self, robot: Robot, settings: GuardSettings, local_map: LocalMap) -> None:
        self._robot = robot
        self._settings = settings
        self._margin = settings.margin
        self.local_map = local_map

    def sweep(self, polyline: Array, is_reverse: bool = False) -> SweptPath:
        return sweep(polyline, self.local_map, self._robot.outline, self._margin, is_reverse)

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
        polyline, spare = swept.safe_part()
        leeway = spare + self._margin / 3
        return Plan(Mode.DRIVE, status, polyline, leeway, max_speed=self._top_speed(swept))

    def _top_speed(self, swept: SweptPath) -> float:
        """From which the robot can slow in time for each tight place and bend."""
        robot = self._robot
        slowest = self._settings.slow_pace * min(robot.max_speed, Moving.BRISK)
        roomy = Moving.ROOMY * max(robot.max_speed / Moving.BRISK, 1)
        speeds = np.interp(swept.spare, (0, roomy), (slowest, robot.max_speed))
        speeds[self.local_map.assumed.is_marked(swept.poses)] = slowest
        if robot.max_speed > Moving.BRISK:
            cornering = 0.7 * robot.max_turn_rate * Moving.BEND / np.maximum(swept.bends, 1e-6)
            speeds = np.minimum(speeds, np.maximum(cornering, Moving.BRISK))
        spare_way = np.maximum(swept.along - Moving.FORESIGHT, 0)
        return float(np.hypot(speeds, robot.stopping_speed(spare_way)).min())

    def turn(self, bearing: float, status: Status) -> Plan:
        """On the spot, as far as the footprint allows."""
        pose = self.local_map.pose
        reach = self._robot.outline.swing + self._margin
        for mover in self.local_map.movers if self._robot.outline.swing else ():
            if np.linalg.norm(mover.position - pose.position) < reach + mover.radius:
                return Plan.stop(Status.YIELDING)  # Its corners would swing into them.
        turns = np.linspace(0, bearing, 64)
        poses = np.array(pose) + turns[:, None] * (0, 0, 1)
        spare = np.minimum(
            *spare_gaps(poses, 0 * turns, self.local_map, self._robot.outline, self._margin)
        )
        free_turn = turns[np.logical_and.accumulate(spare >= 0)][-1]
        if abs(free_turn) < min(abs(bearing), Moving.FACING):
            return Plan.stop(Status.BLOCKED)
        return Plan(Mode.TURN, status, heading=wrap_angle(pose.yaw + free_turn))

    def can_turn(self, bearing: float) -> bool:
        plan = self.turn(bearing, Status.TURNING)
        miss = wrap_angle(plan.heading - self.local_map.pose.yaw - bearing)
        return plan.mode == Mode.TURN and abs(miss) < Moving.FACING

    def face(self, place: Array, tolerance: float = Moving.FACING) -> Plan | None:
        """None if the robot faces that place already, or has no room to turn further."""
        bearing = bearing_of(self.local_map.pose.to_body(place))
        plan = self.turn(bearing, Status.LOOKING)
        return plan if abs(bearing) > tolerance and plan.mode == Mode.TURN else None
