"""Image and CameraInfo messages to and from arrays and camera models."""

import array
import io

import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from pathlift_core.arrays import Array
from pathlift_core.depth.frame import from_millimetres
from pathlift_core.files import read_image
from pathlift_core.geometry.cameras import PinholeCamera

_COLOUR_LAYOUTS = {  # channels, and which of them are red, green and blue
    "rgb8": (3, slice(0, 3)),
    "rgba8": (4, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, slice(0, 1)),
}
_DEPTH_TYPES = {"32FC1": "f4", "16UC1": "u2", "mono16": "u2"}


def rgb_from(message: Image | CompressedImage) -> Array:
    if isinstance(message, CompressedImage):
        return np.asarray(read_image(io.BytesIO(message.data)).convert("RGB"))
    if message.encoding not in _COLOUR_LAYOUTS:
        return _convert_with_cv_bridge(message)
    channels, order = _COLOUR_LAYOUTS[message.encoding]
    pixels = _view(message, "u1", channels)[..., order]
    return np.broadcast_to(pixels, (message.height, message.width, 3))


def depth_from(message: Image) -> Array:
    """Metres."""
    if message.encoding not in _DEPTH_TYPES:
        known = ", ".join(_DEPTH_TYPES)
        raise ValueError(f"depth has the encoding {message.encoding!r}, not one of {known}")
    values = _view(message, _DEPTH_TYPES[message.encoding], 1)[..., 0]
    return values if values.dtype.kind == "f" else from_millimetres(values)


def camera_from(info: CameraInfo) -> PinholeCamera:
    return PinholeCamera.from_ros(info.width, info.height, info.k, info.p)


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


def camera_message(camera: PinholeCamera, header: Header) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.pad(matrix, ((0, 0), (0, 1))).ravel(),
    )


def _view(message: Image, kind: str, channels: int) -> Array:
    """The message's own bytes as (height, width, channels), whatever its padding and byte order."""
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    pixel_size = channels * dtype.itemsize
    rows_fit = 0 < message.width * pixel_size <= message.step
    if not (rows_fit and 0 < message.height * message.step <= len(message.data)):
        raise ValueError(
            f"a {message.width}x{message.height} {message.encoding} image cannot have"
            f" a step of {message.step} and {len(message.data)} bytes of data"
        )
    shape = (message.height, message.width, channels)
    return np.ndarray(
        shape, dtype, message.data, strides=(message.step, pixel_size, dtype.itemsize)
    )


def _convert_with_cv_bridge(message: Image) -> Array:
    try:
        from cv_bridge import CvBridge

        return CvBridge().imgmsg_to_cv2(message, "rgb8")
    except Exception as error:  # It is missing, or raises one of its several kinds of error.
        raise ValueError(f"cv_bridge cannot convert {message.encoding!r}: {error}") from error
