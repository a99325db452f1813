"""PathLift on a robot whose camera and base drivers are already running."""

from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from pathlift_ros.bringup.launching import (
    RESPAWN,
    argument,
    end_on_bad_settings,
    orderly_ctrl_c,
    require,
)
from pathlift_ros.bringup.nav2_launching import nav2_nodes
from pathlift_ros.bringup.robot_arguments import CONFIG, RobotNodes, robot_arguments
from pathlift_ros.main import DEPTH_NODES

PARAMETERS = ("prior", "map", "topomap", "descriptor", "controller", "nav2")
NONE = "none"


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *robot_arguments(),
            argument("map", "", "The route map's folder"),
            argument("topomap", "", "Or a folder of 0.png, 1.png, ..."),
            argument("wait_for_map", "false", "That folder is yet to be taught", "true", "false"),
            argument("prior", "", f"map, features, a checkpoint file, or {NONE} to run your own"),
            argument("descriptor", "", "A DINOv2 model's hub name or folder, to recognise places"),
            argument("controller", "", "Who steers: tracker, the default, or nav2"),
            argument("nav2", "", "How Nav2 gets the path: bridge, the default, or plugin"),
            argument("nav2_params", "mppi", f"mppi, dwb, a file, or {NONE} to run your own Nav2"),
            argument("drive", "true", "false shows everything and moves nothing", "true", "false"),
            orderly_ctrl_c(),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    given: dict[str, Any] = {name: arguments[name] for name in PARAMETERS if arguments[name]}
    if arguments["drive"] == "false":
        given["drive"] = False
    if arguments["wait_for_map"] == "true":
        given["wait_for_map"] = True
    robot = RobotNodes(arguments, given)
    is_steered = robot.values_for("tracker").get("controller", "").lower() == "nav2"
    names = ["lifter", "tracker", "viewer", *DEPTH_NODES[arguments["depth"]]]
    names += ["prior"] * (arguments["prior"] != NONE) + ["bridge"] * is_steered
    nodes = [robot.node(name, on_exit=end_on_bad_settings, **RESPAWN) for name in names]
    if is_steered:
        require("nav2_msgs")
    if is_steered and arguments["nav2_params"] != NONE:
        ours = robot.values_for("bridge") | robot.values_for("tracker")
        nodes += nav2_nodes(CONFIG / "nav2", arguments, ours, robot.remappings)
    return nodes + robot.web() + robot.rviz(has_prior="prior" in names)
