"""The nodes in closed loop, over DDS."""

import re
import signal
import subprocess
import sys

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry, Path
from PIL import Image
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from pathlift_ros import msg, topics
from pathlift_ros.conversions.images import image_message
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.main import NODES
from pathlift_ros.sim.sandbox import Sandbox

TIMEOUT = 400  # s


def assert_arrived(output, metres=3):
    assert "Outcome: arrived" in output
    assert float(re.search(r"Drove ([\d.]+) m", output)[1]) > metres


def test_the_demo_drives_out_and_home_with_each_node_in_its_own_process(tmp_path):
    command = [sys.executable, "-m", "pathlift_ros.cli.demo", "--animation", tmp_path / "drive.gif"]
    command += ["--min-route", "5", "--max-route", "7", "--slow-depth"]
    output = subprocess.check_output(command, text=True, stderr=subprocess.STDOUT, timeout=TIMEOUT)
    assert not re.search(r"\[(INFO|ERROR)\]", output)
    _, out, home = output.split("Driving to")
    assert_arrived(out, metres=4.5)
    assert_arrived(home, metres=4.5)
    assert Image.open(tmp_path / "drive.gif").n_frames > 100


def test_all_the_nodes_run_in_one_process(sandbox, settings):
    process = sandbox.start(NODES, settings(), stdout=subprocess.PIPE)
    assert_arrived(process.communicate(timeout=TIMEOUT)[0].decode())
    assert process.returncode == 0


def test_the_nodes_take_their_frames_from_tf(require, sandbox, settings):
    require("tf2_ros")
    sandbox.start(NODES[1:], [*settings(frames="tf"), "-r", "odom:=unused"])
    simulator = sandbox.start(["simulator"], settings(frames="tf"), stdout=subprocess.PIPE)
    assert_arrived(simulator.communicate(timeout=TIMEOUT)[0].decode())


def test_the_launch_file_drives_to_the_goal(require, sandbox):
    require("launch_ros")
    require("ros2launch")
    command = ["ros2", "launch", "pathlift_ros", "sim.launch.py", "real_time_factor:=1000"]
    command += [f"namespace:={sandbox.namespace}", "min_route:=4", "max_route:=6"]
    output = subprocess.check_output(command, text=True, env=sandbox.environment, timeout=TIMEOUT)
    assert_arrived(output)


def test_time_waits_for_a_slow_node_and_the_robot_stops_for_a_dead_one(sandbox, probe, settings):
    odometry, commands = probe.listen(Odometry, topics.ODOM), probe.listen(Twist, topics.CMD_VEL)
    statuses, paths = probe.listen(msg.Status, topics.STATUS), probe.listen(Path, topics.PATH)
    lifter = sandbox.start(["lifter"], settings())
    sandbox.start(["simulator", "prior", "tracker"], settings(answer_timeout=8, slow_depth=False))
    probe.until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.3)
    probe.until(lambda: any(len(p.poses) > 20 and p.header.frame_id == "odom" for p in paths))

    since = len(statuses)
    lifter.send_signal(signal.SIGSTOP)
    probe.pause(2)
    answered = seconds(paths[-1].header.stamp)
    assert seconds(odometry[-1].header.stamp) < answered + 0.11
    lifter.send_signal(signal.SIGCONT)
    probe.until(lambda: seconds(paths[-1].header.stamp) > answered + 0.5)
    probe.until(lambda: statuses[-1].state == msg.Status.DRIVING)
    assert msg.Status.STOPPED not in {status.state for status in statuses[since:]}

    lifter.kill()
    probe.until(lambda: statuses[-1].reason == "the plan has expired")
    assert seconds(statuses[-1].stamp) < seconds(paths[-1].header.stamp) + 0.51
    probe.until(lambda: statuses[-1].reason.endswith("plan is missing or stale"))
    assert odometry[-1].twist.twist == commands[-1] == Twist()
    count, since = len(commands), len(statuses)
    probe.until(lambda: len(statuses) > since + 20)
    assert len(commands) == count  # silent, so that a joystick can take over

    # Another test may have drawn the same domain.
    nodes = probe.node.get_node_names_and_namespaces()
    names = {name for name, namespace in nodes if namespace == sandbox.namespace}
    assert names >= {"simulator", "prior", "tracker"}
    outside = [
        topic
        for name in names
        for topic, _ in probe.node.get_publisher_names_and_types_by_node(name, sandbox.namespace)
        if name != "probe" and not topic.startswith(sandbox.namespace)
    ]
    assert outside == []


def test_nothing_moves_until_the_user_publishes_a_goal(sandbox, probe, settings, tmp_path):
    commands, statuses = (
        probe.listen(Twist, topics.CMD_VEL),
        probe.listen(msg.Status, topics.STATUS),
    )
    goals = probe.node.create_publisher(ImageMessage, topics.GOAL_IMAGE, 1)
    process = sandbox.start(NODES, settings(send_goal=False))
    probe.until(
        lambda: sum(status.reason == "waiting for a goal image" for status in statuses) > 40
    )
    probe.until(goals.get_subscription_count)
    goals.publish(ImageMessage(height=1, width=1, encoding="rgb8"))
    probe.until(lambda: statuses[-1].reason.startswith("the goal was refused"))
    assert commands == []

    goal = Image.open(tmp_path / "topomap" / "8.png")
    goals.publish(image_message(np.asarray(goal), Header()))
    probe.until(lambda: commands and commands[-1].linear.x > 0.2)
    process.send_signal(signal.SIGINT)
    probe.until(lambda: commands[-1] == Twist())
    assert process.wait(TIMEOUT) == 0


def test_a_bad_parameter_is_named(sandbox, capfd):
    assert sandbox.start(["tracker"], ["-p", "robot.max_speed:=40"]).wait(TIMEOUT) == 2
    assert "parameter robot.max_speed" in capfd.readouterr().err


def test_the_sandbox_leaves_the_users_network_behind(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("ROS_STATIC_PEERS", "localhost")
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    for environment in (Sandbox().environment for _ in range(500)):
        assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert environment["ROS_DOMAIN_ID"] not in ("0", "7")
        assert "ROS_STATIC_PEERS" not in environment
        assert environment["RMW_IMPLEMENTATION"] == "rmw_fastrtps_cpp"
