"""A plan in, cmd_vel out, at once and on its own timer. Its supervisor owns the stop latch."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.control.supervisor import PLAN_TIMEOUT, Supervisor, SupervisorSettings
from pathlift_core.control.tracker import CONTROL_PERIOD, Command, Tracker, TrackerSettings
from pathlift_core.geometry.robot import Robot
from pathlift_core.types import DEAD_ENDS, FAULTS, PAUSES, Mode, Status, code_of
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.messages import plan_report_from
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.frames import InputPending, declare_frames
from pathlift_ros.inputs.nav2_commands import ControllerSettings, Nav2Commands
from pathlift_ros.inputs.speed_limit import SpeedLimit
from pathlift_ros.inputs.switches import subscribe_to_switches
from pathlift_ros.outputs.command_output import CommandOutput
from pathlift_ros.outputs.status_output import StatusOutput
from pathlift_ros.parameters.declaration import declare, on_change

_WORTH_A_WARNING = FAULTS | DEAD_ENDS | (PAUSES - {Status.DRY_RUN})


class TrackerNode(Node):
    def __init__(self) -> None:
        super().__init__("tracker")
        # Parameters
        robot = declare(self, Robot, "robot.", changeable=("max_speed", "max_turn_rate"))
        self._tracker = Tracker(robot, declare(self, TrackerSettings))
        settings = declare(self, SupervisorSettings)
        is_steered = declare(self, ControllerSettings).controller == "nav2"
        self._frames = declare_frames(self, has_camera=False)

        # Outputs
        self._commands = CommandOutput(self, self._frames.names.base_frame)
        self._health = HealthReporter(self)
        self._statuses = StatusOutput(self, self._health.start_up)
        self._goal_stamp = Time()  # of the last plan
        self._speed_limits = self.create_publisher(Float64, topics.SPEED_LIMIT, topics.LATCHED)
        on_change(self, robot, "robot.", SpeedLimit(self, robot, self._on_limits).on_robot)

        # The core
        self._supervisor = Supervisor(
            self._tracker,
            settings,
            plans=self._health.watch(topics.PLAN, PLAN_TIMEOUT),
            odometry=self._health.watch(self._frames.topic, settings.odom_timeout),
            is_driving=self._commands.is_driving,
        )

        # Inputs
        self._nav2 = Nav2Commands(self) if is_steered else None
        subscribe_to_switches(self, self._supervisor.interlock, self._on_tick)
        self.create_service(Trigger, topics.RESUME, self._on_resume)
        self.create_subscription(msg.Plan, topics.PLAN, self._on_plan, topics.NEWEST)
        self._timer = self.create_timer(CONTROL_PERIOD, self._on_tick)

    def destroy_node(self) -> None:
        self._commands.close()
        super().destroy_node()

    def _on_limits(self, robot: Robot) -> None:
        self._tracker.robot = robot
        self._speed_limits.publish(Float64(data=robot.max_speed))

    def _on_plan(self, message: msg.Plan) -> None:
        time = now(self)
        self._goal_stamp = message.goal_stamp
        odom = self._frames.names.odom_frame
        is_in_odom = message.header.frame_id == odom
        objection = "" if is_in_odom else f"the plan is not in the frame {odom}"
        self._supervisor.on_plan(plan_report_from(message), time, objection)
        if self._supervisor.wants_early_tick(time):
            self._timer.reset()
            self._on_tick()

    def _on_resume(self, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        answer.success, answer.message = self._supervisor.resume(now(self))
        self.get_logger().info(f"resume: {answer.message}")
        return answer

    def _on_tick(self) -> None:
        """Whatever goes wrong, a command goes out."""
        time = now(self)
        command = Command(0.0, 0.0, Mode.STOP, Status.FAILED)
        try:
            with self._health.timed():
                self._read_pose()
                steering = self._nav2.steering(time) if self._nav2 else None
                command = self._supervisor.command(time, steering)
        finally:
            self._commands.send(command)
            self._statuses.publish(command, self._supervisor.pose, self._goal_stamp)
            code = code_of(command.reason)
            warning = code.worded(f"stopped: {command.reason}")
            self._health.warning = warning if code in _WORTH_A_WARNING else ""

    def _read_pose(self) -> None:
        try:
            self._supervisor.on_pose(*self._frames.latest_pose())
        except InputPending as error:
            self._supervisor.on_no_pose(error.reason)
