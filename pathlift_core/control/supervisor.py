"""Decides, at each tick, whether the tracker may follow its plan. When in doubt it stops."""

import math
from dataclasses import dataclass

from pydantic import Field

from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.control.interlock import Interlock, InterlockSettings
from pathlift_core.control.plausibility import JumpCheck, StallCheck
from pathlift_core.control.timing import SKEW, TimeJumpCheck, on_another_clock
from pathlift_core.control.tracker import CONTROL_PERIOD, Command, Tracker, reason_to_stop
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Mode, Plan, Status, code_of, joined

PLAN_TIMEOUT = 1.0  # s after which a lifter that said "stop" is taken to be gone
_SWITCH_ADVICE = {
    Status.EMERGENCY_STOP: "publish false on pathlift/emergency_stop",
    Status.PAUSED: "publish false on pathlift/pause",
    Status.NO_DEADMAN: "keep publishing true on pathlift/deadman",
}


class SupervisorSettings(InterlockSettings):
    odom_timeout: float = Field(
        default=0.4, ge=0.05, le=2, description="How long after its stamp a pose holds, s"
    )


@dataclass(frozen=True, eq=False)
class PlanReport:
    """A plan, and what the lifter says of itself. Times are in seconds."""

    plan: Plan
    stamp: float = 0.0  # of the depth frame that it comes from
    fault_since: float | None = (
        None  # if one of the lifter's inputs has failed: its last good stamp
    )
    goal_stamp: float = 0.0  # when the current goal was given
    memory_id: int = 0  # It changes whenever the guard's memory is lost.


@dataclass(frozen=True)
class Steering:
    """Another controller's part in a tick."""

    velocity: tuple[float, float] | None  # m/s and rad/s; None while it is silent
    silence: str  # what to say then


