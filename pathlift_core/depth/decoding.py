"""The depth, points and scans of ROS's sensor messages, from rclpy or from a bag reader."""

import io
import struct
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.depth.frame import from_millimetres
from pathlift_core.depth.image_messages import check_pixels, known, pixel_view, unzipped
from pathlift_core.depth.lidar import Cloud
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import read_image

DEPTH_TYPES = {"32FC1": "f4", "64FC1": "f8", "16UC1": "u2", "mono16": "u2"}
_CODEC_HEADER = struct.Struct("<iff")
_RVL_HEADER = struct.Struct("<II")
_USUAL_SCANNER_HEIGHT = 0.2  # m, for TF that is planar and puts a scanner on the floor


def depth_from(message: Any) -> Array:
    """Metres, from an Image, or from a CompressedImage of any of image_transport's transports."""
    message = unzipped(message)
    if hasattr(message, "format"):
        return _decompressed(message.format, bytes(message.data))
    values = pixel_view(message, known(message.encoding, DEPTH_TYPES, "depth"), 1)[..., 0]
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


def scan_from(message: Any, scanner_to_body: Array, stamp: float) -> PlanarScan:
    """From a LaserScan and its frame's 4x4 pose on the body, whichever way that is turned."""
    x, y, z = scanner_to_body[:3, 3].tolist()
    try:
        position = (x, y, z if z > 0 else _USUAL_SCANNER_HEIGHT)
        mount = Mount.from_optical_pose(scanner_to_body[:3, :3] @ Mount(z=1).rotation, position)
    except ValueError as error:
        raise ValueError(f"TF misplaces the scanner on the robot: {explain(error)}") from error
    scan = PlanarScan(
        np.array(message.ranges, float),
        message.angle_min,
        message.angle_increment,
        mount,
        stamp,
        range_max=message.range_max or np.inf,  # Some drivers leave it at 0.
        range_min=message.range_min,
        time_increment=message.time_increment,
    )
    if np.isnan(scan.ends()).all():
        raise ValueError("the scan holds no valid range")
    return scan


def _decompressed(label: str, data: bytes) -> Array:
    """The label decides the unit: the header claims inverse depth even for plain millimetres."""
    encoding, _, codec = label.partition(";")
    kind = known(encoding, DEPTH_TYPES, "compressed depth")
    is_plain_png = kind == "u2" and data.startswith(b"\x89PNG")  # from the compressed transport
    payload = data if is_plain_png else data[_CODEC_HEADER.size :]
    is_depth_codec = is_plain_png or not codec or "compressedDepth" in codec
    if len(payload) < _RVL_HEADER.size or not is_depth_codec:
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
    check_pixels(width, height)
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
