"""Runs the launch_testing drives of test/system, each in a sandbox."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pathlift_ros.tether import tether

TESTS = Path(__file__).parents[2]
LIBRARIES = ("launch_ros", "launch_testing", "tf2_ros", "message_filters", "sensor_msgs_py")


@pytest.fixture
def launch_test(require, sandbox):
    for library in LIBRARIES:
        require(library)
    paths = os.pathsep.join([str(TESTS), str(TESTS / "helpers"), os.environ.get("PYTHONPATH", "")])
    environment = sandbox.environment | {"PYTHONPATH": paths, "GZ_IP": "127.0.0.1"}

    def launch_test(name, **arguments):
        command = [*tether(), sys.executable, "-m", "launch_testing.launch_test"]
        command += [TESTS / "system" / name]
        command += [f"{key}:={value}" for key, value in arguments.items()]
        return subprocess.run(command, env=environment, cwd=TESTS / "ros").returncode

    return launch_test


@pytest.mark.parametrize("depth", ["rgbd", "stereo", "lidar"])
def test_it_arrives_with_each_depth_source(launch_test, depth):
    assert launch_test("arrival.py", depth=depth) == 0


def test_two_robots_run_side_by_side(launch_test):
    assert launch_test("two_robots.py") == 0


@pytest.mark.parametrize(
    ("link", "controller"), [("bridge", "mppi"), ("plugin", "mppi"), ("bridge", "dwb")]
)
def test_nav2_drives(launch_test, require, link, controller):
    require("nav2_controller")
    assert launch_test("nav2.py", nav2=link, nav2_params=controller) == 0


@pytest.mark.parametrize("controller", ["mppi", "dwb"])
def test_nav2_passes_a_wall_as_closely_as_the_guard_does(launch_test, require, controller):
    require("nav2_controller")
    assert launch_test("nav2_close_pass.py", nav2_params=controller) == 0


def test_a_route_is_taught_and_repeated_in_gazebo(launch_test, require, tmp_path):
    require("ros_gz_bridge")
    require("xacro")
    route = tmp_path / "route"
    assert launch_test("gazebo.py", obstacles="false", topomap=route) == 0
    # Gazebo waits for no one, and renders in software here.
    assert launch_test("gazebo.py", obstacles="true", topomap=route, real_time_factor=0.25) == 0


@pytest.mark.parametrize("depth", ["stereo", "lidar", "rgbd"])
def test_a_working_day_in_gazebo(launch_test, require, tmp_path, depth):
    require("ros_gz_bridge")
    require("xacro")
    usual = {"map": tmp_path / "map", "depth": depth, "real_time_factor": 0.25}
    assert launch_test("working_day.py", obstacles="false", **usual) == 0
    assert launch_test("working_day.py", obstacles="true", **usual) == 0


@pytest.mark.parametrize(("depth", "real_time_factor"), [("scan", 1), ("rgbd", 0.25)])
def test_nav2s_client_commands_a_round_in_gazebo(launch_test, require, depth, real_time_factor):
    for package in ("ros_gz_bridge", "xacro", "nav2_simple_commander"):
        require(package)
    assert launch_test("daily_round.py", depth=depth, real_time_factor=real_time_factor) == 0


def test_a_behaviour_tree_sends_the_robot_to_a_place(launch_test, require):
    require("nav2_bt_navigator")
    assert launch_test("behaviour_tree.py") == 0
