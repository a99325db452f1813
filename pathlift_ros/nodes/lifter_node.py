"""A prior and depth in, a plan out, for every depth frame. It owns the guard's memory."""

import logging
import random
from dataclasses import replace

from builtin_interfaces.msg import Time
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64, Header, String

import pathlift_ros.msg as msg
from pathlift_core import Robot
from pathlift_core.common.settings import Settings, explain
from pathlift_core.control.plausibility import JumpCheck
from pathlift_core.control.timing import TimeJumpCheck
from pathlift_core.control.tracker import TrackerSettings
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.scan_view import BLIND_SPOTS, depth_view
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.perception.mount_check import MountCheck
from pathlift_core.planner import Planner, PlannerSettings
from pathlift_core.replay.incident import Moment
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.types import Plan, PriorOutput, Status, joined
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions import messages
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, image_type, is_blank_depth
from pathlift_ros.inputs.frames import declare_frames
from pathlift_ros.inputs.obstacle_inputs import subscribe_to_further_sensors
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.prior_input import PriorInput
from pathlift_ros.inputs.scan_input import ScanSubscriber
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.outputs.incident_output import IncidentOutput
from pathlift_ros.outputs.plan_output import PlanOutput
from pathlift_ros.parameters.declaration import declare

_CHECK_PERIOD = 0.2  # s


class PriorAgeSettings(Settings):
    prior_timeout: float = Field(
        default=1.0, ge=0.3, le=5, description="How long after its image a prior holds, s"
    )


