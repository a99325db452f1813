"""Chooses what the robot does in each frame, and puts that to the safety check."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.geometry.poses import rotate
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.planning.approach import along
from pathlift_core.planning.behaviour import Fallback
from pathlift_core.planning.errands import Escape, GiveRoom, getting_there
from pathlift_core.planning.intent import Intent
from pathlift_core.planning.look import Turn
from pathlift_core.planning.progress import PATIENCE, ProgressClock
from pathlift_core.planning.scene import Hindsight, Scene
from pathlift_core.planning.yielding import Yielder
from pathlift_core.planning.zones import GetOut, WaitAtDoor
from pathlift_core.safety.check import check
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import Sweeper
from pathlift_core.types import Mode, Plan, Status

NO_PROGRESS = Status.BLOCKED.worded(f"{Status.BLOCKED}: it tries, but makes no progress")


class Arbiter:
    def __init__(
        self, robot: Robot, settings: GuardSettings, tracker: TrackerSettings, turn_angle: float
    ) -> None:
        self._robot = robot
        self._settings = settings
        self._turn_angle = turn_angle
        self._behaviours = Fallback(
            GetOut(), Turn(), GiveRoom(), WaitAtDoor(), Escape(), getting_there()
        )
        self._yielder = Yielder(robot, tracker)
        self._clock = ProgressClock()
        self.cancel()

    def cancel(self) -> None:
        """End all that is under way."""
        self._behaviours.cancel()
        self._yielder.cancel()
        self._hindsight = Hindsight()
        self._clock.restart()
        self._wanted = np.zeros(2)  # the last intent's direction, in odom
        self._task = (False, False)  # whether it was to turn, and whether to leave a zone

    @property
    def has_searched(self) -> bool:
        """For a way of its own, in the last frame."""
        return self._hindsight.has_searched

    def plan(self, local_map: LocalMap, intent: Intent) -> Plan:
        wanted = rotate(intent.direction, local_map.pose.yaw)
        task = (intent.heading is not None, bool(intent.trespassed))
        has_swung = self._wanted.any() and wanted @ self._wanted < math.cos(self._turn_angle)
        if has_swung or task != self._task:
            self.cancel()
        self._wanted = wanted
        self._task = task
        self._hindsight.has_searched = False
        if local_map.movers:
            self._hindsight.met = local_map.movers
            self._hindsight.met_at = local_map.stamp
        clock = self._clock
        clock.advance(local_map)

        sweeper = Sweeper(local_map, self._robot.outline, self._settings.margin)
        scene = Scene(sweeper, intent, self._settings, self._turn_angle, clock, self._hindsight)
        speed = min(clock.speed, self._robot.max_speed)
        if intent.approach:  # No behaviour may leave it, nor may a sidestep.
            self.cancel()
            plan = along(intent.approach, scene)
        else:
            plan = self._behaviours.step(scene) or Plan.stop(Status.BLOCKED)
            plan = self._yielder.revised(plan, scene, speed)
        plan = check(plan, local_map, self._robot, self._settings, speed)
        clock.is_moving = plan.mode != Mode.STOP
        is_in_vain = clock.is_moving and clock.stuck > PATIENCE
        return replace(plan, reason=NO_PROGRESS) if is_in_vain else plan
