"""In Gazebo, teach a route with obstacles:=false, and repeat it with true. Give it topomap:=."""

import math
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from system.harness import DRIVE_PATIENCE, NAMESPACE, DriveTest, description, include

from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.paths import points_at, progress_along
from pathlift_core.geometry.poses import bearing_of
from pathlift_ros import topics
from pathlift_ros.conversions.messages import twist_message

ROUTE = np.array([(0, 0), (2.5, 0.1), (4, 0.55), (5.7, 0.4), (7.3, 0.1)])
OBSTACLES = np.array([(1.9, 0.15, 0.2, 0.2), (5.7, 0.3, 0.2, 0.2)])  # centres and half sizes
WALLS = np.array(
    [(4, -1.35, 0.05, 1.15), (4, 1.9, 0.05, 0.6), (4, 2.5, 5, 0.05), (4, -2.5, 5, 0.05)]
)
BODY_RADIUS = 0.29  # m, with the wheels


def generate_test_description():
    return description(include("gazebo.launch.py", headless="true", namespace=NAMESPACE))


def poses_of(messages):
    return [pose_from(m.pose.pose.position, m.pose.pose.orientation) for m in messages]


def least_gap(trail, boxes):
    outside = np.abs(trail[:, None] - boxes[:, :2]) - boxes[:, 2:]
    return np.linalg.norm(outside.clip(min=0), axis=-1).min() - BODY_RADIUS


class TestGazebo(DriveTest):
    def test_teach_or_repeat(self, test_args):
        user = self.user()
        user.topomap, truth = Path(test_args["topomap"]), user.listen(Odometry, "true_pose")
        user.wait_until_idle()
        if test_args["obstacles"] == "false":
            self.teach(user, truth)
        else:
            user.send_goal()
            user.until(user.has_arrived, DRIVE_PATIENCE)
        trail = np.array([pose.position for pose in poses_of(truth)])
        gap, miss = least_gap(trail, OBSTACLES), math.dist(trail[-1], ROUTE[-1])
        print(f"It passed the obstacles by {gap:.2f} m, and ended {miss:.2f} m from the goal.")
        assert miss < 1
        assert least_gap(trail, WALLS) > 0
        # The taught route leads through where the obstacles will stand.
        assert (gap > 0) == (test_args["obstacles"] == "true")

    def teach(self, user, truth):
        command = ["ros2", "run", "pathlift_ros", "recorder", "--ros-args"]
        for rule in (f"__ns:=/{NAMESPACE}", "/tf:=tf", "/tf_static:=tf_static"):
            command += ["-r", rule]
        command += ["-p", f"topomap:={user.topomap}", "-p", "use_sim_time:=true"]
        joystick = user.node.create_publisher(Twist, topics.CMD_VEL, 1)

        def steer():
            (pose,) = poses_of(truth[-1:])
            target = points_at(ROUTE, progress_along(ROUTE, pose.position) + 0.7)
            is_there = math.dist(pose.position, ROUTE[-1]) < 0.2
            turn = bearing_of(pose.to_body(target))
            joystick.publish(Twist() if is_there else twist_message(0.4, turn))
            return is_there

        with subprocess.Popen(command, start_new_session=True) as recorder:
            try:
                user.until((user.topomap / "0.png").exists)
                user.until(steer, DRIVE_PATIENCE)
                user.pause(2)
            finally:
                os.killpg(recorder.pid, signal.SIGINT)  # As Ctrl-C does; `ros2 run` passes none on.
        assert len(list(user.topomap.glob("*.png"))) > 12
