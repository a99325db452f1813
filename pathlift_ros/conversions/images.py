"""Image and CameraInfo messages to and from arrays and camera models."""

import array
from typing import TypeAlias

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from pathlift_core.common.arrays import Array
from pathlift_core.depth import decoding
from pathlift_core.depth.calibration import Calibration
from pathlift_core.geometry.cameras import Camera
from pathlift_ros import topics

AnyImage: TypeAlias = Image | CompressedImage


def rgb_from(message: AnyImage) -> Array:
    if isinstance(message, Image) and message.encoding not in decoding.COLOUR_LAYOUTS:
        return _convert_with_cv_bridge(message)
    return decoding.rgb_from(message)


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


def _convert_with_cv_bridge(message: Image) -> Array:
    try:
        from cv_bridge import CvBridge

        return CvBridge().imgmsg_to_cv2(message, "rgb8")
    except Exception as error:  # It is missing, or raises one of its several kinds of error.
        raise ValueError(f"cv_bridge cannot convert {message.encoding!r}: {error}") from error
