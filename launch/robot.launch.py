"""PathLift on a robot whose camera and base drivers are already running."""

from collections.abc import Mapping
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pathlift_core.files import read_yaml
from pathlift_ros import topics
from pathlift_ros.main import DEPTH_NODES

CONFIG = Path(get_package_share_directory("pathlift_ros"), "config")
CAMERAS = read_yaml(CONFIG / "cameras.yaml")
IMAGES = ("rgb", "depth", "left", "right")
OTHER_TOPICS = (topics.POINTS, topics.ODOM, topics.CMD_VEL)
NO_PRIOR = "none"


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            _argument("robot", str(CONFIG / "robot.yaml"), "Footprint, limits and cmd_vel type"),
            _argument("depth", "rgbd", "Where depth comes from", "rgbd", "stereo", "lidar"),
            _argument("camera", "none", "Whose topic names to use", "none", *CAMERAS),
            _argument("prior", "", f"features, a checkpoint file, or {NO_PRIOR} to run your own"),
            _argument("topomap", "", "The taught route's folder"),
            _argument("drive", "true", "false shows everything and moves nothing", "true", "false"),
            _argument("rviz", "false", "Open RViz", "true", "false"),
            _argument("namespace", "", "For the nodes, their topics and TF"),
            _argument("use_sim_time", "false", "Follow /clock", "true", "false"),
            _argument("params_file", "", "Further parameters, which override the robot file's"),
            *(_argument(f"{name}_topic", "", f"In place of {name}/image") for name in IMAGES),
            *(_argument(f"{name}_topic", name, f"In place of {name}") for name in OTHER_TOPICS),
            OpaqueFunction(function=_nodes),
        ]
    )


def _argument(name: str, default: str, meaning: str, *choices: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name, default_value=default, description=meaning, choices=choices or None
    )


def _nodes(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    files = [
        Path(arguments[name]).expanduser() for name in ("robot", "params_file") if arguments[name]
    ]
    for file in files:
        read_yaml(file)  # launch would skip a mistyped path, and drive with the default footprint.
    clock = {"use_sim_time": arguments["use_sim_time"] == "true"}
    given = {
        name: ParameterValue(arguments[name], value_type=str)
        for name in ("prior", "topomap")
        if arguments[name]
    }
    held = {"drive": False} if arguments["drive"] == "false" else {}
    shared = {"namespace": arguments["namespace"], "remappings": _remappings(arguments)}
    names = ["lifter", "tracker", "viewer", *DEPTH_NODES[arguments["depth"]]]
    names += ["prior"] if arguments["prior"] != NO_PRIOR else []
    nodes = [
        Node(
            package="pathlift_ros",
            executable=name,
            parameters=[*files, clock | given | held],
            output="screen",
            on_exit=Shutdown(),
            **shared,
        )
        for name in names
    ]
    if arguments["rviz"] == "true":
        view = ["-d", str(CONFIG / "pathlift.rviz")]
        nodes.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **shared)
        )
    return nodes


def _remappings(arguments: Mapping[str, str]) -> list[tuple[str, str]]:
    preset = CAMERAS.get(arguments["camera"], {})
    pairs = [(name, arguments[f"{name}_topic"]) for name in OTHER_TOPICS]
    pairs += [("/tf", "tf"), ("/tf_static", "tf_static")]  # As in Nav2, each robot has its own.
    for name in IMAGES:
        if name == "depth" and arguments["depth"] != "rgbd":
            continue  # Our own depth must not be published on the camera's topic.
        if image := arguments[f"{name}_topic"] or preset.get(name):
            pairs += [(f"{name}/image", image), (f"{name}/camera_info", topics.info_beside(image))]
    return pairs
