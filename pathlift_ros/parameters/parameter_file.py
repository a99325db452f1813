"""A ROS parameter file as users save it. ROS itself would pass over what does not apply."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from pathlift_core.common.settings import Settings
from pathlift_core.io.files import read_yaml

_PARAMETERS = "ros__parameters"
_EVERY_NODE = "/**"
# YAML's aliases can make a short file endless.
_MOST_KEYS = 1000
_DEEPEST = 8
_ROS_OWN = ("use_sim_time", "qos_overrides.*", "start_type_description_service")
_WIRING = ("*_topic", "map_frame", "odom_frame", "base_frame")
_OF_THE_ROBOT = ("robot.*", *_WIRING)  # All nodes must agree on these.
_LIMITS = {"robot.max_speed", "robot.max_turn_rate"}  # Of two, the lower holds.
_SIZES = {"robot.radius", "robot.footprint"}


class Known(NamedTuple):
    """One of our parameters."""

    group: type[Settings]
    field: str
    readers: Collection[str]


class ParameterFile:
    """It may leave out the two heading lines, and hold sections for other nodes than `ours`."""

    def __init__(self, path: Path, known: Mapping[str, Known], ours: Collection[str]) -> None:
        self._path = path
        self._known = known
        self._ours = ours
        self._sections: dict[str, dict[str, Any]] = {}
        self._others: dict[str, set[str]] = {}  # the names under headings that are not ours
        for count, (keys, value) in enumerate(_leaves(read_yaml(path), ())):
            if count >= _MOST_KEYS or len(keys) >= _DEEPEST:
                raise ValueError(f"{path} has over {_MOST_KEYS} keys, or {_DEEPEST} levels")
            split = keys.index(_PARAMETERS) if _PARAMETERS in keys else -1
            heading = "/".join(keys[: max(split, 0)]) or _EVERY_NODE
            try:
                self._add(heading, ".".join(keys[split + 1 :]), value)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from error
        for heading, names in self._others.items():
            close = get_close_matches(heading.rpartition("/")[2], ours, 1, 0.8)
            if close or self._is_meant_for_us(names):
                hint = f"is it {close[0]}?" if close else f"use the heading {_EVERY_NODE}"
                raise ValueError(f"{path}: there is no node {heading}; {hint}")

    def values_for(self, namespace: str, node: str) -> dict[str, Any]:
        """What describes the robot holds for all nodes, under whichever of them it stands."""
        by_node = {name: self._stated_for(namespace, name) for name in self._ours}
        stated = set().union(*by_node.values())
        is_sized_elsewhere = any(_SIZES & set(section) for section in self._sections.values())
        if not stated or (is_sized_elsewhere and not _SIZES & stated):
            raise ValueError(
                f"{self._path} gives no {'size' if stated else 'parameter'} to our nodes in the"
                f" namespace /{namespace.strip('/')}: use the heading {_EVERY_NODE}"
            )
        values = by_node[node]
        for name in sorted(stated):
            if _is_among(name, _OF_THE_ROBOT):
                values[name] = self._agreed(name, by_node)
        return values

    def _add(self, heading: str, name: str, value: Any) -> None:
        nodes = [node for node in self._ours if fnmatchcase(node, heading.rpartition("/")[2])]
        if not nodes:
            self._others.setdefault(heading, set()).add(name)
            return
        if name not in self._known and not _is_among(name, _ROS_OWN):
            close = get_close_matches(name, self._known, 1)
            hint = f"is it {close[0]}?" if close else "see docs/parameters.md"
            raise ValueError(f"there is no parameter {name}; {hint}")
        value = _as_parameter(name, value)
        if known := self._known.get(name):
            if fault := _fault_in(value, known):
                raise ValueError(f"{name}: {fault} (got {value!r})")
            if not (set(nodes) & set(known.readers) or _is_among(name, _OF_THE_ROBOT)):
                raise ValueError(f"{heading} does not read {name}; put it under {_EVERY_NODE}")
        self._sections.setdefault(heading, {})[name] = value

    def _is_meant_for_us(self, names: set[str]) -> bool:
        """Other packages share some of our names, but none of our groups."""
        telling = {name for name in names if not _is_among(name, (*_ROS_OWN, *_WIRING))}
        known = telling & set(self._known)
        return bool(known) and (known == telling or any("." in name for name in known))

    def _stated_for(self, namespace: str, node: str) -> dict[str, Any]:
        full_name = "/".join(["", *filter(None, namespace.split("/")), node]).lower()
        values: dict[str, Any] = {}
        for heading, section in self._sections.items():
            pattern = f"/{heading.lstrip('/')}".replace("**/", "*")
            if heading == node or fnmatchcase(full_name, pattern):
                values |= section
        return values

    def _agreed(self, name: str, by_node: Mapping[str, dict[str, Any]]) -> Any:
        holders = {values[name]: node for node, values in by_node.items() if name in values}
        if len(holders) > 1 and name not in _LIMITS:
            said = ", but ".join(f"{value} for {node}" for value, node in holders.items())
            raise ValueError(f"{self._path}: {name} is {said}; give it once, under {_EVERY_NODE}")
        return min(holders, key=float) if name in _LIMITS else next(iter(holders))


def _is_among(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _leaves(tree: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not (isinstance(tree, dict) and tree) or len(keys) >= _DEEPEST:
        yield keys, tree
        return
    for key, branch in tree.items():
        yield from _leaves(branch, (*keys, str(key).strip().lower()))


def _fault_in(value: object, known: Known) -> str:
    """Of this field alone: the rest of its group may stand in another file."""
    try:
        known.group.model_validate({known.field: value})
    except ValidationError as error:
        faults = (fault for fault in error.errors() if fault["loc"][:1] == (known.field,))
        return "; ".join(fault["msg"] for fault in faults)
    return ""


def _as_parameter(name: str, value: Any) -> bool | int | float | str:
    """ROS has no nested lists, so a footprint goes as text, as in Nav2."""
    if value is None:
        raise ValueError(f"{name} has no value")
    if isinstance(value, bool | int | float | str):
        return value
    is_polygon = isinstance(value, list) and all(
        isinstance(corner, list) and all(isinstance(part, int | float) for part in corner)
        for corner in value
    )
    if not is_polygon:
        raise ValueError(f"{name} must be a number, a word or a list of corners")
    return str(value)
