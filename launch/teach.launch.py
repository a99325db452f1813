"""Records a route map while you drive. It takes the robot's arguments as robot.launch.py does."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown

from pathlift_ros.bringup.launching import argument, orderly_ctrl_c
from pathlift_ros.bringup.robot_arguments import RobotNodes, robot_arguments
from pathlift_ros.main import DEPTH_NODES

PARAMETERS = ("map", "name_button", "one_way", "resume")
LAST_JOINS = "300"  # s that the recorder may take after Ctrl-C


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *robot_arguments(),
            DeclareLaunchArgument("map", description="A new folder, or a route map to extend"),
            argument("name_button", "", "The number of the joystick's button that names a place"),
            argument("one_way", "", "true if this drive may be repeated only in its own direction"),
            argument("resume", "", "true to go on with the map's unfinished drive"),
            argument(
                "beside_robot",
                "false",
                "robot.launch.py runs too, and makes the depth",
                "true",
                "false",
            ),
            orderly_ctrl_c(),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    given = {name: arguments[name] for name in PARAMETERS if arguments[name]}
    robot = RobotNodes(arguments, given | {"topomap": ""})
    depth_nodes = () if arguments["beside_robot"] == "true" else DEPTH_NODES[arguments["depth"]]
    return [
        robot.node("recorder", on_exit=Shutdown(), sigterm_timeout=LAST_JOINS),
        *(robot.node(name, on_exit=Shutdown()) for name in depth_nodes),
        *robot.rviz(),
    ]
