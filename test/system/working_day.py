"""In Gazebo, teach two branches with obstacles:=false; with true, patrol and come home.

Give it map:= and depth:=. It uses the commands that the manual gives.
"""

import math
import subprocess
from itertools import groupby

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from system.harness import DRIVE_PATIENCE, NAMESPACE, DriveTest, description, include, running
from system.two_rooms import OBSTACLES, WALLS, least_gap, poses_of, steer_along, trail_of

from pathlift_core.routes import RouteMap
from pathlift_core.routes.map import inspection
from pathlift_ros import msg, topics

BRANCHES = [  # Each drive's stretches, by the place that they end at.
    {"door": [(0, 0), (2.5, 0.1), (3.1, 0.3)], "office": [(4, 0.55), (5.7, 0.4), (7.3, 0.1)]},
    {"store": [(5.7, 0.4), (4, 0.55), (3.2, 0.4), (2.8, -0.6), (1.8, -1.6)]},
]
PLACES = {name: way[-1] for branch in BRANCHES for name, way in branch.items()}


def generate_test_description():
    return description(
        include("gazebo.launch.py", headless="true", wait_for_map="true", namespace=NAMESPACE)
    )


def send_goal(*words):
    command = ["ros2", "run", "pathlift_ros", "send_goal", *words]
    return running(*command, "--ros-args", "-r", f"__ns:=/{NAMESPACE}")


class TestWorkingDay(DriveTest):
    def test_teach_or_patrol(self, test_args):
        user = self.user()
        truth = user.listen(Odometry, "true_pose")
        user.until(lambda: truth and user.statuses)
        if test_args["obstacles"] == "false":
            for branch in BRANCHES:
                self.teach(user, truth, branch, test_args)
            route = RouteMap.load(test_args["map"])
            assert set(route.places) == set(PLACES)
            assert inspection.faults(route) == []
        else:
            self.patrol(user, truth)
            gap = least_gap(trail_of(truth), OBSTACLES)
            print(f"It passed the obstacles by {gap:.2f} m.")
            assert gap > 0
        assert least_gap(trail_of(truth), WALLS) > 0

    def teach(self, user, truth, branch, test_args):
        joystick = user.node.create_publisher(Twist, topics.CMD_VEL, 1)
        progress = user.listen(msg.Teaching, topics.TEACHING)
        arguments = [f"{name}:={test_args[name]}" for name in ("map", "depth")]
        arguments += [f"namespace:={NAMESPACE}", "use_sim_time:=true", "beside_robot:=true"]
        service = [f"/{NAMESPACE}/{topics.NAME_PLACE}", "pathlift_ros/srv/NamePlace"]
        with running("ros2", "launch", "pathlift_ros", "teach.launch.py", *arguments):
            user.until(lambda: progress)
            for name, corners in branch.items():
                way = np.array([poses_of(truth[-1:])[0].position, *corners])
                steer_along(way, user, truth, joystick)
                subprocess.run(["ros2", "service", "call", *service, f"name: {name}"], check=True)

    def patrol(self, user, truth):
        user.wait_until_idle()
        misses = {}

        def has_begun_another_lap():
            assert patrol.poll() is None, user.statuses[-1].reason
            name = user.statuses[-1].reason.removeprefix("waiting at ")
            if name in PLACES:
                misses[name] = math.dist(trail_of(truth[-1:])[0], PLACES[name])
            reasons = [reason for reason, _ in groupby(status.reason for status in user.statuses)]
            return len(misses) == len(PLACES) and reasons.count("waiting at door") == 2

        with send_goal("--place", *PLACES, "--patrol", "--wait", "2") as patrol:
            user.until(has_begun_another_lap, 3 * DRIVE_PATIENCE)
        with send_goal("--home") as homing:
            user.until(lambda: homing.poll() is not None, DRIVE_PATIENCE)
        misses["home"] = math.hypot(*trail_of(truth[-1:])[0])
        print("It missed", ", ".join(f"{name} by {miss:.2f} m" for name, miss in misses.items()))
        assert homing.returncode == 0
        assert max(misses.values()) < 0.5
