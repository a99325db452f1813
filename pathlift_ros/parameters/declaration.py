"""ROS parameters from Settings classes, so that defaults, ranges and descriptions stand once."""

from collections.abc import Callable, Collection
from typing import TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pathlift_core.common.settings import Settings, explain

Group = TypeVar("Group", bound=Settings)
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def declare(
    node: Node, group: type[Group], prefix: str = "", changeable: Collection[str] = ()
) -> Group:
    """Declare each field as a parameter, and return the values that the user gave."""
    values = {}
    for name, field in group.model_fields.items():
        descriptor = ParameterDescriptor(
            description=field.description,
            additional_constraints=range_of(field),
            read_only=name not in changeable,
            dynamic_typing=True,  # Users write 1 for 1.0; the Settings class checks the type.
        )
        default = None if field.is_required() else field.default
        default = "" if default == () else default  # ROS has no nested lists: Nav2 takes text too.
        if not node.has_parameter(prefix + name):
            node.declare_parameter(prefix + name, default, descriptor)
        value = node.get_parameter(prefix + name).value
        if value is not None:
            values[name] = value
    try:
        return group(**values)
    except ValidationError as error:
        cause = explain(error, lambda name: f"parameter {prefix}{name}")
        raise ValueError(f"{node.get_name()}: {cause}") from error


def on_change(node: Node, first: Group, prefix: str, apply: Callable[[Group], None]) -> None:
    """Hand on the group whenever the user sets one of its limits, up to the value at the start."""
    current = first

    def check(changes: list[Parameter]) -> SetParametersResult:
        nonlocal current
        values = {
            p.name.removeprefix(prefix): p.value for p in changes if p.name.startswith(prefix)
        }
        try:
            changed = type(current)(**dict(current) | values)
        except ValidationError as error:
            return SetParametersResult(successful=False, reason=explain(error))
        for name in values:
            if getattr(changed, name) > (most := getattr(first, name)):
                reason = (
                    f"the nodes plan for a {prefix}{name} of {most:g}: raise it in the robot file"
                )
                return SetParametersResult(successful=False, reason=reason)
        current = changed
        apply(current)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def range_of(field: FieldInfo) -> str:
    return ", ".join(
        f"{symbol} {getattr(constraint, bound):g}"
        for constraint in field.metadata
        for bound, symbol in _BOUNDS.items()
        if hasattr(constraint, bound)
    )
