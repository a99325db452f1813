"""A prior and depth in, a plan out, for every depth frame."""

from collections import deque

from builtin_interfaces.msg import Time
from nav_msgs.msg import Path
from pydantic import Field
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core import DepthFrame, Robot
from pathlift_core.control.plan import Plan, Status
from pathlift_core.lift.lifter import Lifter, LifterSettings
from pathlift_core.planner import Planner, PlannerSettings
from pathlift_core.priors.prior import Guidance
from pathlift_core.safety.guard import GuardSettings
from pathlift_core.settings import Settings, explain
from pathlift_ros import messages, topics
from pathlift_ros.camera_input import CameraInput
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.images import depth_from
from pathlift_ros.messages import seconds
from pathlift_ros.parameters import declare

_RETRY_PERIOD = 0.01  # s
_REPORT_PERIOD = 0.5  # s
_HELD_FRAMES = 8


class PriorAgeSettings(Settings):
    prior_timeout: float = Field(
        default=1.0, ge=0.3, le=5, description="How long after its image a prior holds, s"
    )


class LifterNode(Node):
    def __init__(self) -> None:
        super().__init__("lifter")
        self._prior_timeout = declare(self, PriorAgeSettings).prior_timeout
        robot, planning = declare(self, Robot, "robot."), declare(self, PlannerSettings)
        self._frames = declare_frames(self, has_camera=True)
        lifter = Lifter.load(**dict(declare(self, LifterSettings)))
        self._planner = Planner(robot, lifter, planning, declare(self, GuardSettings, "guard."))
        self._guidance, self._prior_stamp = Guidance(reason=Status.STALE_PRIOR), Time()
        # Odometry may trail the camera, so a frame is held until its pose is known.
        self._held: deque[Image] = deque(maxlen=_HELD_FRAMES)
        self._depth_stamp = Time()
        self._lacking: str | None = None

        self._plans = self.create_publisher(msg.Plan, topics.PLAN, topics.NEWEST)
        self._paths = self.create_publisher(Path, topics.PATH, topics.NEWEST)
        self.create_subscription(msg.Prior, topics.PRIOR, self._on_prior, topics.NEWEST)
        self.create_subscription(Path, topics.PRIOR_PATH, self._on_path, topics.NEWEST_READING)
        self._camera = CameraInput(self, topics.DEPTH_IMAGE, topics.DEPTH_INFO, self._on_depth)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = self.create_timer(_RETRY_PERIOD, self._plan_newest, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report_silence)

    def _on_path(self, path: Path) -> None:
        self._on_prior(msg.Prior(header=path.header, samples=[path] if path.poses else []))

    def _on_prior(self, message: msg.Prior) -> None:
        self._guidance, self._prior_stamp = messages.guidance_from(message), message.header.stamp
        if message.samples and message.header.frame_id != (base := self._frames.names.base_frame):
            self._guidance = Guidance(reason=f"the prior is not in the frame {base}")
        if reason := self._guidance.reason_to_stop:
            self._publish(Plan.stop(reason))

    def _on_depth(self, message: Image) -> None:
        self._held.append(message)
        self._plan_newest()

    def _plan_newest(self) -> None:
        for image in reversed(self._held):
            try:
                plan = self._plan(image)
            except Waiting as error:
                self._lacking = str(error)
                continue
            except ValueError as error:
                plan = Plan.stop(explain(error))
            self._depth_stamp, self._lacking = image.header.stamp, None
            self._publish(plan)
            while self._held.popleft() is not image:
                pass
            break
        if self._held:
            self._retry.reset()
        else:
            self._retry.cancel()

    def _plan(self, image: Image) -> Plan:
        stamp = seconds(image.header.stamp)
        camera, mount = self._camera.model(), self._frames.mount(image.header.frame_id)
        pose = self._frames.pose_at(image.header.stamp)
        guidance, age = self._guidance, abs(stamp - seconds(self._prior_stamp))
        if not guidance.reason_to_stop and age > self._prior_timeout:
            guidance = Guidance(reason=Status.STALE_PRIOR)
        prior_pose = pose if guidance.reason_to_stop else self._frames.pose_at(self._prior_stamp)
        frame = DepthFrame(depth_from(image), camera, mount, stamp)
        return self._planner.plan(guidance, frame, pose, prior_pose)

    def _report_silence(self) -> None:
        """The last plan expires by itself; this says why no other has come."""
        silence = seconds(self.get_clock().now().to_msg()) - seconds(self._depth_stamp)
        if silence > self._planner.settings.plan_lifetime:
            stale = f"depth on {self._camera.image_topic} is missing or stale"
            self._publish(Plan.stop(self._lacking or stale))

    def _publish(self, plan: Plan) -> None:
        header = Header(stamp=self._depth_stamp, frame_id=self._frames.names.odom_frame)
        self._plans.publish(messages.plan_message(plan, header))
        if self._paths.get_subscription_count():
            self._paths.publish(messages.path_message(plan.path, header))
