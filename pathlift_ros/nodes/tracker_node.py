"""A plan in, cmd_vel out, at once and on its own timer. It owns the stop latch."""

import math
from functools import partial

from pydantic import Field
from rclpy.node import Node
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.settings import Settings
from pathlift_core.control.interlock import Interlock, InterlockSettings
from pathlift_core.control.plan import Mode, Plan, Status
from pathlift_core.control.tracker import (
    CONTROL_PERIOD,
    Command,
    Tracker,
    TrackerSettings,
    reason_to_stop,
)
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.safety.plausibility import JumpCheck, StallCheck
from pathlift_ros import topics
from pathlift_ros.clock import SKEW, TimeJumpCheck, now, on_another_clock
from pathlift_ros.conversions import messages
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.frames import InputPending, declare_frames
from pathlift_ros.inputs.nav2_commands import ControllerSettings, Nav2Commands
from pathlift_ros.inputs.switches import subscribe_to_switches
from pathlift_ros.outputs.command_output import CommandOutput
from pathlift_ros.outputs.status_output import StatusOutput
from pathlift_ros.parameters.declaration import declare, on_change

_SILENCE = 1.0  # s after which a lifter that said "stop" is taken to be gone
_PLAN_FAULTS = (Status.STALE_PLAN, Status.BAD_PLAN)


class WatchdogSettings(Settings):
    odom_timeout: float = Field(
        default=0.4, ge=0.05, le=2, description="How long after its stamp a pose holds, s"
    )


class TrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("tracker")
        robot = declare(self, Robot, "robot.", changeable=("max_speed", "max_turn_rate"))
        self._tracker = Tracker(robot, declare(self, TrackerSettings))
        on_change(self, robot, "robot.", partial(setattr, self._tracker, "robot"))
        self._frames = declare_frames(self, has_camera=False)
        self._health = HealthReporter(self)
        odom_timeout = declare(self, WatchdogSettings).odom_timeout
        self._plans = self._health.watch(topics.PLAN, _SILENCE)
        self._odometry = self._health.watch(self._frames.topic, odom_timeout)
        self._time = TimeJumpCheck()
        self._jumps = JumpCheck(robot)
        self._stall = StallCheck(robot, odom_timeout)
        self._pose = Pose()
        self._pose_stamp = -1.0
        self._plan = Plan.stop(Status.NO_PLAN)
        self._message = msg.Plan()
        self._fault = ""
        self._sound_until = -math.inf
        self._last = Command(0.0, 0.0, Mode.STOP, "")
        self._last_time = math.inf

        self._interlock = Interlock(declare(self, InterlockSettings))
        subscribe_to_switches(self, self._interlock, self._on_tick)
        self.create_service(Trigger, topics.RESUME, self._on_resume)
        is_steered = declare(self, ControllerSettings).controller == "nav2"
        self._nav2 = Nav2Commands(self) if is_steered else None
        self._commands = CommandOutput(self, self._frames.names.base_frame)
        self._statuses = StatusOutput(self)
        self.create_subscription(msg.Plan, topics.PLAN, self._on_plan, topics.NEWEST)
        self._timer = self.create_timer(CONTROL_PERIOD, self._on_tick)

    def destroy_node(self) -> None:
        self._commands.close()
        super().destroy_node()

    def _on_plan(self, message: msg.Plan) -> None:
        self._plans.hear()
        self._plan = messages.plan_from(message)
        self._message = message
        time = now(self)
        lag = time - seconds(message.header.stamp)
        odom = self._frames.names.odom_frame
        if message.header.frame_id != odom:
            self._plans.reject(f"the plan is not in the frame {odom}")
        elif self._plan.mode != Mode.STOP and lag < -SKEW:
            self._plans.reject(on_another_clock("the plan", lag))
        else:
            self._plans.accept(time)
        if self._interlock.note_goal(seconds(message.goal_stamp), time):
            self._stall.reset()
        self._interlock.note_memory(message.memory_id)
        if self._last.mode != Mode.STOP and time > self._last_time:
            self._timer.reset()
            self._on_tick()

    def _on_resume(self, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        """Refused while an input is out, or the robot would set off whenever that came back."""
        time = now(self)
        fault = "" if self._fault == Status.STALLED else self._fault
        answer.message = self._interlock.switch(time) or fault
        answer.success = not answer.message
        if answer.success:
            self._interlock.resume(time)
            self._stall.reset()
        return answer

    def _on_tick(self) -> None:
        time = now(self)
        command = Command(0.0, 0.0, Mode.STOP, "the tracker has failed: see its log")
        try:
            with self._health.timed():
                command = self._command(time)
        finally:
            self._last = command
            self._last_time = time
            self._commands.send(command)
            self._statuses.publish(command)
            self._health.warning = f"stopped: {command.reason}" if self._is_held(time) else ""

    def _is_held(self, time: float) -> bool:
        is_held = self._last.reason == self._interlock.hold
        return bool(self._fault or self._interlock.switch(time) or is_held)

    def _command(self, time: float) -> Command:
        interlock = self._interlock
        steered = self._nav2.latest(time) if self._nav2 else None
        if self._time.has_jumped(time):
            interlock.restart(time, "a jump in time")
            self._plan = Plan.stop(Status.NO_PLAN)
            self._sound_until = time
        interlock.started = min(interlock.started, time or math.inf)
        self._read_odometry()
        self._fault, since = self._find_fault(time, lacks_nav2=bool(self._nav2) and not steered)
        interlock.note_fault(self._fault, since, time)
        hold = interlock.hold if self._plan.mode != Mode.STOP else ""
        reason = interlock.switch(time) or self._fault or hold
        plan = Plan.stop(reason) if reason else self._plan
        return self._tracker.command(plan, self._pose, time, steered=steered)

    def _read_odometry(self) -> None:
        try:
            stamp, pose = self._frames.latest_pose()
        except InputPending as error:
            self._odometry.hear()
            self._odometry.reject(str(error))
            return
        if stamp == self._pose_stamp:
            return
        self._pose_stamp = stamp
        if not self._odometry.admit(stamp):
            return
        if not pose.is_finite:
            self._odometry.reject(Status.NO_POSE.value)
            return
        self._odometry.accept(stamp)
        self._pose = pose
        if self._jumps.has_jumped(stamp, pose):
            self._interlock.interrupt("a jump in odometry")
            self._plan = Plan.stop(Status.NO_PLAN) if self._plan.mode != Mode.STOP else self._plan

    def _find_fault(self, time: float, lacks_nav2: bool) -> tuple[str, float]:
        """What has failed, if anything, and when it was last good."""
        message = self._message
        plans = self._plans
        odometry = self._odometry
        command = self._last[:2] if self._commands.is_driving else (0.0, 0.0)
        if odometry.fault:
            others = [message.reason] if message.fault and not plans.fault else []
            return "; ".join(dict.fromkeys([odometry.fault, *others])), odometry.stamp
        if plans.fault:
            return plans.fault, plans.stamp
        if message.fault:
            return message.reason, seconds(message.fault_since)
        reason = reason_to_stop(self._plan, self._pose, time)
        if reason in _PLAN_FAULTS:
            return str(reason), seconds(message.header.stamp)
        held_for = min(max(time - self._last_time, 0), CONTROL_PERIOD)
        if self._stall.is_stalled(self._pose, command, held_for):
            return Status.STALLED.value, self._sound_until
        if self._nav2 and lacks_nav2 and self._plan.mode == Mode.DRIVE:
            return self._nav2.silence, self._sound_until
        self._sound_until = time
        return "", time
