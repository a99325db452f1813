"""robot.launch.py arrives after a goal image is published. Give it depth:=rgbd, stereo or lidar."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from system.harness import DRIVE_PATIENCE, NAMESPACE, DriveTest, description, simulated_robot

DRIVER = [("rgb/image", "oak/rgb/image_rect"), ("rgb/camera_info", "oak/rgb/camera_info")]


def generate_test_description():
    simulator = {"depth": LaunchConfiguration("depth"), "real_time_factor": 1000}
    robot = simulated_robot(NAMESPACE, simulator, DRIVER, rgb_topic="oak/rgb/image_rect")
    return description(DeclareLaunchArgument("depth"), *robot)


class TestArrival(DriveTest):
    def test_it_arrives(self):
        user = self.user()
        user.wait_until_idle()
        user.send_goal()
        user.until(user.has_arrived, DRIVE_PATIENCE)
        user.assert_at_the_goal()
