"""A camera's two topics."""

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from pathlift_core.common.arrays import Array
from pathlift_core.depth.calibration import Calibration, ImageSettings, fitting
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.inputs.frames import InputPending


def image_type(node: Node, topic: str) -> type:
    """By the name that the topic is remapped to, as image_transport names them."""
    is_compressed = node.resolve_topic_name(topic).rpartition("/")[2] in topics.COMPRESSED
    return CompressedImage if is_compressed else Image


class CameraInfoSubscriber:
    """The latest calibration of one image topic."""

    def __init__(
        self, node: Node, image_topic: str, info_topic: str, stated: ImageSettings
    ) -> None:
        self.image_topic = node.resolve_topic_name(image_topic)
        self.is_raw = stated.is_raw(self.image_topic)
        self._by_size: dict[tuple[int, int], CameraInfo] = {}  # the latest of each, oldest first
        self._infos = node.create_subscription(
            CameraInfo, info_topic, self._on_info, topics.NEWEST_READING
        )

    def calibration(self, shape: tuple[int, ...] = ()) -> Calibration:
        """The latest; or, just after a change of size, the one that fits an image of this shape."""
        if not self._by_size:
            raise InputPending(f"waiting for {self._infos.topic_name}")
        return fitting(reversed(self._by_size.values()), shape)

    def colour(self, image: AnyImage, undistort: bool = True) -> tuple[Array, Camera]:
        """For a colour image of this topic."""
        pixels = rgb_from(image)
        lens = self.calibration(pixels.shape)
        return lens.undistorted_colour(pixels, self.is_raw and undistort), lens.camera(self.is_raw)

    def depth_frame(self, image: AnyImage, mount: Mount) -> DepthFrame:
        """For a depth image of this topic."""
        depth = depth_from(image)
        lens = self.calibration(depth.shape)
        depth = lens.undistorted(depth, self.is_raw)
        return DepthFrame(depth, lens.camera(self.is_raw), mount, seconds(image.header.stamp))

    def _on_info(self, message: CameraInfo) -> None:
        size = (message.width, message.binning_x)
        others = [entry for entry in self._by_size.items() if entry[0] != size]
        self._by_size = dict([*others[-1:], (size, message)])


def is_blank_depth(image: AnyImage) -> bool:
    """A sound camera that is too near a wall repeats such an image."""
    try:
        depth = depth_from(image)
    except ValueError:
        return False
    return not (np.isfinite(depth) & (depth > 0)).any()
