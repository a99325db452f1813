"""An MCAP file that was cut short, and so has no index: its messages, as far as they go."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import DECOMPRESSORS

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA = 3
_CHANNEL = 4
_MESSAGE = 5
_CHUNK = 6
_RECORD = struct.Struct("<BQ")  # its kind and its length
_MESSAGE_HEADER = struct.Struct("<HIQQ")  # channel, sequence, and two times in ns
_CHUNK_HEADER = struct.Struct("<QQQI")  # two times, the size unpacked, and a checksum
_LONGEST_RECORD = 1_000_000_000  # bytes


def read_messages(path: Path) -> Iterator[tuple[str, str, int, bytes]]:
    """Each message's topic, type, time in nanoseconds, and bytes."""
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ValueError("it is no MCAP file")
        for kind, body in _records(file):
            if kind == _SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _text(body, 2)
            elif kind == _CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                channels[channel] = (_text(body, 4), types.get(schema, ""))
            elif kind == _MESSAGE:
                channel, _, time, _ = _MESSAGE_HEADER.unpack_from(body)
                yield (*channels[channel], time, body[_MESSAGE_HEADER.size :])


def _records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The whole ones, and those inside chunks too."""
    while len(head := file.read(_RECORD.size)) == _RECORD.size:
        kind, length = _RECORD.unpack(head)
        if not kind:  # After a power cut, a file may end in zeros.
            return
        body = file.read(min(length, _LONGEST_RECORD))
        if kind == _CHUNK:
            yield from _records(io.BytesIO(_unpacked(body, is_whole=len(body) == length)))
        elif len(body) == length:
            yield kind, body


def _unpacked(chunk: bytes, is_whole: bool) -> bytes:
    """Of a chunk that is both cut and compressed, nothing is left."""
    if len(chunk) < _CHUNK_HEADER.size + 4:
        return b""
    compression = _text(chunk, _CHUNK_HEADER.size)
    content = chunk[_CHUNK_HEADER.size + 4 + len(compression) + 8 :]
    if compression and not is_whole:
        return b""
    return DECOMPRESSORS[compression](content, _CHUNK_HEADER.unpack_from(chunk)[2])


def _text(body: bytes, offset: int) -> str:
    (length,) = struct.unpack_from("<I", body, offset)
    return body[offset + 4 : offset + 4 + length].decode()
