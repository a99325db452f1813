"""The whole robot in one call: mission, planner, supervisor and tracker.

The nodes host these parts in three processes. Everything else steps a Stack.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.control.plausibility import JumpCheck
from pathlift_core.control.supervisor import (
    PLAN_TIMEOUT,
    PlanReport,
    Supervisor,
    SupervisorSettings,
)
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.pilot import Pilot, Step
from pathlift_core.types import Observation, PriorOutput, Status

# A mission: from an observation to the way to go, and the pose in odom that it is seen from.
Guide = Callable[[Observation], tuple[PriorOutput, Pose]]


def no_goal(seen: Observation) -> tuple[PriorOutput, Pose]:
    return PriorOutput(reason=Status.NO_GOAL), seen.odometry or Pose()


class Stack:
    """Give it a mission with `follow`, and then every observation."""

    def __init__(
        self,
        pilot: Pilot,
        supervision: SupervisorSettings | None = None,
        recorded: Robot | None = None,
    ) -> None:
        """With `supervision`, a fault holds the robot until the next goal, as in the nodes.

        Without it, nothing holds it for longer than the fault lasts. `recorded` is for
        a replay: a robot as quick as the one that drove, which obeys none of these commands.
        """
        self.pilot = pilot
        self.prior_output = PriorOutput()  # the mission's last
        self._guide: Guide = no_goal
        self._is_new_goal = False
        self._now = 0.0
        self._last: tuple[float, Pose] | None = None  # an observation's stamp and pose
        self._sound_at = -math.inf  # the stamp of the last frame that could be used
        settings = supervision or SupervisorSettings(auto_resume=True)
        self.supervisor = Supervisor(
            pilot.tracker,
            settings,
            plans=InputMonitor("plan", "the plan", PLAN_TIMEOUT, lambda: self._now),
            odometry=InputMonitor("odom", "odometry", settings.odom_timeout, lambda: self._now),
            stops_at_stall=supervision is not None,
        )
        if recorded:
            pilot.tracker.is_obeyed = False
            self.supervisor.pose_jumps = JumpCheck(recorded)

    def follow(self, guide: Guide) -> None:
        """A new goal. Whatever was under way ends, and whatever held the robot lets it go."""
        self._guide = guide
        self._is_new_goal = True
        self.pilot.planner.cancel()

    def step(
        self,
        seen: Observation,
        *,
        velocity: tuple[float, float] | None = None,
        obstacles: Array | None = None,
    ) -> Step:
        """Compute the command for one observation. Without a pose or ranges, it is a stop.

        `velocity` and (N, 2) `obstacles` are as in `Pilot.step`.
        """
        self.prior_output, prior_pose = self._guide(seen)
        pose = seen.odometry
        if pose is None or not (seen.depth or seen.scan):
            reason = Status.NO_POSE if seen.depth or seen.scan else Status.NO_DEPTH
            return Step(np.empty((0, 2)), 0.0, 0.0, reason)
        planner, supervisor = self.pilot.planner, self.supervisor
        now = self._now = (seen.depth and seen.depth.stamp) or seen.stamp

        supervisor.on_time(now)
        if supervisor.on_pose(now, pose):
            planner.reset()  # It remembers obstacles in odom, which has jumped.
            self._last = None
        if self._is_new_goal:
            supervisor.consent(now)
            self._is_new_goal = False

        readings = [
            self._steadied(one, pose)
            if isinstance(one, PlanarScan)
            else replace(one, stamp=one.stamp or now)
            for one in (seen.depth, seen.scan, *seen.others)
            if one
        ]
        self._last = (now, pose)

        planner.speed_limit = self.pilot.tracker.robot.max_speed
        plan = planner.plan(self.prior_output, readings, pose, prior_pose, obstacles)
        self._sound_at = self._sound_at if planner.debug.fault else now
        fault_since = self._sound_at if planner.debug.fault else None
        supervisor.on_plan(PlanReport(plan, now, fault_since), now)
        return Step.of(supervisor.command(now, velocity=velocity), plan, pose)

    def _steadied(self, scan: PlanarScan, pose: Pose) -> PlanarScan:
        """As of now, by the robot's last motion. A scan with no stamp is of this moment."""
        then, before = self._last or (self._now, pose)
        period = self._now - then
        velocity = Pose(*np.divide(pose.relative_to(before), period)) if period > 0 else Pose()
        return replace(scan, stamp=scan.stamp or self._now).steadied(velocity, self._now)
