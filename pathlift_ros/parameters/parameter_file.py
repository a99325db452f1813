"""A ROS parameter file as users save it. ROS itself would pass over a misspelt key in silence."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pathlift_core.common.settings import Settings
from pathlift_core.io.files import read_yaml

_Field = tuple[type[Settings], str]
_PARAMETERS = "ros__parameters"
_EVERY_NODE = "/**"
# YAML's aliases can make a short file endless.
_MOST_KEYS = 1000
_DEEPEST = 8
_ROS_OWN = ("use_sim_time", "qos_overrides.*", "start_type_description_service")


class ParameterFile:
    """It may leave out the two heading lines. Sections for other nodes than `ours` are ignored."""

    def __init__(self, path: Path, known: Mapping[str, _Field], ours: Collection[str]) -> None:
        self._sections: dict[str, dict[str, Any]] = {}
        for count, (keys, value) in enumerate(_leaves(read_yaml(path), ())):
            if count >= _MOST_KEYS or len(keys) >= _DEEPEST:
                raise ValueError(f"{path} has over {_MOST_KEYS} keys, or {_DEEPEST} levels")
            split = keys.index(_PARAMETERS) if _PARAMETERS in keys else -1
            nodes = "/".join(keys[: max(split, 0)]) or _EVERY_NODE
            name = ".".join(keys[split + 1 :])
            if not any(fnmatchcase(node, nodes.rpartition("/")[2]) for node in ours):
                close = get_close_matches(nodes.rpartition("/")[2], ours, 1, 0.8)
                if close:
                    raise ValueError(f"{path}: there is no node {nodes}; is it {close[0]}?")
                continue
            if name not in known and not any(fnmatchcase(name, own) for own in _ROS_OWN):
                close = get_close_matches(name, known, 1)
                hint = f"is it {close[0]}?" if close else "see docs/parameters.md"
                raise ValueError(f"{path}: there is no parameter {name}; {hint}")
            if value is None:
                raise ValueError(f"{path}: {name} has no value")
            value = _as_parameter(value, path, name)
            if name in known and (fault := _fault_in(value, *known[name])):
                raise ValueError(f"{path}: {name}: {fault} (got {value!r})")
            self._sections.setdefault(nodes, {})[name] = value

    def values_for(self, namespace: str, node: str) -> dict[str, Any]:
        full_name = "/".join(["", *filter(None, namespace.split("/")), node]).lower()
        values: dict[str, Any] = {}
        for nodes, section in self._sections.items():
            pattern = f"/{nodes.lstrip('/')}".replace("**/", "*")
            if nodes == node or fnmatchcase(full_name, pattern):
                values |= section
        return values


def _leaves(tree: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not (isinstance(tree, dict) and tree) or len(keys) >= _DEEPEST:
        yield keys, tree
        return
    for key, branch in tree.items():
        yield from _leaves(branch, (*keys, str(key).strip().lower()))


def _fault_in(value: object, group: type[Settings], field: str) -> str:
    """Of this field alone: the rest of its group may stand in another file."""
    try:
        group.model_validate({field: value})
    except ValidationError as error:
        return "; ".join(fault["msg"] for fault in error.errors() if fault["loc"][:1] == (field,))
    return ""


def _as_parameter(value: Any, path: Path, name: str) -> bool | int | float | str:
    """ROS has no nested lists, so a footprint goes as text, as in Nav2."""
    if isinstance(value, bool | int | float | str):
        return value
    is_polygon = isinstance(value, list) and all(
        isinstance(corner, list) and all(isinstance(part, int | float) for part in corner)
        for corner in value
    )
    if not is_polygon:
        raise ValueError(f"{path}: {name} must be a number, a word or a list of corners")
    return str(value)
