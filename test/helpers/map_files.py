"""Reaches into a route map's file, as damage or a hand would."""

import resource
import sqlite3
from contextlib import closing, contextmanager


@contextmanager
def room_for(size):
    """As a full disk: no file may grow beyond that many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / "map.sqlite")) as database:
        database.executescript(script)
