"""Nav2's bt_navigator runs PathliftNavigate, against a stand-in for the prior node."""

from action_msgs.msg import GoalStatus
from launch_ros.actions import Node
from nav2_msgs.action import NavigateToPose
from pathlift_ros.action import Navigate
from rclpy.action import ActionClient, ActionServer
from system.harness import NAMESPACE, SCRATCH, SHARE, DriveTest, description
from system.lifecycle import wait_until_active

from pathlift_ros import topics

TREE = """<root BTCPP_format="4" main_tree_to_execute="Round"><BehaviorTree ID="Round"><Fallback>
  <PathliftNavigate place="cellar" code="{why}"/>
  <PathliftNavigate place="{why}"/>
</Fallback></BehaviorTree></root>"""


def generate_test_description():
    tree = SCRATCH / "round.xml"
    tree.write_text(TREE)
    settings = {
        "default_nav_to_pose_bt_xml": str(tree),
        "plugin_lib_names": ["pathlift_navigate_bt_node"],
        "wait_for_service_timeout": 60_000,
        "global_frame": "odom",
        "robot_base_frame": "odom",
    }
    navigator = Node(
        package="nav2_bt_navigator",
        executable="bt_navigator",
        namespace=NAMESPACE,
        parameters=[SHARE / "config" / "nav2" / "common.yaml", settings],
    )
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        namespace=NAMESPACE,
        parameters=[{"autostart": True, "node_names": ["bt_navigator"]}],
    )
    return description(navigator, manager)


class TestBehaviourTree(DriveTest):
    def test_a_failure_and_its_code_reach_the_next_node(self):
        user = self.user()
        places = []

        def drive(handle):
            places.append(handle.request.place)
            if handle.request.place == "cellar":
                handle.abort()
                return Navigate.Result(code="BLOCKED")
            handle.succeed()
            return Navigate.Result(code="ARRIVED")

        ActionServer(user.node, Navigate, topics.NAVIGATE, drive)
        wait_until_active(user, "bt_navigator")
        client = ActionClient(user.node, NavigateToPose, topics.NAVIGATE_TO_POSE)
        user.until(client.server_is_ready)
        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id = "odom"
        accepted = client.send_goal_async(goal)
        user.until(accepted.done)
        ending = accepted.result().get_result_async()
        user.until(ending.done)
        assert ending.result().status == GoalStatus.STATUS_SUCCEEDED
        assert places == ["cellar", "BLOCKED"]
