"""Plays a plan ahead in time against what moves, and slows, waits or steps aside. All in odom.

Costs are in units of coming to a stop.
"""

from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, to_complex, to_points
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.geometry.paths import from_origin, part_of, points_at
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import Mover
from pathlift_core.planning.scene import Scene
from pathlift_core.safety.check import BRISK, top_speed
from pathlift_core.types import Mode, Plan, Status

_TIMES = np.linspace(0, 5, 51)  # s
_SHARES = np.linspace(0.75, 0, 4)  # of the planned speed
_SIDESTEPS = np.outer((0.35, 0.75, 1.3, 1.9), (-1, 1)).ravel()  # rad from the wanted way
_COMFORT = 0.35  # m of gap
_SPREAD = 0.05  # m/s by which a prediction grows less sure
_RIGHT_OF_WAY = 0.8  # s of someone's way ahead that the robot leaves free
_CLOSE_COST = 6.0  # at no gap
_FAULT_COST = 100.0  # for each second of moving into someone


class Yielder:
    def __init__(self, robot: Robot, tracker: TrackerSettings) -> None:
        self._robot = robot
        self._tracker = tracker
        self.cancel()

    def cancel(self) -> None:
        self._sidestep: float | None = None  # the yaw of the one under way

    def revised(self, plan: Plan, scene: Scene, speed: float) -> Plan:
        """The cheapest of that plan, slower ones and sidesteps. The robot goes at `speed` now."""
        under_way = self._sidestep
        self.cancel()
        if not scene.local_map.movers:
            return plan
        plan, length = self._as_checked(plan, scene)
        least = self._risk(plan, length, scene, speed)
        best = plan
        for share in _SHARES if plan.mode == Mode.DRIVE else ():
            slower = replace(plan, reason=Status.YIELDING, max_speed=share * plan.max_speed)
            slower = slower if share else Plan.stop(Status.YIELDING)
            if (
                1 - share < least
                and (cost := 1 - share + self._risk(slower, length, scene, speed)) < least
            ):
                least, best = cost, slower
        for cost, yaw in self._sidesteps(scene, under_way):
            if cost < least:
                aside, length = self._as_checked(self._toward(yaw, scene), scene)
                if length and (cost := cost + self._risk(aside, length, scene, speed)) < least:
                    least, best, self._sidestep = cost, self._first_part(aside), yaw
        return best

    def _first_part(self, plan: Plan) -> Plan:
        """The tracker would steer a slow robot at a point far past the arc, and turn too gently."""
        speed = plan.max_speed
        length = max(speed / self._robot.max_turn_rate, 2 * self._robot.stopping_distance(speed))
        return replace(plan, path=part_of(plan.path, 0, length))

    def _sidesteps(self, scene: Scene, under_way: float | None) -> list[tuple[float, float]]:
        """Each one's cost and yaw. A robot that changes its mind gets nowhere in time."""
        heading = scene.pose.yaw + scene.bearing(scene.line[-1])
        side = 0.0 if under_way is None else wrap_angle(under_way - heading)
        is_wrong_side = (_SIDESTEPS > 0) == (scene.settings.keep_side == "right")
        costs = 0.8 * (1 + np.abs(_SIDESTEPS)) + 1.5 * is_wrong_side + 4 * (_SIDESTEPS * side < 0)
        kept = [] if under_way is None else [(0.4, under_way)]
        return [*kept, *zip(costs.tolist(), (heading + _SIDESTEPS).tolist(), strict=True)]

    def _toward(self, yaw: float, scene: Scene) -> Plan:
        """On the tightest arc that needs no slowing, and then straight on."""
        pose = scene.pose
        speed = min(scene.intent.max_speed, BRISK)
        turn = wrap_angle(yaw - pose.yaw)
        yaws = pose.yaw + np.sign(turn) * np.minimum(
            _TIMES[1:] * self._robot.max_turn_rate, abs(turn)
        )
        way = from_origin(to_points(np.exp(1j * yaws).cumsum() * speed * _TIMES[1]))
        return scene.drive(pose.position + way, Status.YIELDING)

    def _as_checked(self, plan: Plan, scene: Scene) -> tuple[Plan, float]:
        """At the speed that the check will allow, and with the length that it will leave."""
        if plan.mode != Mode.DRIVE:
            return plan, 0.0
        sweep = scene.sweeper.along(plan.path, plan.is_reverse)
        allowed = top_speed(sweep, scene.local_map, self._robot, scene.settings)
        return replace(plan, max_speed=min(plan.max_speed, allowed)), sweep.safe_length

    def _places(self, plan: Plan, length: float, scene: Scene, speed: float) -> Array:
        """Where the tracker would have the robot at each time, as complex numbers."""
        robot = self._robot
        path = plan.path
        wanted = np.zeros(len(_TIMES))
        if plan.mode == Mode.DRIVE:
            turn = abs(scene.bearing(points_at(path, self._tracker.lookahead)))
            pivoting = max(turn - self._tracker.pivot_angle, 0) / robot.max_turn_rate
            wanted[pivoting * (not plan.is_reverse) <= _TIMES] = plan.max_speed
        else:
            length = robot.stopping_distance(speed)
            path = scene.pose.to_world(np.array([(0, 0), (length, 0)]))
        elapsed = np.maximum(_TIMES - robot.latency, 0)
        speeds = np.clip(
            wanted, speed - robot.braking * elapsed, speed + robot.acceleration * elapsed
        )
        along = _TIMES[1] * (speeds.cumsum() - speeds[0])
        return to_complex(points_at(path, np.minimum(along, length)))

    def _risk(self, plan: Plan, length: float, scene: Scene, speed: float) -> float:
        places = self._places(plan, length, scene, speed)
        velocities = np.gradient(places, _TIMES[1])
        local_map = scene.local_map
        return sum(
            self._risk_of(mover, places, velocities, local_map.blind_range)
            for mover in local_map.movers
        )

    def _risk_of(self, mover: Mover, places: Array, velocities: Array, blind_range: float) -> float:
        reach = self._robot.outline.outer_radius + mover.radius
        position = complex(*mover.position)
        velocity = complex(*mover.velocity)
        offsets = position + velocity * _TIMES - places
        gaps = np.abs(offsets) - reach - _SPREAD * _TIMES

        # The way just ahead of someone is theirs, so the robot passes behind them.
        soon = (-(offsets / velocity).real).clip(0, _RIGHT_OF_WAY)
        way_gaps = np.abs(offsets + soon * velocity) - reach
        closeness = np.maximum(1 - gaps / _COMFORT, 0.6 * (1 - way_gaps / _COMFORT))
        risk = _CLOSE_COST * float((closeness.clip(0) ** 2 / (1 + _TIMES / 2)).max())

        # Behind someone, it stays far enough back to see the floor that they leave.
        is_toward = (velocities * offsets.conj()).real > 0.03 * np.abs(offsets)
        ahead = offsets / velocity * abs(velocity)
        distance = blind_range + 3 * mover.radius
        is_behind = is_toward & (ahead.real > 0) & (np.abs(ahead.imag) < reach) & (_TIMES < 2)
        risk += _CLOSE_COST * float((distance - ahead.real[is_behind]).max(initial=0))

        # They may also halt where they are.
        is_hit = (gaps < _COMFORT / 4) | ((np.abs(position - places) < reach) & (_TIMES < 1))
        return risk + _FAULT_COST * float((is_hit & is_toward) @ np.exp(-2 * _TIMES)) * _TIMES[1]
