"""The status, and the path drawn on the camera's image, for RViz. Idle while nothing listens."""

from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.viz.drawing import camera_panel
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage, image_message
from pathlift_ros.conversions.messages import plan_from, seconds
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, image_type
from pathlift_ros.inputs.frames import InputPending, declare_frames
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.outputs.markers import text_marker
from pathlift_ros.parameters.declaration import declare

_PERIOD = 0.1  # s
_HEIGHT = 360  # px


class ViewerNode(Node):
    def __init__(self) -> None:
        super().__init__("viewer")
        has_colour = declare(self, SensorSettings, "sensors.").colour
        self._frames = declare_frames(self, has_camera=has_colour)
        self._lens = CameraInfoSubscriber(
            self, topics.RGB_IMAGE, topics.RGB_INFO, declare(self, ImageSettings)
        )
        self._plan = msg.Plan()
        self._reason = ""
        self._image: AnyImage | None = None
        self._camera: Subscription | None = None
        self._views = self.create_publisher(Image, topics.VIEW_IMAGE, topics.NEWEST)
        self._texts = self.create_publisher(Marker, topics.VIEW_STATUS, topics.NEWEST)
        self.create_subscription(msg.Plan, topics.PLAN, self._on_plan, topics.NEWEST)
        self.create_subscription(msg.Status, topics.STATUS, self._on_status, topics.NEWEST)
        self.create_timer(_PERIOD, self._show)

    def _on_plan(self, plan: msg.Plan) -> None:
        self._plan = plan

    def _on_status(self, status: msg.Status) -> None:
        self._reason = status.reason

    def _on_image(self, image: AnyImage) -> None:
        self._image = image

    def _show(self) -> None:
        reason = self._reason
        self._reason = ""
        if reason and self._texts.get_subscription_count():
            self._texts.publish(text_marker(reason, Header(frame_id=self._frames.names.base_frame)))
        is_watched = self._views.get_subscription_count() > 0
        if is_watched and not self._camera:
            kind = image_type(self, topics.RGB_IMAGE)
            self._camera = self.create_subscription(
                kind, topics.RGB_IMAGE, self._on_image, topics.NEWEST_READING
            )
        elif self._camera and not is_watched:
            self.destroy_subscription(self._camera)
            self._camera = None
        image = self._image
        self._image = None
        if image:
            try:
                self._views.publish(self._drawn_on(image))
            except InputPending as error:  # The nodes that drive report what stays missing.
                self.get_logger().info(str(error), throttle_duration_sec=5.0)
            except ValueError as error:
                self.get_logger().warning(explain(error), throttle_duration_sec=5.0)

    def _drawn_on(self, image: AnyImage) -> Image:
        plan = plan_from(self._plan)
        mount = self._frames.mount(image.header)
        is_current = seconds(image.header.stamp) <= plan.expiry
        path = self._frames.latest_pose()[1].to_body(plan.path[1:] if is_current else plan.path[:0])
        view = camera_panel(*self._lens.colour(image), mount, path, _HEIGHT)
        return image_message(view, image.header)
