"""Keyframes to and from the tables `views`, `parts` and `sensors`."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from pathlift_core.common.settings import Settings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import Mount
from pathlift_core.routes.map.contents import MAX_PART_BYTES, AnyCamera
from pathlift_core.routes.map.keyframe import Keyframe

_RANGE = np.dtype("<f4")  # m
_CAMERA_FIELDS = {
    "image": ("jpeg", "camera", "mount"),
    "depth": ("depth_png", "depth_camera", "depth_mount"),
}
_STAMP: TypeAdapter[float | None] = TypeAdapter(float | None)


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

    def read(self, view: int) -> tuple[Keyframe, list[str]]:
        """The keyframe, and the kinds of its parts that are damaged and so left out."""
        found = self._database.execute("SELECT stamp FROM views WHERE id = ?", (view,)).fetchone()
        stamp = _STAMP.validate_python(found and found[0])
        values: dict[str, Any] = {"stamp": math.nan if stamp is None else stamp}
        lost = [] if found else ["view"]
        parts = self._database.execute("SELECT id, kind FROM parts WHERE view = ?", (view,))
        for number, kind in parts.fetchall():
            try:
                part = self._part(number, kind)
                values |= self._fields(part)
            except (sqlite3.DatabaseError, ValueError):
                part = None
            if not (part and part.content):
                lost.append(f"{kind!s:.20}")
        return Keyframe(**values), lost

    def _part(self, number: int, kind: str) -> Part:
        """Each is asked for by itself, so that a bad page of the file costs only what is on it."""
        found = self._database.execute(
            "SELECT json, stamp, crc32, content FROM parts JOIN sensors ON sensor = sensors.id"
            " WHERE parts.id = ? AND length(content) <= ? AND typeof(content) = 'blob'",
            (number, MAX_PART_BYTES),
        )
        for sensor, stamp, crc32, content in found:
            return Part(kind, sensor, stamp, content if zlib.crc32(content) == crc32 else b"")
        raise ValueError("it is missing")

    def _fields(self, part: Part) -> dict[str, Any]:
        if part.kind == "scan":
            ranges = np.frombuffer(part.content, _RANGE)
            scanner = vars(self._scanner(part.sensor))
            return {"planar": PlanarScan(ranges, stamp=part.stamp or 0.0, **scanner)}
        if part.kind not in _CAMERA_FIELDS:
            raise ValueError("its kind is unknown")
        seen_by = self._camera(part.sensor)
        values = (part.content, seen_by.camera, seen_by.mount)
        return dict(zip(_CAMERA_FIELDS[part.kind], values, strict=True))
