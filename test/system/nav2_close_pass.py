"""Nav2 drives on beside a wall that is only the guard's margin away. Give it nav2_params:=."""

import numpy as np
from geometry_msgs.msg import TransformStamped, Twist
from launch.actions import OpaqueFunction
from nav2_msgs.action import FollowPath
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from std_msgs.msg import Header
from system.harness import NAMESPACE, SHARE, DriveTest, description
from system.lifecycle import wait_until_active
from tf2_msgs.msg import TFMessage

from pathlift_core import Robot
from pathlift_ros import topics
from pathlift_ros.bringup.nav2_launching import nav2_nodes
from pathlift_ros.conversions.messages import grid_message, path_message

WALL = 0.399  # m to the left of the odometry's origin, at the far side of a cell
ROBOT = WALL - 0.05 - Robot().radius


def generate_test_description():
    def nav2(context):
        arguments = {"namespace": NAMESPACE, **context.launch_configurations}
        ours = {"use_sim_time": False}
        return nav2_nodes(SHARE / "config" / "nav2", arguments, ours, [("/tf", "tf")])

    return description(OpaqueFunction(function=nav2))


class TestClosePass(DriveTest):
    def test_nav2_drives_on(self):
        user = self.user()
        commands = user.listen(Twist, topics.NAV2_CMD_VEL)
        links = user.node.create_publisher(TFMessage, "tf", 1)
        grids = user.node.create_publisher(OccupancyGrid, topics.OBSTACLE_GRID, 1)
        cells = np.zeros((120, 120), np.int8)
        cells[60 + int(WALL / topics.OBSTACLE_CELL)] = 100

        def header():
            return Header(frame_id="odom", stamp=user.node.get_clock().now().to_msg())

        def publish():
            link = TransformStamped(header=header(), child_frame_id="base_footprint")
            link.transform.translation.y = ROBOT
            links.publish(TFMessage(transforms=[link]))
            grids.publish(grid_message((cells, (-3.0, -3.0), topics.OBSTACLE_CELL), header()))

        user.node.create_timer(0.05, publish)
        wait_until_active(user, "controller_server")
        controller = ActionClient(user.node, FollowPath, topics.FOLLOW_PATH)
        user.until(controller.server_is_ready)
        user.pause(1)  # for the wall to reach the costmap
        ahead = np.linspace((0, ROBOT), (1.5, ROBOT), 31)
        controller.send_goal_async(FollowPath.Goal(path=path_message(ahead, header())))
        user.until(lambda: any(command.linear.x > 0.01 for command in commands), 20)
