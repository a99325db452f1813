"""The base of every group of settings: each is defined once, with default, range and meaning."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Immutable and checked on construction; a bad or misspelt field raises `ValueError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def explain(error: Exception, prefix: str = "") -> str:
    """One line that names the cause of an error; `prefix` goes before the names of fields."""
    if not isinstance(error, ValidationError):
        return str(error)
    causes = []
    for fault in error.errors():
        name = prefix + ".".join(map(str, fault["loc"])) or error.title
        given = "" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})"
        causes.append(f"{name}: {fault['msg']}{given}")
    return "; ".join(causes)
