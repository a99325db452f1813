"""A prior and depth in, a plan out, for every depth frame."""

from builtin_interfaces.msg import Time
from nav_msgs.msg import Path
from pydantic import Field
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

import pathlift_ros.msg as msg
from pathlift_core import DepthFrame, Robot
from pathlift_core.control.plan import Plan, Status
from pathlift_core.depth.decoding import depth_from
from pathlift_core.depth.floor import MountCheck
from pathlift_core.lift.lifter import Lifter, LifterSettings
from pathlift_core.planner import Planner, PlannerSettings
from pathlift_core.priors.prior import Guidance
from pathlift_core.safety.guard import GuardSettings
from pathlift_core.settings import Settings, explain
from pathlift_ros import messages, topics
from pathlift_ros.camera_input import ImageSettings, Lens, subscribe_to_images
from pathlift_ros.frames import declare_frames
from pathlift_ros.held import Held
from pathlift_ros.images import AnyImage
from pathlift_ros.markers import plan_markers
from pathlift_ros.messages import seconds
from pathlift_ros.obstacle_inputs import ObstacleInputs
from pathlift_ros.parameters import declare

_REPORT_PERIOD = 0.5  # s
_VIEW_PERIOD = 0.1  # s
_WARNING_PERIOD = 30.0  # s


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
        self._depth_stamp, self._mount_check = Time(), MountCheck()
        self._scanners = ObstacleInputs(self, self._frames, robot, self._planner)

        self._plans = self.create_publisher(msg.Plan, topics.PLAN, topics.NEWEST)
        self._paths = self.create_publisher(Path, topics.PATH, topics.NEWEST)
        self._markers = self.create_publisher(MarkerArray, topics.VIEW_MARKERS, topics.NEWEST)
        self._body, self._last_shown = robot.outline, 0.0
        self.create_subscription(msg.Prior, topics.PRIOR, self._on_prior, topics.NEWEST)
        self.create_subscription(Path, topics.PRIOR_PATH, self._on_path, topics.NEWEST_READING)
        self._lens = Lens(self, topics.DEPTH_IMAGE, topics.DEPTH_INFO, declare(self, ImageSettings))
        self._held = Held(self, self._on_depth)
        subscribe_to_images(self, topics.DEPTH_IMAGE, self._held.add)
        self.create_timer(_REPORT_PERIOD, self._report_silence)

    def _on_path(self, path: Path) -> None:
        self._on_prior(msg.Prior(header=path.header, samples=[path] if path.poses else []))

    def _on_prior(self, message: msg.Prior) -> None:
        self._guidance, self._prior_stamp = messages.guidance_from(message), message.header.stamp
        if message.samples and message.header.frame_id != (base := self._frames.names.base_frame):
            self._guidance = Guidance(reason=f"the prior is not in the frame {base}")
        if self._guidance.reason_to_stop:
            self._publish(Plan.stop(self._depth_fault() or self._guidance.reason_to_stop))

    def _on_depth(self, image: AnyImage) -> None:
        try:
            plan = self._plan(image)
        except ValueError as error:
            plan = Plan.stop(explain(error))
        self._depth_stamp = image.header.stamp
        self._publish(plan)
        stamp = seconds(image.header.stamp)
        if self._markers.get_subscription_count() and abs(stamp - self._last_shown) >= _VIEW_PERIOD:
            self._last_shown, header = stamp, Header(frame_id=self._frames.names.odom_frame)
            self._markers.publish(plan_markers(plan, self._planner.insight, self._body, header))

    def _plan(self, image: AnyImage) -> Plan:
        stamp, is_raw = seconds(image.header.stamp), self._lens.is_raw
        lens, mount = self._lens.calibration(), self._frames.mount(image.header.frame_id)
        pose = self._frames.pose_at(image.header.stamp)
        guidance, age = self._guidance, abs(stamp - seconds(self._prior_stamp))
        if not guidance.reason_to_stop and age > self._prior_timeout:
            guidance = Guidance(reason=Status.STALE_PRIOR)
        if fault := self._scanners.fault(stamp):
            guidance = Guidance(reason=fault)
        prior_pose = pose if guidance.reason_to_stop else self._frames.pose_at(self._prior_stamp)
        depth = lens.undistorted(depth_from(image), is_raw)
        frame = DepthFrame(depth, lens.camera(is_raw), mount, stamp)
        self._mount_check.update(frame)
        if doubt := self._mount_check.warning:
            self.get_logger().warning(doubt, throttle_duration_sec=_WARNING_PERIOD)
        return self._planner.plan(guidance, frame, pose, prior_pose)

    def _report_silence(self) -> None:
        """The last plan expires by itself; this says why no other has come."""
        if fault := self._depth_fault():
            self._publish(Plan.stop(fault))

    def _depth_fault(self) -> str:
        """With the prior's own reason, if it has one too."""
        silence = seconds(self.get_clock().now().to_msg()) - seconds(self._depth_stamp)
        if silence <= self._planner.settings.plan_lifetime:
            return ""
        stale = f"depth on {self._lens.image_topic} is missing or stale"
        return "; ".join(filter(None, (self._held.lacking or stale, self._guidance.reason_to_stop)))

    def _publish(self, plan: Plan) -> None:
        header = Header(stamp=self._depth_stamp, frame_id=self._frames.names.odom_frame)
        self._plans.publish(messages.plan_message(plan, header))
        if self._paths.get_subscription_count():
            self._paths.publish(messages.path_message(plan.path, header))
