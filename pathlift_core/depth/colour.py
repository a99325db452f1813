"""uint8 RGB from ROS's image messages, in the encodings that camera drivers publish."""

import io
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.image_messages import known, pixel_view, unzipped
from pathlift_core.io.files import read_picture

_BGR = slice(2, None, -1)
# OpenCV names a mosaic by its second row, and ROS by its first.
_MOSAICS = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}


def rgb_from(message: Any) -> Array:
    """From an Image, or from a CompressedImage of the compressed or the zstd transport."""
    message = unzipped(message)
    if hasattr(message, "format"):
        return _from_file(message)
    try:
        return known(message.encoding, _DECODERS, "an image")(message)
    except cv2.error as error:
        size = f"{message.width}x{message.height}"
        raise ValueError(f"a {message.encoding} image cannot be {size}") from error


def _from_file(message: Any) -> Array:
    """The compressed transport turns all else to colour, but leaves a mosaic as it is."""
    picture = read_picture(io.BytesIO(message.data))
    mosaic = _MOSAICS.get(message.format[: len("bayer_rggb")])
    is_mosaic = mosaic is not None and np.array_equal(picture[..., 0], picture[..., 1])
    return cv2.cvtColor(picture[..., 0], mosaic) if mosaic and is_mosaic else picture


def _bytes_of(message: Any, channels: int) -> Array:
    """Of 16 bits, the upper 8."""
    if "16" in message.encoding:
        return (pixel_view(message, "u2", channels) >> 8).astype(np.uint8)
    return pixel_view(message, "u1", channels)


def _interleaved(channels: int, order: slice, message: Any) -> Array:
    pixels = _bytes_of(message, channels)[..., order]
    return np.broadcast_to(pixels, (message.height, message.width, 3))


def _converted(channels: int, conversion: int, message: Any) -> Array:
    return cv2.cvtColor(_bytes_of(message, channels), conversion)


def _planar(conversion: int, message: Any) -> Array:
    """A plane of brightness, and then half as many rows of colour."""
    rows = SimpleNamespace(
        encoding=message.encoding,
        width=message.width,
        height=message.height * 3 // 2,
        step=len(message.data) // max(message.height * 3 // 2, 1),  # Drivers state it differently.
        is_bigendian=False,
        data=message.data,
    )
    return _converted(1, conversion, rows)


_DECODERS: dict[str, Callable[[Any], Array]] = {
    name: decoder
    for names, decoder in (
        (("rgb8", "rgb16"), partial(_interleaved, 3, slice(3))),
        (("rgba8", "rgba16"), partial(_interleaved, 4, slice(3))),
        (("bgr8", "bgr16", "8UC3"), partial(_interleaved, 3, _BGR)),
        (("bgra8", "bgra16", "8UC4"), partial(_interleaved, 4, _BGR)),
        (("mono8", "mono16", "8UC1", "16UC1"), partial(_interleaved, 1, slice(1))),
        (("yuv422", "uyvy"), partial(_converted, 2, cv2.COLOR_YUV2RGB_UYVY)),
        (("yuv422_yuy2", "yuyv"), partial(_converted, 2, cv2.COLOR_YUV2RGB_YUYV)),
        (("nv12",), partial(_planar, cv2.COLOR_YUV2RGB_NV12)),
        (("nv21",), partial(_planar, cv2.COLOR_YUV2RGB_NV21)),
        *(((f"{n}8", f"{n}16"), partial(_converted, 1, code)) for n, code in _MOSAICS.items()),
    )
    for name in names
}
