"""Reads a map of format version 1: `map.json`, with its `keyframes/` and `learned/` folders."""

import json
import zlib
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Base64Bytes

from pathlift_core.common.settings import Settings, explain
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.io.files import check_size
from pathlift_core.routes.map.closures import closure
from pathlift_core.routes.map.contents import MAX_PART_BYTES, AnyCamera, MapContents, check_count
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.layout import lay_out
from pathlift_core.routes.map.zones import Zone, Zones

INDEX = "map.json"
_MAX_INDEX_BYTES = 30_000_000

_Triple = tuple[float, float, float]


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

    def edge(self) -> Edge:
        covariance = np.array(self.covariance or np.full((3, 3), np.nan))
        pose = self.pose and UncertainPose(Pose(*self.pose), covariance)
        return Edge(self.start, self.end, pose, self.one_way)


class _Index(Settings):
    format: str
    version: int
    places: dict[str, int]
    keyframes: list[_KeyframeRecord]
    edges: list[_EdgeRecord]


class _Revision(Settings):
    """The mounts are in the body frame of the taught keyframe."""

    version: Literal[1] = 1
    taught_crc32: int  # of that keyframe's image
    own_crc32: int  # of the image and the depth here
    jpeg: Base64Bytes
    camera: AnyCamera
    mount: Mount
    depth_png: Base64Bytes
    depth_camera: AnyCamera
    depth_mount: Mount


def read(folder: Path, *, with_views: bool = True) -> MapContents:
    """A damaged keyframe loses its image or its depth. Its edges stay, and bridge it."""
    path = folder / INDEX
    check_size(path, _MAX_INDEX_BYTES)
    try:
        index = _parse_index(path.read_text(encoding="utf-8-sig"))
        contents = MapContents(places=dict(index.places))
        for number, record in enumerate(index.keyframes):
            if not with_views:
                contents.keyframes.append(Keyframe())
                continue
            stem = folder / "keyframes" / str(number)
            jpeg = _read_file(stem.with_suffix(".jpg"), record.image_crc32, contents.damage)
            png = _read_file(stem.with_suffix(".png"), record.depth_crc32, contents.damage)
            depth = (png, record.depth_camera, record.depth_mount)
            contents.keyframes.append(Keyframe(jpeg, record.camera, record.mount, *depth))
        for edge in index.edges:
            contents.graph.add(edge.edge())
        contents.check()
        closed = compress(contents.graph.edges, (edge.closed for edge in index.edges))
        contents.zones = _closures(contents, list(closed))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read the map {path}: {explain(error)}") from error
    _read_revisions(folder / "learned", contents, with_views)
    return contents


def changed_at(folder: Path) -> int:
    """In nanoseconds since 1970."""
    paths = (folder / INDEX, folder / "keyframes")
    return max((path.stat().st_mtime_ns for path in paths if path.exists()), default=0)


def set_aside(folder: Path) -> None:
    """Move its files to `version-1/`, where they are still a map that the user may keep."""
    aside = folder / "version-1"
    aside.mkdir(exist_ok=True)
    for name in ("keyframes", "learned", "map.before-edit.json", INDEX):
        if (folder / name).exists() and not (aside / name).exists():
            (folder / name).rename(aside / name)


def _parse_index(text: str) -> _Index:
    content = json.loads(text)
    if not isinstance(content, dict) or content.get("format") != "pathlift-route-map":
        raise ValueError("it is not a PathLift route map")
    if content.get("version") != 1:
        raise ValueError(f"it has version {content.get('version')!s:.20}, and should have 1")
    if isinstance(content.get("keyframes"), list):
        check_count(len(content["keyframes"]))
    return _Index.model_validate(content)


def _closures(contents: MapContents, closed: list[Edge]) -> list[Zone]:
    """Version 1 closed edges. The floor under them is closed, to other drives too."""
    runs: list[list[Edge]] = []
    for edge in sorted((e for e in closed if e.end == e.start + 1), key=lambda edge: edge.start):
        if not runs or runs[-1][-1].end != edge.start:
            runs.append([])
        runs[-1].append(edge)
    zones = [zone for run in runs for zone in closure(run[0].start, run)]
    graph = contents.graph
    along_runs = Zones(zones, graph, lambda: lay_out(len(contents.keyframes), graph.edges))
    joins = [e for e in closed if e.end != e.start + 1 and e not in along_runs.barred.edges]
    return zones + [zone for join in joins for zone in closure(join.start, [join])]


def _read_file(path: Path, crc32: int | None, damage: list[str]) -> bytes:
    if crc32 is None:
        return b""
    try:
        check_size(path, MAX_PART_BYTES)
        content = path.read_bytes()
    except (OSError, ValueError):
        content = b""
    if content and zlib.crc32(content) == crc32:
        return content
    damage.append(f"keyframe {path.stem} is bridged, as {path} is missing or damaged")
    return b""


def _read_revisions(folder: Path, contents: MapContents, with_views: bool) -> None:
    """For a file that cannot be used, the taught keyframe stands."""
    present = set(folder.glob("*.json"))
    for number, taught in enumerate(contents.keyframes if present else ()):
        path = folder / f"{number}.json"
        try:
            if path in present:
                contents.revisions[number] = _read_revision(path, taught) if with_views else taught
        except (OSError, ValueError) as error:
            contents.damage.append(f"{path} is passed over: {explain(error):.200}")


def _read_revision(path: Path, taught: Keyframe) -> Keyframe:
    check_size(path, MAX_PART_BYTES)
    values = dict(_Revision.model_validate_json(path.read_bytes()))
    del values["version"]
    sums = values.pop("taught_crc32"), values.pop("own_crc32")
    revised = Keyframe(**values)
    if sums != (zlib.crc32(taught.jpeg), zlib.crc32(revised.jpeg + revised.depth_png)):
        raise ValueError("it is damaged, or from another map")
    return revised
