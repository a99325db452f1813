"""What the launch_testing drives share. test_system.py runs each in a sandbox."""

import math
import os
import secrets
import signal
import subprocess
import unittest
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch_testing.actions import ReadyToTest
from nav_msgs.msg import Odometry
from PIL import Image
from probe import Probe
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from pathlift_core import Robot
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings
from pathlift_ros import msg, topics
from pathlift_ros.bringup.launching import node
from pathlift_ros.conversions.images import image_message

SHARE = Path(get_package_share_directory("pathlift_ros"))
NAMESPACE = f"pathlift_test_{secrets.token_hex(4)}"
SHORT_ROUTE = {"min_route": 4, "max_route": 6}
DRIVE_PATIENCE = 500  # s
_scratch = TemporaryDirectory()
SCRATCH = Path(_scratch.name)


def include(name, **arguments):
    path, pairs = str(SHARE / "launch" / name), [(k, str(v)) for k, v in arguments.items()]
    return GroupAction([IncludeLaunchDescription(path, launch_arguments=pairs)])


def simulated_robot(namespace, parameters, remappings=(), **arguments):
    """robot.launch.py, and the built-in simulator in place of its drivers, over real TF."""
    topomap = str(SCRATCH / namespace)
    usual = {"frames": "tf", "topomap": topomap, "send_goal": False, "answer_timeout": 10}
    simulator = node(
        "pathlift_ros",
        "simulator",
        {"namespace": namespace},
        parameters=[SHARE / "config" / "sim.yaml", usual | SHORT_ROUTE | parameters],
        remappings=[(f"/{name}", name) for name in ("tf", "tf_static", "clock")] + [*remappings],
    )
    fixed = {"topomap": topomap, "use_sim_time": "true", "clock_topic": "clock"}
    fixed["wait_for_map"] = "true"
    return [simulator, include("robot.launch.py", namespace=namespace, **fixed, **arguments)]


def description(*actions):
    return LaunchDescription([*actions, ReadyToTest()])


@contextmanager
def running(*command):
    """Until Ctrl-C, which goes to the whole group."""
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)


class User(Probe):
    """Publishes a goal image, and watches."""

    def __init__(self, namespace):
        super().__init__(namespace)
        self.topomap = SCRATCH / namespace
        self.statuses = self.listen(msg.Status, topics.STATUS)
        self.odometry = self.listen(Odometry, topics.ODOM)
        self._goals = self.node.create_publisher(ImageMessage, topics.GOAL_IMAGE, 1)

    def wait_until_idle(self):
        def is_idle():
            return {status.code for status in self.statuses[-20:]} == {"NO_GOAL"}

        self.until(lambda: len(self.statuses) > 20 and is_idle())
        self.until(self._goals.get_subscription_count)

    def send_goal(self):
        last = max(self.topomap.glob("*.png"), key=lambda path: int(path.stem))
        self._goals.publish(image_message(np.asarray(Image.open(last)), Header()))

    def has_arrived(self):
        status = self.statuses[-1]
        assert "resume" not in status.reason, status.reason
        return status.state == msg.Status.ARRIVED

    def assert_at_the_goal(self, seed=0):
        """By odometry, which drifts by some 0.1 m. A robot that touches anything never moves on."""
        simulation = DemoSettings(seed=seed, **SHORT_ROUTE).simulation(Robot(), DEMO_MOUNT)
        scenario, end = simulation.scenario, self.odometry[-1].pose.pose.position
        assert len(scenario.obstacles) >= 1
        assert math.dist(simulation.base.true_pose.to_body(scenario.route[-1]), (end.x, end.y)) < 1


class DriveTest(unittest.TestCase):
    def user(self, namespace=NAMESPACE):
        user = User(namespace)
        self.addCleanup(user.close)
        return user
