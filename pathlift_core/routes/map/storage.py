"""Reads a route map's folder. A writer may have it open meanwhile."""

import sqlite3
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat, TypeAdapter

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.map import version_1
from pathlift_core.routes.map.contents import MAX_ZONES, MapContents, check_count
from pathlift_core.routes.map.database import FILE, reading
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.history import History
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.names import folded
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.view_rows import ViewReader
from pathlift_core.routes.map.zones import Zone

ZONES: TypeAdapter[list[Zone]] = TypeAdapter(Annotated[list[Zone], Field(max_length=MAX_ZONES)])
_NUMBERS = TypeAdapter(dict[int, int])
_ENDS = TypeAdapter(list[tuple[int, int, bool]])
_MEASURES = TypeAdapter(list[tuple[float | None, ...]])
_PLACES = TypeAdapter(list[tuple[int, str, int | None, float | None, float | None]])
_POSES = TypeAdapter(list[tuple[int, FiniteFloat, FiniteFloat, FiniteFloat]])
Places = tuple[dict[str, int], dict[str, Tolerance]]  # the keyframes, and the stations' tolerances


def is_route_map(folder: Path) -> bool:
    return (folder / FILE).is_file() or is_version_1(folder)


def is_version_1(folder: Path) -> bool:
    return (folder / version_1.INDEX).is_file() and not (folder / FILE).is_file()


def read_map(folder: Path, *, with_views: bool = True) -> MapContents:
    """A damaged keyframe loses that part. Its edges stay, and bridge it.

    Without views the keyframes are empty, which is quicker.
    """
    if is_version_1(folder):
        contents = version_1.read(folder, with_views=with_views)
        if is_version_1(folder):  # Otherwise it was migrated while it was read.
            return contents
    with reading(folder / FILE) as database:
        return read_contents(database, with_views=with_views)[0]


def read_history(folder: Path) -> History | None:
    """A map of version 1 has none."""
    if is_version_1(folder):
        return None
    with reading(folder / FILE) as database:
        return History(database)


def read_zones(folder: Path) -> list[Zone]:
    """It is quick, however large the map."""
    with reading(folder / FILE) as database:
        return _zones(database, History(database))


def read_unfinished(folder: Path) -> tuple[int, Places] | None:
    """If the last drive was cut short: its first keyframe, and the places as it would have them."""
    if not (folder / FILE).is_file():
        return None
    with reading(folder / FILE) as database:
        history = History(database)
        firsts = [history.keyframes[n][0] for n in history.unfinished if n in history.keyframes]
        return (firsts[0], _places(database, history, history.unfinished)) if firsts else None


def changed_at(folder: Path) -> int:
    """When it was last taught or edited, in nanoseconds since 1970. Learning does not count."""
    if is_version_1(folder):
        return version_1.changed_at(folder)
    try:
        with reading(folder / FILE) as database:
            (stamp,) = database.execute("SELECT max(changed_at) FROM state").fetchone()
    except ValueError:
        stamp = None  # Loading it will name the fault.
    return stamp if isinstance(stamp, int) else (folder / FILE).stat().st_mtime_ns


def read_contents(
    database: sqlite3.Connection, *, with_views: bool = True
) -> tuple[MapContents, dict[Edge, int]]:
    """Also returns each edge's number in the file."""
    history = History(database)
    views = taught_views(database, history)
    contents = MapContents(poses=_poses(database, history))
    contents.places, contents.stations = _places(database, history)
    contents.zones = _zones(database, history)
    learned = _NUMBERS.validate_python(dict(database.execute("SELECT * FROM learned")))
    revised = {number: learned[view] for number, view in enumerate(views) if view in learned}
    if with_views:
        _read_views(ViewReader(database), views, revised, contents)
    else:
        contents.keyframes = [Keyframe()] * len(views)
        contents.revisions = dict.fromkeys(revised, Keyframe())
    edges = _edges(database, history)
    for edge in edges:
        contents.graph.add(edge)
    contents.check()
    return contents, edges


