"""ROS parameters from Settings classes, so that defaults, ranges and descriptions stand once."""

from typing import TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from pathlift_core.settings import Settings, explain

Group = TypeVar("Group", bound=Settings)
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def declare(node: Node, group: type[Group], prefix: str = "") -> Group:
    """Declare each field as a read-only parameter, and return the values that the user gave."""
    values = {}
    for name, field in group.model_fields.items():
        descriptor = ParameterDescriptor(
            description=field.description,
            additional_constraints=range_of(field),
            read_only=True,
            dynamic_typing=True,  # Users write 1 for 1.0; the Settings class checks the type.
        )
        default = None if field.is_required() else field.default
        default = "" if default == () else default  # ROS has no nested lists: Nav2 takes text too.
        if not node.has_parameter(prefix + name):
            node.declare_parameter(prefix + name, default, descriptor)
        if (value := node.get_parameter(prefix + name).value) is not None:
            values[name] = value
    try:
        return group(**values)
    except ValidationError as error:
        cause = explain(error, lambda name: f"parameter {prefix}{name}")
        raise ValueError(f"{node.get_name()}: {cause}") from error


def range_of(field: FieldInfo) -> str:
    return ", ".join(
        f"{symbol} {getattr(constraint, bound):g}"
        for constraint in field.metadata
        for bound, symbol in _BOUNDS.items()
        if hasattr(constraint, bound)
    )
