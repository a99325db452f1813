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
from system.two_rooms import OBSTACLES, WALLS, least_gap, steer_along, trail_of

from pathlift_ros import topics

ROUTE = np.array([(0, 0), (2.5, 0.1), (4, 0.55), (5.7, 0.4), (7.3, 0.1)])


def generate_test_description():
    return description(
        include("gazebo.launch.py", headless="true", wait_for_map="true", namespace=NAMESPACE)
    )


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
        trail = trail_of(truth)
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
        with subprocess.Popen(command, start_new_session=True) as recorder:
            try:
                user.until((user.topomap / "0.png").exists)
                steer_along(ROUTE, user, truth, joystick)
            finally:
                os.killpg(recorder.pid, signal.SIGINT)  # As Ctrl-C does; `ros2 run` passes none on.
        assert len(list(user.topomap.glob("*.png"))) > 12
