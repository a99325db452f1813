"""Our robot in Gazebo Harmonic, driven by robot.launch.py, whose arguments apply here too."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import xacro
from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, IncludeLaunchDescription, OpaqueFunction

from pathlift_core.io.files import write_json
from pathlift_ros.bringup import gazebo
from pathlift_ros.bringup.launching import argument, end_launch, node, require, verbatim
from pathlift_ros.bringup.robot_arguments import RobotNodes
from pathlift_ros.bringup.wiring import OWN_TF
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.tether import tether

SHARE = Path(get_package_share_directory("pathlift_ros"))
_scratch = TemporaryDirectory(prefix="pathlift_")  # removed when the launch ends


def generate_launch_description() -> LaunchDescription:
    for package in ("ros_gz_bridge", "robot_state_publisher"):
        require(package)
    return LaunchDescription(
        [
            argument("obstacles", "true", "false leaves them out, to teach", "true", "false"),
            argument("headless", "false", "Run without Gazebo's window", "true", "false"),
            argument("real_time_factor", "1", "Lower it if the nodes cannot keep up"),
            argument("namespace", "sim", "Keeps the simulated cmd_vel apart from a real robot's"),
            argument("use_sim_time", "true", "Gazebo publishes the clock", "true"),
            argument("global_tf", "false", "Gazebo's TF lies in that namespace", "false"),
            IncludeLaunchDescription(str(SHARE / "launch" / "robot.launch.py")),
            OpaqueFunction(function=_gazebo),
        ]
    )


def _sensors(arguments: Mapping[str, str]) -> SensorSettings:
    """Those that the nodes will wait for."""
    values = RobotNodes(arguments, {}).values_for("lifter")
    keys = {name: f"sensors.{name}" for name in SensorSettings.model_fields}
    return SensorSettings(**{name: values[key] for name, key in keys.items() if key in values})


def _gazebo(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    folder = Path(_scratch.name)
    robot = xacro.process(str(SHARE / "urdf" / "robot.urdf.xacro"))
    choices = {name: arguments[name] for name in ("obstacles", "real_time_factor")}
    choices["folder"] = str(folder)
    world = xacro.process(str(SHARE / "worlds" / "two_rooms.sdf.xacro"), mappings=choices)
    (folder / "robot.urdf").write_text(robot, encoding="utf-8")
    (folder / "world.sdf").write_text(world, encoding="utf-8")
    gazebo.paint_pictures(folder)
    bridged = gazebo.bridged_topics(arguments["depth"], _sensors(arguments))
    write_json(folder / "bridge.yaml", bridged)

    private = {"GZ_PARTITION": folder.name}  # Another Gazebo would share our topics.
    window = ["-s", "--headless-rendering"] if arguments["headless"] == "true" else []
    remappings = [*OWN_TF, ("/clock", arguments["clock_topic"])]
    return [
        ExecuteProcess(
            cmd=["gz", "sim", "-r", *window, str(folder / "world.sdf")],
            name="gz",
            prefix=shlex.join(tether()),
            additional_env=private,
            output="screen",
            on_exit=end_launch,
        ),
        node(
            "ros_gz_bridge",
            "parameter_bridge",
            arguments,
            parameters=[{"config_file": str(folder / "bridge.yaml")}],
            additional_env=private,
            remappings=remappings,
            on_exit=end_launch,
        ),
        node(
            "robot_state_publisher",
            "robot_state_publisher",
            arguments,
            parameters=[verbatim({"robot_description": robot, "use_sim_time": True})],
            remappings=remappings,
            on_exit=end_launch,
        ),
    ]
