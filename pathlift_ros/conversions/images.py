"""Image and CameraInfo messages to and from arrays and camera models."""

import array
from typing import TypeAlias

import numpy as np
from PIL import Image as PillowImage
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from pathlift_core.common.arrays import Array
from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.cameras import Camera
from pathlift_core.io.files import encoded
from pathlift_ros import topics

AnyImage: TypeAlias = Image | CompressedImage
_THUMBNAIL = (320, 320)  # px, at most


def image_message(pixels: Array, header: Header) -> Image:
    """From uint8 RGB, or from float32 depth."""
    return Image(
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding="rgb8" if pixels.ndim == 3 else "32FC1",
        step=pixels[0].nbytes,
        data=array.array("B", pixels.tobytes()),  # rclpy would check plain bytes one by one.
    )


def camera_message(camera: Camera, header: Header, baseline: float = 0.0) -> CameraInfo:
    """`baseline` is for the right camera of a pair."""
    lens = Calibration.of(camera)
    p = np.array(lens.p)
    p[3] = -p[0] * baseline
    return CameraInfo(header=header, **dict(lens) | {"p": p})


class CameraOutput:
    def __init__(self, node: Node, image_topic: str, info_topic: str) -> None:
        self._images = node.create_publisher(Image, image_topic, topics.NEWEST)
        self._infos = node.create_publisher(CameraInfo, info_topic, topics.NEWEST)

    def publish(self, pixels: Array, camera: Camera, header: Header, baseline: float = 0.0) -> None:
        self._infos.publish(camera_message(camera, header, baseline))
        self._images.publish(image_message(pixels, header))


class ThumbnailOutput:
    """Small JPEGs of what the prior sees, while something listens."""

    def __init__(self, node: Node) -> None:
        self._images = node.create_publisher(CompressedImage, topics.VIEW_SEEN, topics.NEWEST)
        self._infos = node.create_publisher(CameraInfo, topics.VIEW_SEEN_INFO, topics.NEWEST)

    def publish(self, pixels: Array, camera: Camera | None, header: Header) -> None:
        if not self._images.get_subscription_count():
            return
        picture = PillowImage.fromarray(np.ascontiguousarray(pixels))
        picture.thumbnail(_THUMBNAIL)
        if camera:
            self._infos.publish(camera_message(camera.resampled(*picture.size), header))
        data = array.array("B", encoded(picture, "JPEG"))
        self._images.publish(CompressedImage(header=header, format="jpeg", data=data))
