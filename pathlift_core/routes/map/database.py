"""The SQLite file that holds a route map, and its tables.

Each drive or edit is a change. It adds rows of its own, and alters none of an earlier change. The
map is the rows of the current change and its ancestors, where a later row overrides an earlier one
for the same thing. So undoing only moves `state.current`, and nothing is ever lost by it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pathlift_core.common.settings import explain

FILE = "map.sqlite"
VERSION = 2
_APPLICATION_ID = int.from_bytes(b"PLrm", "big")
_PATIENCE = 20.0  # s to wait for another process's transaction

# A file must have exactly these, so any change to them needs a new version.
_TABLES = (
    # One row. `changed_at` is in ns since 1970, and learning leaves it alone.
    "state (current INTEGER NOT NULL, changed_at INTEGER NOT NULL)",
    # `kind` is start, drive or edit. `began_at` is in s since 1970.
    "changes (id INTEGER PRIMARY KEY, parent INTEGER, kind TEXT NOT NULL, summary TEXT NOT NULL,"
    " began_at REAL NOT NULL, finished INTEGER NOT NULL)",
    # A view is what the sensors saw at one moment. Its parts are an image, a depth image and a
    # scan. SQLite does not notice a flipped bit, so each has a checksum.
    "views (id INTEGER PRIMARY KEY, stamp REAL)",
    "sensors (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE)",
    "parts (id INTEGER PRIMARY KEY, view INTEGER NOT NULL, kind TEXT NOT NULL,"
    " sensor INTEGER NOT NULL, stamp REAL, crc32 INTEGER NOT NULL, content BLOB NOT NULL,"
    " UNIQUE (view, kind))",
    "keyframes (change INTEGER, number INTEGER, view INTEGER NOT NULL,"
    " PRIMARY KEY (change, number)) WITHOUT ROWID",
    # In the map frame.
    "poses (change INTEGER, keyframe INTEGER, x REAL NOT NULL, y REAL NOT NULL, yaw REAL NOT NULL,"
    " PRIMARY KEY (change, keyframe)) WITHOUT ROWID",
    # The pose of `end` in the body frame of `start`, and the upper half of its covariance.
    # A row with no `start` removes the edge of that number.
    "edges (change INTEGER, number INTEGER, start INTEGER, end INTEGER, one_way INTEGER,"
    " x REAL, y REAL, yaw REAL, xx REAL, xy REAL, xyaw REAL, yy REAL, yyaw REAL, yawyaw REAL,"
    " PRIMARY KEY (change, number)) WITHOUT ROWID",
    # A row with no keyframe removes the name. One with a tolerance, in m and rad, is a station.
    "places (id INTEGER PRIMARY KEY, change INTEGER NOT NULL, name TEXT NOT NULL,"
    " keyframe INTEGER, distance REAL, turn REAL)",
    # All of them, as JSON, for each change that altered any.
    "zones (change INTEGER PRIMARY KEY, json TEXT NOT NULL)",
    # The view that is used in place of a taught one. It is no part of the history.
    "learned (taught INTEGER PRIMARY KEY, view INTEGER NOT NULL)",
)
_SCHEMA = [f"CREATE TABLE {table}" for table in _TABLES]


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One state of the file, whoever writes meanwhile. Any fault becomes a ValueError."""
    try:
        with _transaction(path, "BEGIN") as database:
            _check(database)
            yield database
    except (sqlite3.Error, ValueError) as error:
        raise ValueError(f"cannot read the map {path}: {explain(error)}") from error


@contextmanager
def writing(path: Path, *, is_new: bool = False) -> Iterator[sqlite3.Connection]:
    """All that the block writes reaches the disk, or none of it."""
    try:
        with _transaction(path, "BEGIN IMMEDIATE") as database:
            if is_new:
                _create(database)
            _check(database)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise OSError(f"cannot write the map in {path.parent}: {error}") from error


@contextmanager
def _transaction(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    # A reader also asks to write, to roll back what a killed writer left. SQLite falls back to
    # reading alone. Its default journal, unlike a write-ahead log, works in a read-only folder.
    address = f"{path.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)) as database:
        for setting in ("trusted_schema = OFF", "cell_size_check = ON", "synchronous = FULL"):
            database.execute(f"PRAGMA {setting}")
        database.execute(begin)
        yield database  # Closing rolls back what was not committed.


def _create(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    for statement in _SCHEMA:
        database.execute(statement)


def _check(database: sqlite3.Connection) -> None:
    """A view, a trigger or a computed column would run the file's own SQL, so none is allowed."""
    if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        raise ValueError("it is not a PathLift route map")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != VERSION:
        raise ValueError(f"it has version {version}, and this PathLift reads up to {VERSION}")
    found = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    if {statement for (statement,) in found} != set(_SCHEMA):
        raise ValueError(f"its tables are not those of version {VERSION}")
