"""Our robot in Gazebo Harmonic, driven by robot.launch.py, whose arguments apply here too."""

from pathlib import Path
from tempfile import TemporaryDirectory

import xacro
from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pathlift_core.io.files import write_json
from pathlift_ros.bringup import gazebo
from pathlift_ros.bringup.launching import OWN_TF, argument

SHARE = Path(get_package_share_directory("pathlift_ros"))
_scratch = TemporaryDirectory(prefix="pathlift_")  # removed when the launch ends


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("obstacles", "true", "false leaves them out, to teach", "true", "false"),
            argument("headless", "false", "Run without Gazebo's window", "true", "false"),
            argument("real_time_factor", "1", "Lower it if the nodes cannot keep up"),
            argument("namespace", "sim", "Keeps the simulated cmd_vel apart from a real robot's"),
            argument("use_sim_time", "true", "Gazebo publishes the clock", "true"),
            IncludeLaunchDescription(str(SHARE / "launch" / "robot.launch.py")),
            OpaqueFunction(function=_gazebo),
        ]
    )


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
    write_json(folder / "bridge.yaml", gazebo.bridged_topics(arguments["depth"]))

    private = {"GZ_PARTITION": folder.name}  # Another Gazebo would share our topics.
    window = ["-s", "--headless-rendering"] if arguments["headless"] == "true" else []
    shared = {
        "namespace": arguments["namespace"],
        "remappings": [*OWN_TF, ("/clock", arguments["clock_topic"])],
    }
    description = ParameterValue(robot, value_type=str)
    return [
        ExecuteProcess(
            cmd=["gz", "sim", "-r", *window, str(folder / "world.sdf")],
            additional_env=private,
            output="screen",
            on_exit=Shutdown(),
        ),
        Node(
            package="ros_gz_bridge",
            executable="parameter_bridge",
            parameters=[{"config_file": str(folder / "bridge.yaml")}],
            additional_env=private,
            **shared,
        ),
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": description, "use_sim_time": True}],
            **shared,
        ),
    ]
