"""Records a route map while you drive. It takes the robot's arguments as robot.launch.py does."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from pathlift_ros.bringup.launching import argument, end_launch, orderly_ctrl_c
from pathlift_ros.bringup.robot_arguments import RobotNodes, robot_arguments
from pathlift_ros.main import DEPTH_NODES, LAST_JOINS

PARAMETERS = ("map", "name_button", "one_way", "resume")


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
        robot.node("recorder", on_exit=end_launch, sigterm_timeout=str(LAST_JOINS)),
        *(robot.node(name, on_exit=end_launch) for name in depth_nodes),
        *robot.web(),
        *robot.rviz(),
    ]
