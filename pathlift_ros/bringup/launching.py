"""What the launch files share."""

import signal
from typing import Any

from launch import Action, LaunchContext
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.parameter_descriptions import ParameterValue

from pathlift_ros.main import BAD_SETTINGS

OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]  # As in Nav2, each robot has its own.
RESPAWN_DELAY = 1.0  # s; without one, a node that cannot start takes a core from the others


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


def end_on_bad_settings(event: ProcessExited, _: LaunchContext) -> list[Action]:
    """A respawn would only fail again."""
    return [Shutdown(reason="bad settings")] if event.returncode == BAD_SETTINGS else []


def orderly_ctrl_c() -> Action:
    """A KeyboardInterrupt while launch forks a node orphans it, and launch then waits for ever.

    launch hears of the signal through a wake-up socket, so it needs no such exception. It does
    need a handler, which a script's `ros2 launch ... &` starts without.
    """

    def raise_nothing(_: LaunchContext) -> None:
        if signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN):
            signal.signal(signal.SIGINT, lambda *_: None)

    return OpaqueFunction(function=raise_nothing)
