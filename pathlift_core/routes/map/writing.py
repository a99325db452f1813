"""Writes a route map's folder. Each call reaches the disk whole, or not at all."""

import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import atomic_write
from pathlift_core.routes.map import version_1
from pathlift_core.routes.map.contents import MAX_KEYFRAMES, MapContents, check_edges
from pathlift_core.routes.map.database import FILE, reading, writing
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.history import History, begin_change, make_current
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.layout import lay_out
from pathlift_core.routes.map.storage import (
    ZONES,
    Places,
    is_route_map,
    is_version_1,
    read_contents,
    taught_views,
)
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.map.view_rows import ViewReader, add_view, forget_learned, parts_of
from pathlift_core.routes.map.zones import Zone


class MapWriter:
    """One drive or edit, which holds the folder against other writers until it is closed.

    It enters the history with its first write. `contents` is the map as it was found, for the
    caller to keep up to date. An empty or missing folder becomes an empty map.
    """

    def __init__(
        self, folder: Path, kind: str = "drive", summary: str = "", *, with_views: bool = True
    ) -> None:
        self.path = folder
        self.summary = summary  # for the history
        self._kind = kind
        self._change: int | None = None
        self._lock: _Hold | None = _Hold(folder)
        try:
            self.contents, self._numbers = self._read(with_views)
            self._count = len(self.contents.keyframes)
            self._next_edge = max(self._numbers.values(), default=-1) + 1
            self._places = dict(self.contents.places), dict(self.contents.stations)
            # Readers have seen this layout, so it is stored before anything can alter it.
            self._stored_poses = len(self.contents.poses)
            poses = lay_out(self._count, self.contents.graph.edges, self.contents.poses)
            self.contents.poses = [Pose(*pose) for pose in poses.tolist()]
            self._unstored_poses = poses[self._stored_poses :]
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._lock is not None

    def write(
        self,
        keyframe: Keyframe | None = None,
        edges: Sequence[Edge] = (),
        *,
        removed: Iterable[Edge] = (),
        places: Mapping[str, int] | None = None,
        stations: Mapping[str, Tolerance] | None = None,
        zones: list[Zone] | None = None,
    ) -> None:
        """Add a keyframe and edges, take edges out, and replace all the places, stations or zones.

        To replace an edge, remove it and add another in one call. Those removed are the very
        objects that were written, or that `contents` held.
        """
        if keyframe is not None and self._count >= MAX_KEYFRAMES:
            raise ValueError(f"the map {self.path} is full, at {MAX_KEYFRAMES} keyframes")
        check_edges(list(edges))
        gone = {edge: self._numbers[edge] for edge in removed}
        added = {edge: number for number, edge in enumerate(edges, self._next_edge)}
        named = (
            self._places[0] if places is None else dict(places),
            self._places[1] if stations is None else dict(stations),
        )
        with self._changing() as (database, change):
            if keyframe is not None:
                _add_keyframe(database, change, self._count, keyframe)
            database.executemany(
                "REPLACE INTO edges (change, number) VALUES (?, ?)",
                [(change, number) for number in gone.values()],
            )
            _add_edges(database, change, added)
            _add_places(database, change, self._places, named)
            if zones is not None:
                _set_zones(database, change, zones)
        self._count += keyframe is not None
        self._next_edge += len(edges)
        for edge in gone:
            del self._numbers[edge]
        self._numbers |= added
        self._places = named

    def finish(self, poses: Array, first: int) -> None:
        """End a drive, with the (N, 3) poses of all keyframes. Those from its first are stored."""
        if self._change is None:
            return
        with self._changing() as (database, change):
            _add_poses(database, change, first, poses[first:])
            database.execute("UPDATE changes SET finished = 1 WHERE id = ?", (change,))

    def move_keyframes(self, poses: Array) -> None:
        """Store a new layout of all the keyframes."""
        with self._changing() as (database, change):
            _add_poses(database, change, 0, poses)

    def close(self) -> None:
        if self._lock is not None:
            self._lock.close()
        self._lock = None

    def _read(self, with_views: bool) -> tuple[MapContents, dict[Edge, int]]:
        if is_version_1(self.path):
            contents = version_1.read(self.path, with_views=with_views)
            return contents, {edge: number for number, edge in enumerate(contents.graph.edges)}
        if not is_route_map(self.path):
            if any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise ValueError(
                    f"{self.path} is not empty, and holds no route map: choose another folder"
                )
            create_map(self.path, MapContents())
        with reading(self.path / FILE) as database:
            return read_contents(database, with_views=with_views)

    @contextmanager
    def _changing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        if not self.is_open:
            raise ValueError(f"the map {self.path} is closed")
        _migrate(self.path)
        with writing(self.path / FILE) as database:
            change = self._change
            if change is None:
                parent = History(database).current.number
                _add_poses(database, parent, self._stored_poses, self._unstored_poses)
                change = begin_change(database, self._kind, self.summary)
            yield database, change
            make_current(database, change)
        self._change = change


