"""Nav2's bt_navigator runs PathliftNavigate, against a stand-in for the prior node."""

from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from pathlift_ros.action import Navigate
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.task import Future
from system.harness import NAMESPACE, SCRATCH, SHARE, DriveTest, description
from system.lifecycle import wait_until_active

from pathlift_ros import topics
from pathlift_ros.bringup.launching import node

TREE = """<root BTCPP_format="4" main_tree_to_execute="Round"><BehaviorTree ID="Round"><Fallback>
  <Timeout msec="2000"><PathliftNavigate place="attic" code="{why}"/></Timeout>
  <Inverter><PathliftNavigate place="{why}"/></Inverter>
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
    parameters = [SHARE / "config" / "nav2" / "common.yaml", settings]
    arguments = {"namespace": NAMESPACE}
    navigator = node("nav2_bt_navigator", "bt_navigator", arguments, parameters=parameters)
    parameters = [{"autostart": True, "node_names": ["bt_navigator"]}]
    manager = node("nav2_lifecycle_manager", "lifecycle_manager", arguments, parameters=parameters)
    return description(navigator, manager)


class StandIn:
    """It ends a cancelled drive only when the next begins, long after Nav2 has given up waiting."""

    def __init__(self, node):
        self.places, self.cancelled = [], []
        self._next_goal = Future(executor=node.executor)
        ActionServer(node, Navigate, topics.NAVIGATE, self._drive, cancel_callback=self._cancel)

    def _cancel(self, handle):
        self.cancelled.append(handle.request.place)
        return CancelResponse.ACCEPT

    async def _drive(self, handle):
        self.places.append(handle.request.place)
        if handle.request.place == "attic":
            await self._next_goal
            handle.canceled()
            return Navigate.Result(code="TOO_LATE")
        if not self._next_goal.done():
            self._next_goal.set_result(None)
        if handle.request.place == "cellar":
            handle.abort()
            return Navigate.Result(code="BLOCKED")
        handle.succeed()
        return Navigate.Result(code="ARRIVED")


class TestBehaviourTree(DriveTest):
    def test_the_code_of_a_halt_or_a_failure_reaches_the_next_node(self):
        user = self.user()
        prior = StandIn(user.node)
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
        assert prior.places == ["attic", "CANCELLED", "cellar", "BLOCKED"]
        assert prior.cancelled == ["attic"]
