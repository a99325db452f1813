"""Reaches into a route map's file, as damage or a hand would."""

import sqlite3
from contextlib import closing


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / "map.sqlite")) as database:
        database.executescript(script)
