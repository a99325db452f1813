"""Chooses what the robot does."""

from dataclasses import replace

from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.geometry.paths import canonicalise
from pathlift_core.geometry.poses import bearing_of, wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.constants import Moving
from pathlift_core.planning.escape import Escape
from pathlift_core.planning.guard import Guard, GuardState
from pathlift_core.planning.intent import Intent
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Mode, Plan, Status


class Arbiter:
    def __init__(
        self, robot: Robot, settings: GuardSettings, tracker: TrackerSettings, turn_angle: float
    ) -> None:
        self._robot = robot
        self._settings = settings
        self._turn_angle = turn_angle
        self._guard = Guard(robot, settings)
        self._escape = Escape(robot)
        self.has_searched = False

    def pause(self) -> None:
        self._escape.cancel()

    def cancel(self) -> None:
        self._guard = Guard(self._robot, self._settings)
        self._escape.cancel()

    def plan(self, local_map: LocalMap, intent: Intent) -> Plan:
        if local_map.is_crowded:
            return Plan.stop(Status.TOO_CLOSE)
        pose = local_map.pose
        if intent.heading is not None:
            return self._guard.face(wrap_angle(intent.heading - pose.yaw), local_map)
        priors, nearness = intent.priors, intent.nearness
        way_out = None
        if self._settings.escape and intent.line is None:
            is_blocked = self._guard.state is GuardState.BLOCKED
            way_out = self._escape.direction(priors[0, -1], is_blocked, local_map)
        if way_out is not None:
            priors = canonicalise(way_out[None])[None]
            nearness = 0.0
        is_aside = abs(bearing_of(priors[0, -1])) > self._turn_angle
        lift = None if is_aside else lambda: intent.lift(priors)
        plan = self._guard.plan(lift, priors[0, -1], nearness, local_map)
        self.has_searched = self._guard.has_searched
        if local_map.is_blinded and plan.mode == Mode.DRIVE and not plan.is_reverse:
            bearing = bearing_of(pose.to_body(plan.path[-1]))
            if abs(bearing) <= Moving.FACING:
                return Plan.stop(Status.NO_DEPTH)
            return self._guard.face(bearing, local_map)
        is_escaping = way_out is not None and plan.reason in (Status.DRIVING, Status.DETOURING)
        plan = replace(plan, max_speed=min(plan.max_speed, intent.max_speed))
        return replace(plan, reason=Status.ESCAPING) if is_escaping else plan
