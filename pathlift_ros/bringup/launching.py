"""What the launch files share."""

import re
import shlex
import signal
from collections.abc import Mapping
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix
from launch import Action, LaunchContext
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pathlift_ros.main import BAD_SETTINGS
from pathlift_ros.tether import tether

_RESPAWN_DELAY = 1.0  # s; without one, a node that cannot start takes a core from the others


def argument(name: str, default: str, meaning: str, *choices: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name, default_value=default, description=meaning, choices=choices or None
    )


def verbatim(values: dict[str, Any]) -> dict[str, Any]:
    """launch would read text as YAML, and turn a folder named 007 into a number."""
    return {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in values.items()
    }


def require(package: str) -> None:
    """launch itself looks a package up only after it has started the nodes before it."""
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        name = package.replace("_", "-")
        raise ValueError(f"{package} is missing: apt install ros-$ROS_DISTRO-{name}") from None


def node(package: str, executable: str, arguments: Mapping[str, str], /, **options: Any) -> Node:
    """A node that ends with its launch. `arguments` are the launch's; `options` are a Node's."""
    require(package)
    prefix = shlex.join(tether())
    if re.match(arguments.get("launch-prefix-filter", ""), executable):
        prefix += f" {arguments.get('launch-prefix', '')}"
    return Node(
        package=package,
        executable=executable,
        exec_name=executable,
        namespace=arguments["namespace"],
        prefix=prefix,
        **{"output": "screen"} | options,
    )


def end_launch(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """With a failure if the process failed. Only an exception gives launch such a status."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} has failed: its error stands above")
    return [Shutdown(reason=f"{event.process_name} has ended")]


def end_on_bad_settings(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """A respawn would only fail again."""
    return end_launch(event, context) if event.returncode == BAD_SETTINGS else []


RESPAWN = {"respawn": True, "respawn_delay": _RESPAWN_DELAY}


def orderly_ctrl_c() -> Action:
    """A KeyboardInterrupt while launch forks a node loses it, and launch then waits for ever.

    launch hears of the signal through a wake-up socket, so it needs no such exception. It does
    need a handler, which a script's `ros2 launch ... &` starts without.
    """

    def raise_nothing(_: LaunchContext) -> None:
        if signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN):
            signal.signal(signal.SIGINT, lambda *_: None)

    return OpaqueFunction(function=raise_nothing)
