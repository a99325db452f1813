"""A map's drives and edits, as a tree in which each change follows its parent."""

import sqlite3
import time
from itertools import takewhile
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter


class Change(NamedTuple):
    number: int
    parent: int | None
    kind: str  # start, drive or edit
    summary: str
    began_at: Annotated[float, Field(ge=0, le=1e11)]  # s since 1970
    is_finished: bool


_CHANGES = TypeAdapter(list[Change])


class History:
    """`changes` are all that were ever made, by number. `in_force` are those that make the map.

    `keyframes` has the first and the last that a change added, and `names` its places.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        rows = database.execute("SELECT * FROM changes ORDER BY id").fetchall()
        self.changes = {change.number: change for change in _CHANGES.validate_python(rows)}
        (number,) = database.execute("SELECT max(current) FROM state").fetchone()
        self.in_force = self.leading_to(number)
        counts = database.execute(
            "SELECT change, min(number), max(number) FROM keyframes GROUP BY change"
        )
        self.keyframes = {change: (first, last) for change, first, last in counts}
        self.names: dict[int, list[str]] = {}
        for change, name in database.execute("SELECT change, name FROM places WHERE keyframe >= 0"):
            self.names.setdefault(change, []).append(name)

    @property
    def current(self) -> Change:
        return self.in_force[-1]

    @property
    def condition(self) -> str:
        """SQL that picks the rows in force."""
        return f"change IN ({', '.join(str(change.number) for change in self.in_force)})"

    @property
    def drives(self) -> list[range]:
        """The keyframes of each that is in force."""
        spans = (self.keyframes.get(change.number) for change in self.in_force)
        return [range(first, last + 1) for first, last in filter(None, spans)]

    @property
    def unfinished(self) -> list[int]:
        """The drives since the last one that was finished, oldest first."""
        drives = [change for change in self.in_force if change.kind != "edit"]
        return [one.number for one in takewhile(lambda c: not c.is_finished, drives[::-1])][::-1]

    def leading_to(self, number: int) -> list[Change]:
        """That change and its ancestors, oldest first."""
        if number not in self.changes:
            raise ValueError(f"the map's history has no change {number!r:.20}")
        line = [self.changes[number]]
        while (parent := line[-1].parent) is not None:
            if parent not in self.changes or parent >= line[-1].number:
                raise ValueError("the map's history is damaged")
            line.append(self.changes[parent])
        return line[::-1]

    def after_redo(self) -> int:
        """The change that was last undone from here."""
        undone = [n for n, change in self.changes.items() if change.parent == self.current.number]
        if not undone:
            raise ValueError("there is nothing to redo")
        return undone[-1]

    def after_undo(self) -> int:
        if self.current.parent is None:
            raise ValueError("there is nothing to undo")
        return self.current.parent


def begin_change(database: sqlite3.Connection, kind: str, summary: str) -> int:
    """It follows the current change, and becomes that. Returns its number."""
    added = database.execute(
        "INSERT INTO changes VALUES (NULL, (SELECT current FROM state), ?, ?, ?, ?)",
        (kind, summary, time.time(), kind != "drive"),
    )
    assert added.lastrowid is not None
    make_current(database, added.lastrowid)
    return added.lastrowid


def make_current(database: sqlite3.Connection, number: int) -> None:
    """Running readers take this as the sign to load the map again."""
    database.execute("DELETE FROM state")
    database.execute("INSERT INTO state VALUES (?, ?)", (number, time.time_ns()))
