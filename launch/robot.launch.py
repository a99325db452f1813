"""PathLift on a robot whose camera and base drivers are already running."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch_ros.actions import Node

from pathlift_core.io.files import read_yaml
from pathlift_ros import topics
from pathlift_ros.bringup import catalogue
from pathlift_ros.bringup.launching import (
    OWN_TF,
    RESPAWN_DELAY,
    argument,
    end_on_bad_settings,
    orderly_ctrl_c,
    verbatim,
)
from pathlift_ros.bringup.nav2_launching import nav2_nodes
from pathlift_ros.main import ALL_NODES, DEPTH_NODES
from pathlift_ros.parameters.parameter_file import ParameterFile

CONFIG = Path(get_package_share_directory("pathlift_ros"), "config")
CAMERAS = read_yaml(CONFIG / "cameras.yaml")
IMAGES = ("rgb", "depth", "left", "right")
OTHER_TOPICS = (topics.POINTS, topics.ODOM, topics.CMD_VEL)
PARAMETERS = ("prior", "map", "topomap", "descriptor", "controller", "nav2")
NONE = "none"


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            argument("robot", str(CONFIG / "robot.yaml"), "Footprint, limits and cmd_vel type"),
            argument("depth", "rgbd", "Where depth comes from", "rgbd", "stereo", "lidar"),
            argument("camera", "none", "Whose topic names to use", "none", *CAMERAS),
            argument("prior", "", f"map, features, a checkpoint file, or {NONE} to run your own"),
            argument("map", "", "The route map's folder"),
            argument("topomap", "", "Or a folder of 0.png, 1.png, ..."),
            argument("descriptor", "", "A DINOv2 model's hub name or folder, to recognise places"),
            argument("controller", "", "Who steers: tracker, the default, or nav2"),
            argument("nav2", "", "How Nav2 gets the path: bridge, the default, or plugin"),
            argument("nav2_params", "mppi", f"mppi, dwb, a file, or {NONE} to run your own Nav2"),
            argument("drive", "true", "false shows everything and moves nothing", "true", "false"),
            argument("rviz", "false", "Open RViz", "true", "false"),
            argument("namespace", "", "For the nodes, their topics and TF"),
            argument("use_sim_time", "false", "Follow /clock", "true", "false"),
            argument("params_file", "", "Further parameters, which override the robot file's"),
            *(argument(f"{name}_topic", "", f"In place of {name}/image") for name in IMAGES),
            *(argument(f"{name}_topic", name, f"In place of {name}") for name in OTHER_TOPICS),
            argument("clock_topic", "/clock", "For a simulator that has a clock of its own"),
            orderly_ctrl_c(),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    namespace = arguments["namespace"]
    remappings = _remappings(arguments)
    files = [
        ParameterFile(Path(arguments[name]).expanduser(), catalogue.FIELDS, ALL_NODES)
        for name in ("robot", "params_file")
        if arguments[name]
    ]
    clock = {"use_sim_time": arguments["use_sim_time"] == "true"}
    given = {name: arguments[name] for name in PARAMETERS if arguments[name]} | clock
    given |= {"drive": False} if arguments["drive"] == "false" else {}

    def values_for(node: str) -> dict[str, Any]:
        return dict(ChainMap(given, *(file.values_for(namespace, node) for file in files[::-1])))

    is_steered = values_for("tracker").get("controller", "").lower() == "nav2"
    names = ["lifter", "tracker", "viewer", *DEPTH_NODES[arguments["depth"]]]
    names += ["prior"] * (arguments["prior"] != NONE) + ["bridge"] * is_steered
    shared = {"namespace": namespace, "remappings": remappings}
    nodes = [
        Node(
            package="pathlift_ros",
            executable=name,
            parameters=[verbatim(values_for(name))],
            output="screen",
            respawn=True,
            respawn_delay=RESPAWN_DELAY,
            on_exit=end_on_bad_settings,
            **shared,
        )
        for name in names
    ]
    if is_steered and arguments["nav2_params"] != NONE:
        ours = values_for("bridge") | values_for("tracker")
        nodes += nav2_nodes(CONFIG / "nav2", arguments, ours, remappings)
    if arguments["rviz"] == "true":
        view = ["-d", str(CONFIG / "pathlift.rviz")]
        nodes.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **shared)
        )
    return nodes


def _remappings(arguments: Mapping[str, str]) -> list[tuple[str, str]]:
    preset = CAMERAS.get(arguments["camera"], {})
    pairs = [(name, arguments[f"{name}_topic"]) for name in OTHER_TOPICS]
    pairs += [*OWN_TF, ("/clock", arguments["clock_topic"])]
    for name in IMAGES:
        if name == "depth" and arguments["depth"] != "rgbd":
            continue  # Our own depth must not be published on the camera's topic.
        image = arguments[f"{name}_topic"] or preset.get(name)
        if image:
            pairs += [(f"{name}/image", image), (f"{name}/camera_info", topics.info_beside(image))]
    return pairs
