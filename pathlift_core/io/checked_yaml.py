"""A YAML file that people write, checked against a model. A fault is named with its line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pathlift_core.common.settings import explain
from pathlift_core.io.files import read_text, read_yaml

Model = TypeVar("Model", bound=BaseModel)


def read_checked(
    path: Path, model: type[Model], context: object = None, as_typed: bool = False
) -> Model:
    """With `as_typed`, the model is given text. YAML would read 22:00 as 1320, and no as false."""
    content = read_yaml(path)
    try:
        tree = yaml.compose(read_text(path), yaml.SafeLoader)  # It refuses a second document.
        return model.model_validate(_as_typed(tree) if as_typed else content, context=context)
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {explain(error)}") from error
    except ValidationError as error:
        line = _line_of(tree, error.errors()[0]["loc"])
        cause = explain(error, _field_name).replace("Value error, ", "")
        raise ValueError(f"{path}, line {line}: {cause}") from error


def _as_typed(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value).lower(): _as_typed(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_as_typed(value) for value in node.value]
    return node and node.value.strip()


def _field_name(location: str) -> str:
    """An item of the list `zones` is "a zone"."""
    names = [part for part in location.split(".") if not part.isdecimal()]
    is_item = len(names) == 1 and "." in location and names[0].endswith("s")
    return f"a {names[0][:-1]}" if is_item else "".join(names[-1:])


def _line_of(node: yaml.Node | None, location: Sequence[int | str]) -> int:
    """Of that value; or, if it is missing, of what should hold it."""
    for step in location:
        if isinstance(node, yaml.MappingNode):
            key = str(step).lower()
            node = next((value for k, value in node.value if str(k.value).lower() == key), node)
        elif isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
            node = node.value[step]
    return node.start_mark.line + 1 if node else 1
