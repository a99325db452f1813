"""Keyframes to and from the tables `views`, `parts` and `sensors`."""

import math
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from pathlift_core.common.settings import Settings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import Mount
from pathlift_core.routes.map.contents import MAX_PART_BYTES, AnyCamera
from pathlift_core.routes.map.keyframe import Keyframe

_RANGE = np.dtype("<f4")  # m
_PARTS = TypeAdapter(
    list[tuple[int, int, Literal["image", "depth", "scan"], str, float | None, int]]
)
_STAMPS = TypeAdapter(dict[int, float | None])


class _MountedCamera(Settings):
    camera: AnyCamera
    mount: Mount


class _Scanner(Settings):
    mount: Mount
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float = math.inf
    time_increment: float


class Part(NamedTuple):
    kind: str
    sensor: str  # as JSON
    stamp: float | None  # s, if it has one of its own
    content: bytes


def parts_of(keyframe: Keyframe) -> Iterator[Part]:
    """A camera whose picture was lost gives an empty part, which reads back as damage."""
    if keyframe.camera and keyframe.mount:
        yield Part("image", _camera_json(keyframe.camera, keyframe.mount), None, keyframe.jpeg)
    if keyframe.depth_camera and keyframe.depth_mount:
        sensor = _camera_json(keyframe.depth_camera, keyframe.depth_mount)
        yield Part("depth", sensor, None, keyframe.depth_png)
    if scan := keyframe.planar:
        values = {name: getattr(scan, name) for name in _Scanner.model_fields}
        scanner = _Scanner(**{name: value for name, value in values.items() if value != math.inf})
        sensor = scanner.model_dump_json(exclude_unset=True)
        yield Part("scan", sensor, float(scan.stamp), scan.ranges.astype(_RANGE).tobytes())


@lru_cache(maxsize=16)
def _camera_json(camera: AnyCamera, mount: Mount) -> str:
    return _MountedCamera(camera=camera, mount=mount).model_dump_json()


def add_view(database: sqlite3.Connection, keyframe: Keyframe) -> int:
    """Returns its id."""
    view = database.execute("INSERT INTO views VALUES (NULL, ?)", (float(keyframe.stamp),))
    assert view.lastrowid is not None
    for kind, sensor, stamp, content in parts_of(keyframe):
        if len(content) > MAX_PART_BYTES:
            raise ValueError(f"a keyframe's {kind} may take at most {MAX_PART_BYTES} bytes")
        database.execute("INSERT OR IGNORE INTO sensors VALUES (NULL, ?)", (sensor,))
        database.execute(
            "INSERT INTO parts VALUES (NULL, ?, ?, (SELECT id FROM sensors WHERE json=?), ?, ?, ?)",
            (view.lastrowid, kind, sensor, stamp, zlib.crc32(content), content),
        )
    return view.lastrowid


def forget_learned(database: sqlite3.Connection, taught: int) -> None:
    """Delete what was learned in place of that view."""
    learned = "(SELECT view FROM learned WHERE taught = ?)"
    database.execute(f"DELETE FROM parts WHERE view = {learned}", (taught,))
    database.execute(f"DELETE FROM views WHERE id = {learned}", (taught,))
    database.execute("DELETE FROM learned WHERE taught = ?", (taught,))


class ViewReader:
    """Keyframes that have equal cameras and mounts share them."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._camera = cache(_MountedCamera.model_validate_json)
        self._scanner = cache(_Scanner.model_validate_json)
        self._stamps = _STAMPS.validate_python(dict(database.execute("SELECT * FROM views")))
        rows = database.execute(
            "SELECT view, parts.id, kind, json, stamp, crc32"
            " FROM parts LEFT JOIN sensors ON sensor = sensors.id"
        )
        self._parts: dict[int, list[Any]] = defaultdict(list)
        for view, *part in _PARTS.validate_python(rows.fetchall()):
            self._parts[view].append(part)

    def read(self, view: int) -> tuple[Keyframe, list[str]]:
        """The keyframe, and the kinds of its parts that are damaged and so left out."""
        stamp = self._stamps.get(view)
        values: dict[str, Any] = {"stamp": math.nan if stamp is None else stamp}
        lost = [] if view in self._stamps else ["view"]
        for number, kind, sensor, own_stamp, crc32 in self._parts[view]:
            content = self._content(number, crc32)
            if not content:
                lost.append(kind)
            if kind == "image":
                seen_by = self._camera(sensor)
                values.update(jpeg=content, camera=seen_by.camera, mount=seen_by.mount)
            elif kind == "depth":
                seen_by = self._camera(sensor)
                values.update(
                    depth_png=content, depth_camera=seen_by.camera, depth_mount=seen_by.mount
                )
            elif content:
                ranges = np.frombuffer(content, _RANGE)
                scanner = vars(self._scanner(sensor))
                values["planar"] = PlanarScan(ranges, stamp=own_stamp or 0.0, **scanner)
        return Keyframe(**values), lost

    def _content(self, number: int, crc32: int) -> bytes:
        """Each is asked for by itself, so that a bad page of the file costs only one."""
        query = "SELECT content FROM parts WHERE id = ? AND length(content) <= ?"
        try:
            (content,) = self._database.execute(query, (number, MAX_PART_BYTES)).fetchone() or [0]
        except sqlite3.DatabaseError:
            return b""
        return content if isinstance(content, bytes) and zlib.crc32(content) == crc32 else b""
