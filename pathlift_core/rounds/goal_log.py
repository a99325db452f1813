"""The log of goals, laps and incidents: a line of JSON for each, in two files that take turns."""

import logging
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from pathlift_core.io.files import check_size
from pathlift_core.rounds.tour import Miss

FILES = ("goals.1.jsonl", "goals.jsonl")  # oldest first
TroubleKind = Literal["blocked", "unsure"]
_MAX_BYTES = 110_000_000
_log = logging.getLogger(__name__)


class Trouble(BaseModel):
    kind: TroubleKind
    x: FiniteFloat  # in the map frame
    y: FiniteFloat
    near: str
    seconds: FiniteFloat


class _Entry(BaseModel):
    version: Literal[1] = 1
    time: AwareDatetime = Field(default_factory=lambda: datetime.now().astimezone())


class GoalEntry(_Entry):
    """Its time is when it began."""

    kind: Literal["goal"] = "goal"
    goal: str
    round: str = ""
    map: str = ""
    seconds: FiniteFloat = 0.0
    metres: FiniteFloat = 0.0
    code: str = ""
    reason: str = ""
    pose: tuple[float, float, float] | None = None  # where it ended, in the map frame
    near: str = ""
    troubles: list[Trouble] = []


class LapEntry(_Entry):
    kind: Literal["lap"] = "lap"
    round: str
    stops: int
    reached: int
    missed: list[Miss]


class IncidentEntry(_Entry):
    """It may be written before its goal is, or after."""

    kind: Literal["incident"] = "incident"
    folder: str
    goal_time: AwareDatetime | None


Entry = GoalEntry | LapEntry | IncidentEntry
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


def append(folder: Path, entry: Entry, disk_bytes: float) -> None:
    """A full disk costs the entry, and stops nothing."""
    older, newer = (folder / name for name in FILES)
    line = f"{entry.model_dump_json()}\n".encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if newer.exists() and newer.stat().st_size + len(line) > disk_bytes / 2:
            newer.replace(older)
        with newer.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_cut = file.read(1) not in (b"", b"\n")  # by a power cut
            file.write(b"\n" * is_cut + line)
    except OSError as error:
        _log.warning(f"cannot write the goal log in {folder}: {error.strerror}")


def read_log(folder: Path) -> list[Entry]:
    """Oldest first. A line that cannot be read is left out, with a warning."""
    paths = [folder / name for name in FILES if (folder / name).is_file()]
    if not paths:
        others = [str(path.parent) for path in sorted(folder.glob(f"*/{FILES[1]}"))[:10]]
        hint = f". There is one in {', '.join(others)}" if others else ""
        raise ValueError(f"{folder} holds no goal log: give the robot's rounds.folder{hint}")
    entries = []
    for path in paths:
        check_size(path, _MAX_BYTES)
        bad = []
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                entries += [_ENTRY.validate_json(line)] if line.strip() else []
            except ValidationError:
                bad.append(number)
        if bad:
            _log.warning(f"{path}: {len(bad)} lines cannot be read; the first is line {bad[0]}")
    return entries
