"""A plan in, cmd_vel out, on its own timer."""

import math
from functools import partial

from pydantic import Field
from rclpy.node import Node

import pathlift_ros.msg as msg
from pathlift_core.control.plan import Mode, Plan, Status
from pathlift_core.control.tracker import CONTROL_PERIOD, Command, Tracker, TrackerSettings
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.settings import Settings
from pathlift_ros import messages, topics
from pathlift_ros.command_output import CommandOutput
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.messages import seconds
from pathlift_ros.parameters import declare, on_change

_CLOCK_SKEW = 0.25  # s by which a plan's stamp may lie ahead
_STOP_LIFETIME = 2.0  # s after which a lifter that said "stop" is taken to be gone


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
        self._odom_timeout = declare(self, WatchdogSettings).odom_timeout
        self._frames = declare_frames(self, has_camera=False)
        self._plan, self._plan_heard = Plan.stop(Status.NO_PLAN), -math.inf
        self._commands, self._reason = CommandOutput(self, self._frames.names.base_frame), ""
        self._statuses = self.create_publisher(msg.Status, topics.STATUS, topics.NEWEST)
        self.create_subscription(msg.Plan, topics.PLAN, self._on_plan, topics.NEWEST)
        self.create_timer(CONTROL_PERIOD, self._on_tick)

    def destroy_node(self) -> None:
        self._commands.stop()
        super().destroy_node()

    def _on_plan(self, message: msg.Plan) -> None:
        self._plan_heard = seconds(self.get_clock().now().to_msg())
        if message.header.frame_id != (odom := self._frames.names.odom_frame):
            self._plan = Plan.stop(f"the plan is not in the frame {odom}")
        elif seconds(message.header.stamp) > self._plan_heard + _CLOCK_SKEW:
            self._plan = Plan.stop("depth is stamped in the future: is it on another clock?")
        else:
            self._plan = messages.plan_from(message)

    def _on_tick(self) -> None:
        stamp = self.get_clock().now().to_msg()
        command = self._command(seconds(stamp))
        self._commands.send(command)
        self._statuses.publish(messages.status_message(command, stamp))
        # Among obstacles, the kinds of driving take turns too often for a log.
        reason = str(Status.DRIVING if command.reason == Status.DETOURING else command.reason)
        if reason != self._reason:
            self._reason = reason
            self.get_logger().info(reason)

    def _command(self, now: float) -> Command:
        plan, pose = self._plan, Pose()
        if not 0 <= now - self._plan_heard <= _STOP_LIFETIME:
            plan = Plan.stop(Status.NO_PLAN)
        elif plan.mode != Mode.STOP:
            try:
                pose_time, pose = self._frames.latest_pose()
                if abs(now - pose_time) > self._odom_timeout:
                    plan = Plan.stop(Status.STALE_POSE)
            except Waiting as error:
                plan = Plan.stop(str(error))
        return self._tracker.command(plan, pose, now)
