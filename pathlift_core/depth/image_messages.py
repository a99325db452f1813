"""The bytes of ROS's image messages, from rclpy or from a bag reader."""

import struct
import sys
import zlib
from types import SimpleNamespace
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import MAX_IMAGE_PIXELS

_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_BYTES = 8 * MAX_IMAGE_PIXELS


def known(encoding: str, table: dict[str, Any], name: str) -> Any:
    if encoding not in table:
        raise ValueError(f"{name} has the encoding {encoding!r}, not one of {', '.join(table)}")
    return table[encoding]


def pixel_view(message: Any, kind: str, channels: int) -> Array:
    """The message's own bytes as (height, width, channels), whatever its padding and byte order."""
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    pixel_size = channels * dtype.itemsize
    rows_fit = 0 < message.width * pixel_size <= message.step
    if not (rows_fit and 0 < message.height * message.step <= len(message.data)):
        raise ValueError(
            f"a {message.width}x{message.height} {message.encoding} image cannot have"
            f" a step of {message.step} and {len(message.data)} bytes of data"
        )
    check_pixels(message.width, message.height)
    shape = (message.height, message.width, channels)
    return np.ndarray(
        shape, dtype, message.data, strides=(message.step, pixel_size, dtype.itemsize)
    )


def check_pixels(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_IMAGE_PIXELS:
        raise ValueError(f"{width}x{height} is not from 1 px to {MAX_IMAGE_PIXELS / 1e6:g} Mpx")


def unzipped(message: Any) -> Any:
    """The Image inside a message of the zstd transport; any other message as it is."""
    if getattr(message, "format", "") != "zstd":
        return message
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    data = bytes(message.data)
    try:
        height, width, is_bigendian, step, length = _ZSTD_HEADER.unpack_from(data)
        start = _ZSTD_HEADER.size + length
        # Older releases of that transport write gzip.
        is_zstd = data.startswith(_ZSTD_MAGIC, start)
        unpacker = zstd.ZstdDecompressor() if is_zstd else zlib.decompressobj(zlib.MAX_WBITS + 32)
        pixels = unpacker.decompress(data[start:], min(2 * height * step + 1, _MAX_BYTES))
    except (struct.error, zlib.error, zstd.ZstdError) as error:
        raise ValueError(f"cannot unpack an image of the zstd transport: {error}") from error
    encoding = data[_ZSTD_HEADER.size : start].decode()
    layout = {"height": height, "width": width, "step": step, "is_bigendian": is_bigendian}
    return SimpleNamespace(encoding=encoding, data=pixels, **layout)