class Supervisor:
    """Tell it of each plan and pose, and ask it for a command at each tick."""

    def __init__(
        self,
        tracker: Tracker,
        settings: SupervisorSettings,
        plans: InputMonitor,
        odometry: InputMonitor,
        is_driving: bool = True,
        stops_at_stall: bool = True,
    ) -> None:
        """With `is_driving` false, the commands reach no wheels."""
        self.interlock = Interlock(settings)
        self._tracker = tracker
        self._plans = plans
        self._odometry = odometry
        self._is_driving = is_driving
        tracker.is_obeyed &= is_driving
        self._stops_at_stall = stops_at_stall and is_driving
        self._time_jumps = TimeJumpCheck()
        self.pose_jumps = JumpCheck(tracker.robot)
        self._stall = StallCheck(tracker.robot, settings.odom_timeout)
        self._report = PlanReport(Plan.stop(Status.NO_PLAN))
        self._plan = self._report.plan  # It is dropped when time or odometry jumps.
        self.pose = Pose()  # the last sound one
        self._told: tuple[float, Pose] | None = None
        self._fault = ""
        self._sound_until = -math.inf  # the last tick with no fault
        self._last = Command(0.0, 0.0, Mode.STOP, "")
        self._last_time = math.inf

    def on_plan(self, report: PlanReport, now: float, objection: str = "") -> None:
        """`objection` is any reason that the caller has found not to use it."""
        self._plans.hear()
        self._report = report
        self._plan = report.plan
        lag = now - report.stamp
        if objection:
            self._plans.reject(objection)
        elif report.plan.mode != Mode.STOP and lag < -SKEW:
            self._plans.reject(on_another_clock("the plan", lag))
        else:
            self._plans.accept(now)
        if self.interlock.note_goal(report.goal_stamp, now):
            self._stall.reset()
        self.interlock.note_memory(report.memory_id)

    def on_pose(self, stamp: float, pose: Pose) -> bool:
        """The latest pose in odom, which may be given more than once. True if it has jumped."""
        is_new = (stamp, pose) != self._told
        self._told = (stamp, pose)
        if not (is_new and self._odometry.admit(stamp)):
            return False
        if not pose.is_finite:
            self._odometry.reject(Status.NO_POSE)
            return False
        self._odometry.accept(stamp)
        self.pose = pose
        has_jumped = self.pose_jumps.has_jumped(stamp, pose)
        if has_jumped:
            self.interlock.interrupt("a jump in odometry")
            if self._plan.mode != Mode.STOP:
                self._plan = Plan.stop(Status.NO_PLAN)
        return has_jumped

    def on_time(self, now: float) -> None:
        """`command` calls this too."""
        if self._time_jumps.has_jumped(now):
            self.interlock.restart(now, "a jump in time")
            self._plan = Plan.stop(Status.NO_PLAN)
            self._sound_until = now
        self.interlock.started = min(self.interlock.started, now or math.inf)

    def on_no_pose(self, reason: str) -> None:
        self._odometry.hear()
        self._odometry.reject(reason)

    def resume(self, now: float) -> tuple[bool, str]:
        """Release the hold. Returns whether it did; and what it did, or what to do instead.

        It is refused while an input is out, or the robot would set off whenever that came back.
        """
        switch = self.interlock.switch(now)
        if switch:
            return False, f"{switch}: {_SWITCH_ADVICE[code_of(switch)]}"
        is_stalled = code_of(self._fault) is Status.STALLED
        if self._fault and not is_stalled:
            return False, f"{self._fault}: mend that, and then resume"
        held = self.interlock.hold or self._fault
        self.consent(now)
        done = f"released the robot ({held})" if held else "nothing held the robot"
        if self._plan.mode == Mode.STOP:
            done += f". It still stands: {self._plan.reason}. Send a goal, or clear its way"
        return True, done

    def consent(self, now: float) -> None:
        """A person has agreed that the robot may move."""
        self.interlock.resume(now)
        self._stall.reset()

    def wants_early_tick(self, now: float) -> bool:
        """Whether a new plan should be followed at once, and not at the next tick."""
        return self._last.mode != Mode.STOP and now > self._last_time

    def command(
        self,
        now: float,
        steering: Steering | None = None,
        velocity: tuple[float, float] | None = None,
    ) -> Command:
        """For one tick. With `steering`, another controller takes the place of pure pursuit."""
        interlock = self.interlock
        self.on_time(now)
        self._fault, last_good = self._find_fault(now, steering)
        if not self._fault:
            self._sound_until = now
        interlock.note_fault(self._fault, last_good, now)

        hold = "" if self._plan.mode == Mode.STOP else interlock.hold
        reason = interlock.switch(now) or self._fault or hold
        plan = Plan.stop(reason) if reason else self._plan
        steered = steering.velocity if steering else None
        self._last = self._tracker.command(plan, self.pose, now, velocity, steered)
        self._last_time = now
        if not self._is_driving and self._last.mode != Mode.STOP:
            return Command(0.0, 0.0, Mode.STOP, Status.DRY_RUN)
        return self._last

    def _find_fault(self, now: float, steering: Steering | None) -> tuple[str, float]:
        """What has failed, if anything, and when it was last good."""
        report = self._report
        if self._odometry.fault:
            reasons = [self._odometry.fault]
            if report.fault_since is not None and not self._plans.fault:
                reasons.append(report.plan.reason)
            return joined(reasons), self._odometry.stamp
        if self._plans.fault:
            return self._plans.fault, self._plans.stamp
        if report.fault_since is not None:
            return report.plan.reason, report.fault_since
        reason = reason_to_stop(self._plan, self.pose, now) or ""
        if code_of(reason) in (Status.STALE_PLAN, Status.BAD_PLAN):
            return reason, report.stamp
        if self._stops_at_stall and self._is_stalled(now):
            return Status.STALLED, self._sound_until
        is_steered = self._plan.mode == Mode.DRIVE and not self._plan.is_reverse
        if steering and steering.velocity is None and is_steered:
            return steering.silence, self._sound_until
        return "", now

    def _is_stalled(self, now: float) -> bool:
        velocity = (self._last.linear, self._last.angular)
        duration = min(max(now - self._last_time, 0), CONTROL_PERIOD)
        return self._stall.is_stalled(self.pose, velocity, duration)
