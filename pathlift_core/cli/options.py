"""Flags from Settings classes, so that defaults, ranges and descriptions stand once."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import ValidationError

from pathlift_core.common.settings import Settings, explain

Group = TypeVar("Group", bound=Settings)
PRIOR_FLAGS = ("prior", "descriptor", "localiser", "encoder", "policy_timeout")


def add_settings(
    parser: ArgumentParser, group: type[Settings], prefix: str = "", only: Collection[str] = ()
) -> None:
    """One flag for each field. A field in radians gets a second, ending in `-deg`."""
    for name, field in group.model_fields.items():
        if only and name not in only:
            continue
        key = prefix + name
        meaning = field.description or ""
        if field.annotation is bool:
            parser.add_argument(_flag(key), action="store_const", const=True, help=meaning)
            continue
        has_default = not (only or field.is_required() or field.default == "")
        default = f" (default: {field.default})" if has_default else ""
        either = parser.add_mutually_exclusive_group()
        either.add_argument(_flag(key), metavar=name.upper(), help=meaning + default)
        if meaning.endswith(", rad"):
            either.add_argument(
                _flag(key) + "-deg",
                dest=key,
                type=degrees,
                metavar="DEG",
                help="The same in degrees",
            )


def given(args: Namespace, group: type[Settings], prefix: str = "") -> dict[str, Any]:
    values = {name: getattr(args, prefix + name, None) for name in group.model_fields}
    return {name: value for name, value in values.items() if value is not None}


def settings_from(args: Namespace, group: type[Group], prefix: str = "", **defaults: Any) -> Group:
    try:
        return group(**{**defaults, **given(args, group, prefix)})
    except ValidationError as error:
        raise ValueError(explain(error, lambda name: _flag(prefix + name))) from error


def degrees(text: str) -> float:
    return math.radians(float(text))


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")