def taught_views(database: sqlite3.Connection, history: History) -> list[int]:
    """The id of each keyframe's view."""
    rows = f"FROM keyframes WHERE {history.condition}"
    check_count(database.execute(f"SELECT count(DISTINCT number) {rows}").fetchone()[0])
    views = dict(database.execute(f"SELECT number, view {rows} ORDER BY change, number"))
    if list(views) != list(range(len(views))):
        raise ValueError("some of its keyframes are missing")
    return list(_NUMBERS.validate_python(views).values())


def _read_views(
    reader: ViewReader, views: list[int], revised: dict[int, int], contents: MapContents
) -> None:
    for number, view in enumerate(views):
        keyframe, lost = reader.read(view)
        contents.keyframes.append(keyframe)
        contents.damage += [f"keyframe {number} is bridged, as its {k} is damaged" for k in lost]
    for number, view in revised.items():
        keyframe, lost = reader.read(view)
        if lost:
            contents.damage.append(f"what keyframe {number} learned is damaged, and passed over")
        else:
            contents.revisions[number] = keyframe


def _places(
    database: sqlite3.Connection, history: History, as_if_finished: Collection[int] = ()
) -> Places:
    """A drive that did not finish may be joined to nothing, so it takes no earlier name away."""
    places: dict[str, tuple[int, str, int, Tolerance | None]] = {}
    rows = database.execute(
        "SELECT change, name, keyframe, distance, turn FROM places"
        f" WHERE {history.condition} ORDER BY id"
    )
    for change, name, keyframe, distance, turn in _PLACES.validate_python(rows.fetchall()):
        key = folded(name)
        is_finished = history.changes[change].is_finished or change in as_if_finished
        if key in places and places[key][0] != change and not is_finished:
            continue
        places.pop(key, None)
        if keyframe is not None:
            places[key] = (change, name, keyframe, Tolerance.given(distance or 0, turn or 0))
    stations = {name: tolerance for _, name, _, tolerance in places.values() if tolerance}
    return {name: keyframe for _, name, keyframe, _ in places.values()}, stations


def _zones(database: sqlite3.Connection, history: History) -> list[Zone]:
    rows = database.execute(f"SELECT json FROM zones WHERE {history.condition} ORDER BY -change")
    return next((ZONES.validate_json(text) for (text,) in rows), [])


def _poses(database: sqlite3.Connection, history: History) -> list[Pose]:
    rows = database.execute(
        f"SELECT keyframe, x, y, yaw FROM poses WHERE {history.condition} ORDER BY change, keyframe"
    )
    poses = {number: Pose(*pose) for number, *pose in _POSES.validate_python(rows.fetchall())}
    if list(poses) != list(range(len(poses))):
        raise ValueError("some of its keyframes' poses are missing")
    return list(poses.values())


def _edges(database: sqlite3.Connection, history: History) -> dict[Edge, int]:
    found = database.execute(f"SELECT * FROM edges WHERE {history.condition} ORDER BY change, 2")
    latest = {row[1]: row[2:] for row in found}
    rows = {number: row for number, row in latest.items() if row[0] is not None}
    ends = _ENDS.validate_python([row[:3] for row in rows.values()])
    measures = _MEASURES.validate_python([row[3:] for row in rows.values()])
    values = np.array(measures, float).reshape(-1, 9)
    covariances = values[:, [[3, 4, 5], [4, 6, 7], [5, 7, 8]]]
    poses = [
        None if measure[0] is None else UncertainPose(Pose(*mean), covariance)
        for measure, mean, covariance in zip(
            measures, values[:, :3].tolist(), covariances, strict=True
        )
    ]
    return {
        Edge(start, end, pose, one_way): number
        for number, (start, end, one_way), pose in zip(rows, ends, poses, strict=True)
    }
