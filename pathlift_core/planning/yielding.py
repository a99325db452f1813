"""Checks a plan in time against what moves, and slows, waits or steps aside. All in odom."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.geometry.paths import arc_lengths, from_origin, points_at
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap, Mover
from pathlift_core.planning.constants import Moving, Yielding
from pathlift_core.planning.motion_checker import MotionChecker
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, Status

_TICK = 0.1  # s
_TIMES = np.arange(0, Yielding.HORIZON, _TICK)
_STRIDE = 0.05  # m
_ALONG = np.arange(_STRIDE / 2, Yielding.SIDESTEP_LENGTH, _STRIDE)
_PIVOT = 0.8  # rad, beyond which the tracker turns on the spot first


class Yielder:
    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        self._robot = robot
        self._wrong_side = 1 if settings.keep_side == "right" else -1
        self._sidestep: float | None = None  # the yaw of the one under way
        self._last: LocalMap | None = None
        self._speed = 0.0  # m/s

    def check(self, plan: Plan, heading: float, checker: MotionChecker) -> Plan:
        """`heading` is the yaw in which the robot wants to go."""
        local_map = checker.local_map
        self._measure_speed(local_map)
        under_way = self._sidestep
        self._sidestep = None
        if not local_map.movers:
            return plan
        least = self._risk(plan, local_map)
        if not least:
            return plan

        best = plan
        for cost, slower in self._slower(plan):
            if cost < least and (total := cost + self._risk(slower, local_map)) < least:
                least = total
                best = slower
        for cost, yaw in self._sidesteps(heading, under_way):
            if cost < least:
                aside = self._toward(yaw, checker)
                if (total := cost + self._risk(aside, local_map)) < least:
                    least = total
                    best = aside
                    self._sidestep = yaw
        return best

    def _sidesteps(self, heading: float, under_way: float | None) -> list[tuple[float, float]]:
        """Each one's cost and yaw. A robot that changes its mind gets nowhere in time."""
        side = 0.0 if under_way is None else wrap_angle(under_way - heading)
        found = [] if under_way is None else [(Yielding.SIDESTEP_COST[0] / 2, under_way)]
        for angle in Yielding.SIDESTEPS:
            cost = float(np.dot(Yielding.SIDESTEP_COST, (1, abs(angle))))
            cost += Yielding.WRONG_SIDE_COST * (angle * self._wrong_side > 0)
            cost += Yielding.CHANGE_COST * (angle * side < 0)
            found.append((cost, heading + angle))
        return found

    def _measure_speed(self, local_map: LocalMap) -> None:
        last = self._last
        self._last = local_map
        if last is not None and local_map.stamp > last.stamp:
            distance = math.dist(local_map.pose.position, last.pose.position)
            self._speed = min(distance / (local_map.stamp - last.stamp), self._robot.max_speed)

    def _slower(self, plan: Plan) -> list[tuple[float, Plan]]:
        if plan.mode != Mode.DRIVE:
            return []
        slowed = replace(plan, reason=Status.YIELDING)
        speeds = ((1 - share, share * plan.max_speed) for share in Yielding.SHARES)
        return [
            (cost, replace(slowed, max_speed=speed) if speed else Plan.stop(Status.YIELDING))
            for cost, speed in speeds
        ]

    def _toward(self, yaw: float, checker: MotionChecker) -> Plan:
        """On the tightest arc that needs no slowing, and then straight on."""
        pose = checker.local_map.pose
        radius = min(self._robot.max_speed, Moving.BRISK) / self._robot.max_turn_rate
        turn = wrap_angle(yaw - pose.yaw)
        yaws = pose.yaw + np.sign(turn) * np.minimum(_ALONG / radius, abs(turn))
        way = from_origin(to_points(np.exp(1j * yaws).cumsum() * _STRIDE))
        swept = checker.sweep(pose.position + way)
        if swept.safe_length < Moving.SHORTEST:
            return Plan.stop(Status.YIELDING)
        return checker.drive(swept, Status.YIELDING)

    def _places(self, plan: Plan, local_map: LocalMap) -> Array:
        """Where the robot would be at each time, as complex numbers."""
        robot = self._robot
        pose = local_map.pose
        path = plan.path
        wanted = np.zeros(len(_TIMES))
        if plan.mode == Mode.DRIVE:
            turn = abs(wrap_angle(bearing_of(points_at(path, 0.45) - path[0]) - pose.yaw))
            pivoting = max(turn - _PIVOT, 0) / robot.max_turn_rate
            wanted[pivoting <= _TIMES] = plan.max_speed
        else:
            path = pose.to_world(np.array([(0, 0), (robot.stopping_distance(self._speed), 0)]))
        elapsed = np.maximum(_TIMES - robot.latency, 0)
        lowest = self._speed - robot.braking * elapsed
        speeds = np.clip(wanted, lowest, self._speed + robot.acceleration * elapsed)
        along = _TICK * (speeds.cumsum() - speeds[0])
        return to_complex(points_at(path, np.minimum(along, arc_lengths(path)[-1])))

    def _risk(self, plan: Plan, local_map: LocalMap) -> float:
        places = self._places(plan, local_map)
        steps = np.gradient(places) / _TICK
        risks = (self._risk_of(mover, places, steps, local_map) for mover in local_map.movers)
        return sum(risks)

    def _risk_of(self, mover: Mover, places: Array, steps: Array, local_map: LocalMap) -> float:
        """`steps` are the robot's velocities."""
        reach = self._robot.outline.outer_radius + mover.radius
        position = complex(*mover.position)
        velocity = complex(*mover.velocity)
        offsets = position + velocity * _TIMES - places
        gaps = np.abs(offsets) - reach - Yielding.SPREAD * _TIMES

        # The way just ahead of someone is theirs, so the robot passes behind them.
        soon = (-(offsets / velocity).real).clip(0, Yielding.RIGHT_OF_WAY)
        way_gaps = np.abs(offsets + soon * velocity) - reach
        closeness = np.maximum(1 - gaps / Yielding.COMFORT, 0.6 * (1 - way_gaps / Yielding.COMFORT))
        risk = Yielding.CLOSE_COST * float((closeness.clip(0) ** 2 / (1 + _TIMES / 2)).max())

        # Behind someone, it stays far enough back to see the floor that they leave.
        is_toward = (steps * offsets.conj()).real > 0.03 * np.abs(offsets)
        ahead = offsets / velocity * abs(velocity)
        distance = local_map.blind_range + Yielding.FOLLOWING + mover.radius
        is_behind = is_toward & (ahead.real > 0) & (np.abs(ahead.imag) < reach) & (_TIMES < 2)
        risk += Yielding.CLOSE_COST * float((distance - ahead.real[is_behind]).max(initial=0))

        # They may also halt where they are.
        is_hit = (gaps < Yielding.GRAZE) | (
            (np.abs(position - places) < reach) & (_TIMES < Yielding.HALT)
        )
        return (
            risk + Yielding.FAULT_COST * float((is_hit & is_toward) @ np.exp(-2 * _TIMES)) * _TICK
        )
