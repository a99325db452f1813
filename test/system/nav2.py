"""Nav2 steers round the placed obstacles. Give it nav2:=bridge or plugin, and nav2_params:=."""

from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped, Twist
from nav2_msgs.action import ComputePathToPose
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from scenes import STRAIGHT
from std_msgs.msg import Header
from system.harness import DRIVE_PATIENCE, NAMESPACE, DriveTest, description, simulated_robot
from system.lifecycle import wait_until_active

from pathlift_ros import topics
from pathlift_ros.conversions.messages import path_message


def generate_test_description():
    # In real time: Nav2's controller runs on the wall clock.
    return description(*simulated_robot(NAMESPACE, {"real_time_factor": 1}, controller="nav2"))


class TestNav2(DriveTest):
    def test_nav2_drives_to_the_goal(self, test_args, proc_output):
        user, is_plugin = self.user(), test_args["nav2"] == "plugin"
        theirs, ours = (user.listen(Twist, name) for name in (topics.NAV2_CMD_VEL, topics.CMD_VEL))
        ends = user.listen(PoseStamped, topics.LOCAL_GOAL)
        missions = user.listen(GoalStatusArray, f"{topics.NAVIGATE_TO_POSE}/_action/status")
        wait_until_active(user, "bt_navigator" if is_plugin else "controller_server")
        user.wait_until_idle()
        user.send_goal()
        user.until(user.has_arrived, DRIVE_PATIENCE)
        user.assert_at_the_goal()

        arcs = {round(c.angular.z / c.linear.x, 9) for c in theirs if c.linear.x > 0}
        forward = [command for command in ours if command.linear.x > 0]
        same = sum(round(c.angular.z / c.linear.x, 9) in arcs for c in forward)
        speed = sum(command.linear.x for command in forward) / len(forward)
        print(f"{same} of {len(forward)} commands are on Nav2's arcs, at {speed:.2f} m/s.")
        assert same > 50  # The others were bent by the limits on acceleration.
        assert min(command.linear.x for command in theirs) > -0.01
        assert ends[-1].header.frame_id == "odom"
        writers = user.node.get_publishers_info_by_topic(f"/{NAMESPACE}/{topics.CMD_VEL}")
        assert [writer.node_name for writer in writers] == ["tracker"]
        user.pause(2)
        count = len(theirs)
        user.pause(1)
        assert len(theirs) == count  # Its goal was cancelled.
        if is_plugin:
            assert [goal.status for goal in missions[-1].status_list] == [
                GoalStatus.STATUS_SUCCEEDED
            ]
            self.check_that_a_stale_path_is_refused(user)
            proc_output.assertWaitFor("path is stale")

    def check_that_a_stale_path_is_refused(self, user):
        paths = user.node.create_publisher(Path, topics.PATH, 1)
        planner = ActionClient(user.node, ComputePathToPose, "compute_path_to_pose")
        path = path_message(STRAIGHT, Header(frame_id="odom"))
        user.node.create_timer(0.005, lambda: paths.publish(path))
        user.until(planner.server_is_ready)
        user.pause(1)
        for _ in range(5):  # The lifter's empty paths come in between.
            user.until(
                (goal := planner.send_goal_async(ComputePathToPose.Goal(goal=path.poses[0]))).done
            )
            user.until((ending := goal.result().get_result_async()).done)
            assert ending.result().status == GoalStatus.STATUS_ABORTED
