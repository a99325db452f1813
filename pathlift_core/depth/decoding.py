"""The pixels and points of ROS's sensor messages, from rclpy or from a bag reader."""

import io
import struct
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import from_millimetres
from pathlift_core.depth.lidar import Cloud
from pathlift_core.io.files import MAX_IMAGE_PIXELS, read_image

COLOUR_LAYOUTS = {  # channels, and which of them are red, green and blue
    "rgb8": (3, slice(0, 3)),
    "rgba8": (4, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, slice(0, 1)),
    "8UC1": (1, slice(0, 1)),
}
DEPTH_TYPES = {"32FC1": "f4", "16UC1": "u2", "mono16": "u2"}
_CODEC_HEADER = struct.Struct("<iff")
_RVL_HEADER = struct.Struct("<II")


def rgb_from(message: Any) -> Array:
    """From an Image or a CompressedImage."""
    if hasattr(message, "format"):
        return np.asarray(read_image(io.BytesIO(message.data)).convert("RGB"))
    channels, order = _known(message.encoding, COLOUR_LAYOUTS, "an image")
    pixels = _view(message, "u1", channels)[..., order]
    return np.broadcast_to(pixels, (message.height, message.width, 3))


def depth_from(message: Any) -> Array:
    """Metres, from an Image or from a CompressedImage of the compressedDepth transport."""
    if hasattr(message, "format"):
        return _decompressed(message.format, bytes(message.data))
    values = _view(message, _known(message.encoding, DEPTH_TYPES, "depth"), 1)[..., 0]
    return values if values.dtype.kind == "f" else from_millimetres(values)


def cloud_from(message: Any, layout: np.dtype[Any], stamp: float) -> Cloud:
    """From a PointCloud2 and one point's fields, whatever its padding and byte order."""
    shape = (message.height, message.width)
    steps = (message.row_step, message.point_step)
    if message.height == 1:  # Some drivers leave its step at 0.
        steps = (message.width * message.point_step, message.point_step)
    fits = layout.itemsize <= steps[1] and shape[1] * steps[1] <= steps[0]
    if not (fits and shape[0] * steps[0] <= len(message.data)):
        raise ValueError(
            f"{shape[1]}x{shape[0]} points of {layout.itemsize} bytes cannot have"
            f" steps of {steps[1]} and {steps[0]}, and {len(message.data)} bytes of data"
        )
    layout = layout.newbyteorder(">" if message.is_bigendian else "<")
    return Cloud.from_fields(np.ndarray(shape, layout, message.data, strides=steps), stamp)


def _known(encoding: str, table: dict[str, Any], name: str) -> Any:
    if encoding not in table:
        raise ValueError(f"{name} has the encoding {encoding!r}, not one of {', '.join(table)}")
    return table[encoding]


def _view(message: Any, kind: str, channels: int) -> Array:
    """The message's own bytes as (height, width, channels), whatever its padding and byte order."""
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    pixel_size = channels * dtype.itemsize
    rows_fit = 0 < message.width * pixel_size <= message.step
    if not (rows_fit and 0 < message.height * message.step <= len(message.data)):
        raise ValueError(
            f"a {message.width}x{message.height} {message.encoding} image cannot have"
            f" a step of {message.step} and {len(message.data)} bytes of data"
        )
    _check_pixels(message.width, message.height)
    shape = (message.height, message.width, channels)
    return np.ndarray(
        shape, dtype, message.data, strides=(message.step, pixel_size, dtype.itemsize)
    )


def _check_pixels(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise ValueError(f"{width}x{height} is not from 1 px to {MAX_IMAGE_PIXELS / 1e6:g} Mpx")


def _decompressed(label: str, data: bytes) -> Array:
    """The label decides the unit: the header claims inverse depth even for plain millimetres."""
    encoding, _, codec = label.partition(";")
    kind = _known(encoding, DEPTH_TYPES, "compressed depth")
    payload = data[_CODEC_HEADER.size :]
    if len(payload) < _RVL_HEADER.size or (codec and "compressedDepth" not in codec):
        raise ValueError(f"{len(data)} bytes in the format {label!r} are not compressedDepth")
    values = _from_rvl(payload) if "rvl" in codec else np.asarray(read_image(io.BytesIO(payload)))
    if values.ndim != 2 or values.itemsize < 2:
        raise ValueError("compressed depth must hold a 16-bit image")
    if kind == "u2":
        return from_millimetres(values)
    _, scale, offset = _CODEC_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return (scale / np.where(values > 0, values - offset, np.nan)).astype(np.float32)


def _from_rvl(payload: bytes) -> Array:
    """Wilson's (2017) runs of zeros and of differences, in numbers of three bits a nibble."""
    width, height = _RVL_HEADER.unpack_from(payload)
    _check_pixels(width, height)
    words = np.frombuffer(payload, "<u4", (len(payload) - _RVL_HEADER.size) // 4, _RVL_HEADER.size)
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel()
    is_first = np.append(True, nibbles < 8)[:-1]
    starts = np.flatnonzero(is_first)
    places = np.arange(len(nibbles)) - starts[is_first.cumsum() - 1]
    numbers = np.add.reduceat((nibbles & 7) << 3 * places.clip(max=10), starts)
    numbers = numbers[: np.count_nonzero(nibbles < 8)]  # without one that was cut short
    is_difference = np.zeros(len(numbers), bool)
    is_reading = np.zeros(width * height, bool)
    listed = numbers.tolist()
    index = 0
    pixel = 0
    while pixel < len(is_reading) and index + 2 <= len(listed):
        zeros, count = listed[index : index + 2]
        index = index + 2 + count
        pixel = pixel + zeros + count
        is_difference[index - count : index] = is_reading[pixel - count : pixel] = True
    if pixel != len(is_reading) or index > len(listed):
        raise ValueError(f"the RVL data do not fill {width}x{height} pixels")
    values = np.zeros(width * height, np.uint16)
    folded = numbers[is_difference]
    values[is_reading] = (folded >> 1 ^ -(folded & 1)).cumsum()
    return values.reshape(height, width)
