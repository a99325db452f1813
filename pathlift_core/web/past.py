"""Looking back: the goal log by day, and the incidents."""

import os
import tarfile
from collections import defaultdict
from collections.abc import Generator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from pathlift_core.replay.incident import INDEX
from pathlift_core.rounds import goal_log
from pathlift_core.rounds.goal_log import Entry, GoalEntry, LapEntry
from pathlift_core.rounds.report import trouble_spots

Days = dict[str, list[Entry]]
_CHUNK = 1 << 16  # bytes
_LONGEST_REASON = 4000  # bytes


def read_days(folder: Path) -> Days:
    """By the robot's date, newest first."""
    found = [path.stat() for name in goal_log.FILES if (path := folder / name).is_file()]
    return _days(folder, tuple((one.st_size, one.st_mtime_ns) for one in found)) if found else {}


@lru_cache(maxsize=1)
def _days(folder: Path, _revision: object) -> Days:
    days = defaultdict(list)
    for entry in sorted(goal_log.read_log(folder), key=lambda entry: entry.time, reverse=True):
        days[entry.time.date().isoformat()].append(entry)
    return dict(days)


def day_of(entries: list[Entry], map_folder: Path | None) -> dict[str, Any]:
    """Its troubles are those on that map, as only they can be drawn on it."""
    goals = [entry for entry in entries if isinstance(entry, GoalEntry)]
    here = {name for name in {goal.map for goal in goals} if Path(name).absolute() == map_folder}
    return {
        "metres": round(sum(goal.metres for goal in goals), 1),
        "goals": [goal.model_dump(mode="json", exclude={"version", "kind"}) for goal in goals],
        "laps": [
            entry.model_dump(mode="json", exclude={"version", "kind"})
            for entry in entries
            if isinstance(entry, LapEntry)
        ],
        "troubles": [
            spot.model_dump() | {"times": times}
            for name, spot, times in trouble_spots(goals)
            if name in here
        ],
    }


def read_incidents(folder: Path) -> dict[str, dict[str, Any]]:
    """By name, newest first. Only a name that is listed here ever becomes a path."""
    incidents = []
    for index in folder.glob(f"[!.]*/{INDEX}"):
        with suppress(OSError):  # It may be deleted to make room.
            if not index.parent.is_symlink():
                incidents.append(_incident(index.parent))
    incidents.sort(key=lambda one: one["time"], reverse=True)
    return {one["name"]: one for one in incidents}


def _incident(folder: Path) -> dict[str, Any]:
    with open_plain(folder / "reason.txt") as file:
        first, _, errand = file.read(_LONGEST_REASON).decode(errors="replace").partition("\n")
    code, _, reason = first.partition(": ")
    time = datetime.fromtimestamp((folder / INDEX).lstat().st_mtime).astimezone()
    return {
        "name": folder.name,
        "time": time.isoformat(),
        "code": code,
        "reason": reason,
        "errand": errand.strip(),
        "bytes": sum(path.stat().st_size for path in _plain_files(folder)),
    }


def open_plain(path: Path) -> BinaryIO:
    """A link could lead out of the folder, so none is followed."""
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def as_tar(folder: Path) -> Generator[bytes, None, None]:
    """In pieces, so that a large bag takes little memory. It is compressed already."""
    for path in _plain_files(folder):
        with open_plain(path) as file:
            found = os.fstat(file.fileno())
            member = tarfile.TarInfo(f"{folder.name}/{path.name}")
            member.size, member.mtime = found.st_size, int(found.st_mtime)
            yield member.tobuf()
            while chunk := file.read(_CHUNK):
                yield chunk
            yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _plain_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and not path.is_symlink())
