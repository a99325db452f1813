"""The saved rounds, as the page lists and edits them."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from pathlift_core.common.settings import explain
from pathlift_core.rounds.round_file import Round, read_round, round_files
from pathlift_core.routes.map.names import folded
from pathlift_core.web.building import Collision


def saved_rounds(folder: Path) -> list[dict[str, Any]]:
    listed = []
    for name, path in round_files(folder).items():
        if path.is_file():
            found = path.stat()
            mark = repr((found.st_ino, found.st_size, found.st_mtime_ns))
            revision = hashlib.sha256(mark.encode()).hexdigest()[:16]
            listed.append({"name": name, "revision": revision} | _content(path, revision))
    return listed


def check_revision(rounds: list[dict[str, Any]], name: str, revision: str | None) -> None:
    """A new round has none."""
    known = next((one["revision"] for one in rounds if folded(one["name"]) == folded(name)), None)
    if known and revision is None:
        raise Collision("a round of that name is saved already: edit it, or choose another name")
    if known != revision:
        raise Collision("someone has changed that round meanwhile: open it again")


def round_text(plan: Round) -> str:
    content = plan.model_dump(mode="json", exclude_defaults=True)
    if plan.at:
        content["at"] = [f"{time:%H:%M}" for time in plan.at]
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def visiting(rounds: list[dict[str, Any]], place: str) -> list[str]:
    """The names of those that stop there."""
    stops = {one["name"]: one["round"]["stops"] for one in rounds if one["round"]}
    return [n for n, own in stops.items() if folded(place) in {folded(s["place"]) for s in own}]


@lru_cache(maxsize=1024)
def _content(path: Path, _revision: str) -> dict[str, Any]:
    try:
        return {"round": read_round(path).model_dump(mode="json"), "fault": ""}
    except (ValueError, OSError) as error:
        return {"round": None, "fault": explain(error)}
