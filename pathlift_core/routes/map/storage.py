"""A route map's folder: `map.json`, and each keyframe's image and depth in `keyframes/`.

A keyframe's files are written first, and count only once `map.json` has been replaced by one that
lists them. So an interruption loses at most that keyframe.
"""

import fcntl
import json
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, ValidationError, model_validator

from pathlift_core.common.settings import Settings, explain
from pathlift_core.geometry.cameras import DoubleSphereCamera, EquirectangularCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.io.files import check_size, write_durably
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.keyframe import Keyframe

FORMAT = "pathlift-route-map"
VERSION = 1
INDEX = "map.json"
BACKUP = "map.before-edit.json"
KEYFRAMES = "keyframes"
MAX_KEYFRAMES = 10_000
_MAX_INDEX_BYTES = 30_000_000
_MAX_FILE_BYTES = 1_000_000

AnyCamera = PinholeCamera | DoubleSphereCamera | EquirectangularCamera
_Number = Annotated[float, Field(ge=-1e4, le=1e4)]
_Triple = tuple[_Number, _Number, _Number]


class _KeyframeRecord(Settings):
    camera: AnyCamera
    mount: Mount
    image_crc32: int
    depth_camera: AnyCamera | None = None
    depth_mount: Mount | None = None
    depth_crc32: int | None = None


class _EdgeRecord(Settings):
    start: int
    end: int
    pose: _Triple | None = None
    covariance: tuple[_Triple, _Triple, _Triple] | None = None
    one_way: bool = False
    closed: bool = False

    @classmethod
    def of(cls, edge: Edge) -> "_EdgeRecord":
        values = {"start": edge.start, "end": edge.end, "one_way": edge.one_way}
        values["closed"] = edge.is_closed
        if edge.pose is None:
            return cls.model_validate(values)
        pose = np.round(edge.pose.mean, 4).tolist()
        covariance = np.round(edge.pose.covariance, 7).tolist()
        return cls.model_validate({**values, "pose": pose, "covariance": covariance})

    def edge(self) -> Edge:
        pose = self.pose and UncertainPose(Pose(*self.pose), np.array(self.covariance))
        return Edge(self.start, self.end, pose, self.one_way, is_closed=self.closed)

    @model_validator(mode="after")
    def _has_a_covariance(self) -> "_EdgeRecord":
        if self.pose and not (self.covariance and np.linalg.eigvalsh(self.covariance)[0] > -1e-6):
            raise ValueError("an edge's pose needs a covariance that is not negative")
        return self


class _Index(Settings):
    format: Literal["pathlift-route-map"] = "pathlift-route-map"
    version: int = VERSION
    places: dict[str, int]
    keyframes: list[_KeyframeRecord]
    edges: list[_EdgeRecord]

    @model_validator(mode="after")
    def _names_its_own_keyframes(self) -> "_Index":
        ends = [end for edge in self.edges for end in (edge.start, edge.end)]
        for number in (*self.places.values(), *ends):
            if not 0 <= number < len(self.keyframes):
                raise ValueError(f"it has no keyframe {number}")
        return self


@dataclass
class MapContents:
    keyframes: list[Keyframe] = field(default_factory=list)
    graph: RouteGraph = field(default_factory=RouteGraph)
    places: dict[str, int] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)  # a line for each file that cannot be used
    poses: list[Pose] = field(default_factory=list)  # in the map frame, as far as laid out


def is_route_map(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def locked(folder: Path) -> int:
    """A descriptor that holds the folder against other writers, until it closes."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(descriptor)
        raise ValueError(f"another recorder or editor has the map {folder} open") from error
    return descriptor


class MapFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = _Index(places={}, keyframes=[], edges=[])

    def read(self) -> MapContents:
        """A damaged keyframe loses its image or its depth. Its edges stay, and bridge it."""
        self._index = self._read_index()
        contents = MapContents(places=dict(self._index.places))
        for number, record in enumerate(self._index.keyframes):
            jpeg = self._read_file(f"{number}.jpg", record.image_crc32, contents.damage)
            png = self._read_file(f"{number}.png", record.depth_crc32, contents.damage)
            depth = (png, record.depth_camera, record.depth_mount)
            contents.keyframes.append(Keyframe(jpeg, record.camera, record.mount, *depth))
        for edge in self._index.edges:
            contents.graph.add(edge.edge())
        return contents

    def write(self, places: dict[str, int], keyframe: Keyframe | None = None, *edges: Edge) -> None:
        """Replace the places, and add a keyframe and edges: all of that, or nothing."""
        keyframes = self._index.keyframes
        if keyframe is not None:
            keyframes = [*keyframes, self._write_keyframe(len(keyframes), keyframe)]
        records = [*self._index.edges, *map(_EdgeRecord.of, edges)]
        changes = {"places": dict(places), "keyframes": keyframes, "edges": records}
        self._commit(self._index.model_copy(update=changes))

    def rewrite(self, places: dict[str, int], edges: list[Edge]) -> None:
        """Replace the places and all the edges. The index as it was is kept beside it."""
        write_durably(self.path / BACKUP, (self.path / INDEX).read_bytes())
        changes = {"places": dict(places), "edges": list(map(_EdgeRecord.of, edges))}
        self._commit(self._index.model_copy(update=changes))

    def _commit(self, index: _Index) -> None:
        write_durably(self.path / INDEX, index.model_dump_json(exclude_none=True).encode())
        self._index = index

    def _write_keyframe(self, number: int, keyframe: Keyframe) -> _KeyframeRecord:
        if number >= MAX_KEYFRAMES:
            raise ValueError(f"the map {self.path} is full, at {MAX_KEYFRAMES} keyframes")
        write_durably(self.path / KEYFRAMES / f"{number}.jpg", keyframe.jpeg)
        if keyframe.depth_png:
            write_durably(self.path / KEYFRAMES / f"{number}.png", keyframe.depth_png)
        names = ("camera", "mount", "depth_camera", "depth_mount")
        return _KeyframeRecord(
            image_crc32=zlib.crc32(keyframe.jpeg),
            depth_crc32=zlib.crc32(keyframe.depth_png) if keyframe.depth_png else None,
            **{name: getattr(keyframe, name) for name in names},
        )

    def _read_index(self) -> _Index:
        path = self.path / INDEX
        check_size(path, _MAX_INDEX_BYTES)
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise ValueError(f"{path} is not a PathLift route map")
        if content.get("version") != VERSION:
            raise ValueError(
                f"{path} has version {content.get('version')!s:.20},"
                f" and this PathLift reads version {VERSION}"
            )
        keyframes = content.get("keyframes")
        if isinstance(keyframes, list) and len(keyframes) > MAX_KEYFRAMES:
            raise ValueError(
                f"{path} has {len(keyframes)} keyframes, and a map may have at most {MAX_KEYFRAMES}"
            )
        try:
            return _Index.model_validate(content)
        except ValidationError as error:
            raise ValueError(f"{path} is damaged: {explain(error)}") from error

    def _read_file(self, name: str, crc32: int | None, damage: list[str]) -> bytes:
        if crc32 is None:
            return b""
        path = self.path / KEYFRAMES / name
        try:
            check_size(path, _MAX_FILE_BYTES)
            content = path.read_bytes()
        except (OSError, ValueError):
            content = b""
        if content and zlib.crc32(content) == crc32:
            return content
        damage.append(f"keyframe {path.stem} is bridged, as {path} is missing or damaged")
        return b""
