"""Reads a pickle as data. Nothing that it names is imported or run."""

import io
import pickle
from collections.abc import Callable
from typing import Any


class Record(dict[Any, Any]):
    """Stands for any class or function: it keeps its name, arguments, state and items."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __init__(self, *arguments: Any, **_: Any) -> None:
        super().__init__()

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __hash__(self) -> int:  # type: ignore[override]  # Optimisers use tensors as keys.
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    def extend(self, items: Any) -> None:
        """Subclasses of list hold nothing that is needed."""

    append = extend


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., Record]:
        return type("Record", (Record,), {"name": name})

    def persistent_load(self, key: Any) -> Any:
        return key


def read_pickle(content: bytes) -> Any:
    try:
        return _Unpickler(io.BytesIO(content)).load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise ValueError(f"its pickle is damaged ({error})") from error
