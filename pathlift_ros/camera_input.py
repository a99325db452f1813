"""A camera's two topics."""

from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_ros import topics
from pathlift_ros.frames import Waiting
from pathlift_ros.images import camera_from


class CameraInput:
    """Hands on each image, and keeps the latest calibration."""

    def __init__(
        self, node: Node, image_topic: str, info_topic: str, on_image: Callable[[Image], None]
    ) -> None:
        self._info: CameraInfo | None = None
        qos = topics.NEWEST_READING
        self._infos = node.create_subscription(CameraInfo, info_topic, self._on_info, qos)
        self.image_topic = node.create_subscription(Image, image_topic, on_image, qos).topic_name

    def model(self) -> PinholeCamera:
        if self._info is None:
            raise Waiting(f"waiting for {self._infos.topic_name}")
        return camera_from(self._info)

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message