def create_map(folder: Path, contents: MapContents, changed_at: int | None = None) -> None:
    """Write a whole map, whose history starts there. The file appears only once it is complete."""
    for left_by_a_kill in folder.glob(".map.*.sqlite*"):
        left_by_a_kill.unlink()
    with atomic_write(folder / FILE) as scratch:
        scratch.touch()
        with writing(scratch, is_new=True) as database:
            change = begin_change(database, "start", "")
            for number, keyframe in enumerate(contents.keyframes):
                view = _add_keyframe(database, change, number, keyframe)
                if number in contents.revisions:
                    _add_learned(database, view, contents.revisions[number])
            edges = contents.graph.edges
            _add_edges(database, change, {edge: number for number, edge in enumerate(edges)})
            _add_places(database, change, ({}, {}), (contents.places, contents.stations))
            _set_zones(database, change, contents.zones)
            _add_poses(database, change, 0, lay_out(len(contents.keyframes), edges, contents.poses))
            database.execute("UPDATE state SET changed_at = coalesce(?, changed_at)", (changed_at,))
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)  # The new name must outlast a power cut.
    finally:
        os.close(descriptor)


def restore(folder: Path, choose: Callable[[History], int]) -> tuple[History, History]:
    """Make the map what it was after the chosen change. Returns the history before and after."""
    if is_version_1(folder):
        raise ValueError(f"the map {folder} has no history yet")
    with closing(_Hold(folder)), writing(folder / FILE) as database:
        before = History(database)
        make_current(database, choose(before))
        return before, History(database)


def write_revision(folder: Path, number: int, taught: Keyframe, revised: Keyframe) -> None:
    """Keep what a keyframe has learned, in place of what it learned before."""
    if is_version_1(folder):
        with closing(_Hold(folder)):
            _migrate(folder)
    with writing(folder / FILE) as database:
        views = taught_views(database, History(database))[number : number + 1]
        if not views or [*parts_of(ViewReader(database).read(views[0])[0])] != [*parts_of(taught)]:
            raise ValueError(f"keyframe {number} of {folder} is not the one that was loaded")
        forget_learned(database, views[0])
        _add_learned(database, views[0], revised)


def forget_revisions(folder: Path) -> None:
    """Go back to what was taught, at every keyframe."""
    with closing(_Hold(folder)):
        _migrate(folder)
        with writing(folder / FILE) as database:
            for (taught,) in database.execute("SELECT taught FROM learned").fetchall():
                forget_learned(database, taught)
            make_current(database, History(database).current.number)


class _Hold:
    """Keeps other writers off a folder. SQLite's own locks last for only one transaction."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self.close()
            raise ValueError(f"another recorder or editor has the map {folder} open") from error

    def close(self) -> None:
        os.close(self._descriptor)


def _migrate(folder: Path) -> None:
    """From version 1, if it is that. To a running reader it is no change."""
    if is_version_1(folder):
        create_map(folder, version_1.read(folder), version_1.changed_at(folder))
        with suppress(OSError):  # They are not read again, wherever they lie.
            version_1.set_aside(folder)


def _add_keyframe(
    database: sqlite3.Connection, change: int, number: int, keyframe: Keyframe
) -> int:
    view = add_view(database, keyframe)
    database.execute("INSERT INTO keyframes VALUES (?, ?, ?)", (change, number, view))
    return view


def _add_learned(database: sqlite3.Connection, taught: int, revised: Keyframe) -> None:
    database.execute("INSERT INTO learned VALUES (?, ?)", (taught, add_view(database, revised)))


def _add_edges(database: sqlite3.Connection, change: int, numbers: dict[Edge, int]) -> None:
    for edge, number in numbers.items():
        measure: list[float | None] = [None] * 9
        if edge.pose:
            measure = [*map(float, (*edge.pose.mean, *edge.pose.covariance[np.triu_indices(3)]))]
        ends = map(int, (edge.start, edge.end, edge.one_way))
        database.execute(
            f"REPLACE INTO edges VALUES (?{', ?' * 13})", (change, number, *ends, *measure)
        )


def _add_places(database: sqlite3.Connection, change: int, old: Places, new: Places) -> None:
    def row(name: str, places: Places) -> tuple[float | None, ...]:
        number, tolerance = places[0].get(name), places[1].get(name)
        if number is None:
            return None, None, None
        return int(number), *((tolerance.distance, tolerance.turn) if tolerance else (None, None))

    names = [*(name for name in old[0] if name not in new[0]), *new[0]]
    rows = [(change, name, *row(name, new)) for name in names if row(name, old) != row(name, new)]
    database.executemany("INSERT INTO places VALUES (NULL, ?, ?, ?, ?, ?)", rows)


def _set_zones(database: sqlite3.Connection, change: int, zones: list[Zone]) -> None:
    text = ZONES.dump_json(ZONES.validate_python(zones), exclude_defaults=True).decode()
    database.execute("REPLACE INTO zones VALUES (?, ?)", (change, text))


def _add_poses(database: sqlite3.Connection, change: int, first: int, poses: Array) -> None:
    rows = [(change, number, *pose) for number, pose in enumerate(poses.tolist(), first)]
    database.executemany("REPLACE INTO poses VALUES (?, ?, ?, ?, ?)", rows)