class LifterNode(Node):
    def __init__(self) -> None:
        super().__init__("lifter")
        # Parameters
        robot = declare(self, Robot, "robot.")
        planning = declare(self, PlannerSettings)
        guard = declare(self, GuardSettings, "guard.")
        steering = declare(self, TrackerSettings)
        lifter = declare(self, LifterSettings)
        prior_timeout = declare(self, PriorAgeSettings).prior_timeout
        image_settings = declare(self, ImageSettings)
        sensors = declare(self, SensorSettings, "sensors.")
        self._frames = declare_frames(self, has_camera=sensors.depth)
        names = self._frames.names

        # The core
        network = lifter.load_if_named() if guard.enabled else lifter.load()
        self._robot = robot
        self._planner = Planner(robot, network, planning, guard, steering)
        self._time_jumps = TimeJumpCheck()
        self._pose_jumps = JumpCheck(robot)
        self._mount_check = MountCheck()
        self._depth_stamp = Time()
        self._goal_stamp = Time()
        self._forget()

        # Outputs
        self._plans = self.create_publisher(msg.Plan, topics.PLAN, topics.NEWEST)
        self._doors = self.create_publisher(String, topics.DOOR, topics.LATCHED)
        self._shut_door = ""
        self._views = PlanOutput(self, robot.outline, names.odom_frame)
        self._health = HealthReporter(self)
        self._incidents = IncidentOutput(
            self,
            self._frames.mount,
            robot=robot,
            planner=planning,
            guard=guard,
            tracker=steering,
            weights=lifter.weights,
        )

        # Inputs
        topic = topics.DEPTH_IMAGE if sensors.depth else topics.SCAN
        self._depth = self._health.watch(topic, planning.plan_lifetime)
        queue = PoseWaitQueue(self, self._on_depth, self._depth)
        if sensors.depth:
            self._camera = CameraInfoSubscriber(self, topic, topics.DEPTH_INFO, image_settings)
            kind = image_type(self, topic)
            SensorSubscriber(self, kind, self._depth, queue.add, self._frames, is_blank_depth)
        else:
            self._scanner = ScanSubscriber(self, self._depth, self._frames, queue.add)
            self.get_logger().info(BLIND_SPOTS)  # It is no fault, so the planner need not warn.
            logging.getLogger(Planner.__module__).addFilter(lambda line: line.msg != BLIND_SPOTS)
        self._prior = PriorInput(self._health, prior_timeout, names.base_frame, self._stop)
        is_beside = sensors.scan and sensors.depth
        self.create_subscription(Float64, topics.SPEED_LIMIT, self._on_speed_limit, topics.LATCHED)
        subscribe_to_further_sensors(self._health, self._frames, robot, self._planner, is_beside)
        self.create_timer(_CHECK_PERIOD, self._check)

    def destroy_node(self) -> None:
        self._incidents.close()
        super().destroy_node()

    def _on_speed_limit(self, limit: Float64) -> None:
        if limit.data > 0:
            self._planner.speed_limit = limit.data

    def _forget(self) -> None:
        self._planner.reset()
        self._memory_id = random.randrange(1, 2**32)

    def _check(self) -> None:
        """The last plan expires by itself; this says why no other has come."""
        if self._time_jumps.has_jumped(now(self)):
            self._forget()
        if any(source.fault for source in self._health.inputs):
            self._stop()

    def _stop(self) -> None:
        self._publish(Plan.stop(self._prior.prior_output.reason_to_stop or Status.NO_PLAN))

    def _on_depth(self, reading: AnyImage | LaserScan) -> None:
        try:
            with self._health.timed():
                moment = self._plan(reading)
            plan = moment.plan
        except ValueError as error:
            moment = None
            plan = Plan.stop(f"{self._depth.topic}: {explain(error)}")
            self._depth.reject(plan.reason)
        self._depth_stamp = reading.header.stamp
        self._publish(plan)
        if moment:  # This takes time, so it comes after the plan.
            self._incidents.add(moment)
            self._mount_check.update(moment.frame)
            self._health.warning = self._mount_check.warning
        self._views.publish_debug(plan, self._planner.debug, seconds(reading.header.stamp))

    def _plan(self, reading: AnyImage | LaserScan) -> Moment:
        scan = None
        stamp = reading.header.stamp
        if isinstance(reading, LaserScan):
            scan, pose = self._scanner.at_its_end(reading)
            frame = depth_view(scan, self._robot)  # as an incident records it
        else:
            mount = self._frames.mount(reading.header)
            pose = self._frames.pose_at(stamp)
            frame = self._camera.depth_frame(reading, mount)
            frame = replace(frame, attitude=self._frames.attitude_at(stamp))
        prior = self._prior
        if prior.goal_stamp != self._goal_stamp:
            self._goal_stamp = prior.goal_stamp
            self._planner.cancel()
        prior_output = PriorOutput() if prior.source.fault else prior.prior_output
        prior_pose = pose if prior_output.reason_to_stop else self._frames.pose_at(prior.stamp)
        if self._time_jumps.has_jumped(now(self)) | self._pose_jumps.has_jumped(frame.stamp, pose):
            self._forget()
        plan = self._planner.plan(prior_output, scan or frame, pose, prior_pose)
        fault = self._planner.debug.fault
        if fault:
            self._depth.reject(fault)
        else:
            self._depth.accept(frame.stamp)
        return Moment(frame, pose, prior_output, prior_pose, self._planner.scanned(), plan)

    def _publish(self, plan: Plan) -> None:
        """Any failed input turns it into a stop."""
        faults = {source.fault: source.stamp for source in self._health.inputs}
        faults.pop("", None)
        if faults:
            plan = Plan.stop(joined(list(faults)))
        header = Header(stamp=self._depth_stamp, frame_id=self._frames.names.odom_frame)
        message = messages.plan_message(plan, header)
        message.goal_stamp = self._prior.goal_stamp
        message.memory_id = self._memory_id
        message.fault = bool(faults)
        message.fault_since = messages.stamp_at(max(min(faults.values(), default=0), 0))
        self._plans.publish(message)
        self._views.publish_path(plan, header)
        is_stopped = faults or self._prior.prior_output.reason_to_stop
        door = "" if is_stopped else self._planner.debug.shut_door
        if door != self._shut_door:
            self._shut_door = door
            self._doors.publish(String(data=door))
