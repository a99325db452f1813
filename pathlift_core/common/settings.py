"""The base of every group of settings: each is defined once, with default, range and meaning."""

import reprlib
from collections.abc import Callable
from typing import Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

_LONGEST_LINE = 1000  # characters
_LONGEST_CAUSE = 150  # characters
_MOST_CAUSES = 4


class Settings(BaseModel):
    """Immutable and checked on construction; a bad or misspelt field raises `ValueError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: object, info: ValidationInfo) -> object:
        if not isinstance(value, str):
            return value
        kind = cls.model_fields[str(info.field_name)].annotation
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        return {str(word).lower(): word for word in choices}.get(value.lower(), value)


def explain(error: Exception, spell: Callable[[str], str] = str) -> str:
    """One line that names the cause of an error; `spell` names a field as users write it."""
    if not isinstance(error, ValidationError):
        return _one_line(str(error), _LONGEST_LINE)
    causes = []
    for fault in error.errors()[:_MOST_CAUSES]:
        name = spell(".".join(map(str, fault["loc"]))) if fault["loc"] else error.title
        given = "" if isinstance(fault["input"], dict) else f" (got {reprlib.repr(fault['input'])})"
        causes.append(_one_line(f"{name}: {fault['msg']}{given}", _LONGEST_CAUSE))
    if error.error_count() > _MOST_CAUSES:
        causes.append(f"and {error.error_count() - _MOST_CAUSES} more")
    return "; ".join(causes)


def _one_line(text: str, length: int) -> str:
    line = " ".join(text.splitlines())
    return line if len(line) <= length else f"{line[:length]}..."
