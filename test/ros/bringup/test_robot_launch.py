"""robot.launch.py and its settings. Its whole drives are in test/system."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from ament_index_python import get_package_share_directory
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from page_client import Client
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker, MarkerArray

from pathlift_core import Robot
from pathlift_core.depth.colour import rgb_from
from pathlift_core.io.files import read_yaml
from pathlift_core.viz.drawing import PATH
from pathlift_ros import msg, topics
from pathlift_ros.bringup import catalogue
from pathlift_ros.bringup.wiring import remappings
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.main import ALL_NODES, NODES
from pathlift_ros.parameters.parameter_file import ParameterFile

CONFIG = Path(__file__).parents[3] / "config"


def test_it_stays_up_and_names_what_it_waits_for(launch, probe):
    statuses = probe.listen(msg.Status, topics.STATUS)
    with launch("camera:=realsense") as process:
        for topic in ("camera/camera/depth/image_rect_raw", "camera/camera/color/image_raw"):
            probe.until(lambda topic=topic: any(topic in status.reason for status in statuses))
        assert process.poll() is None


def test_with_only_a_scanner_it_waits_for_that_alone(launch, probe):
    stages = probe.listen(msg.Stage, topics.HEALTH)
    with launch("depth:=scan", "scan_topic:=laser"):
        probe.until(lambda: {"prior", "lifter"} <= {stage.name for stage in stages})
    read = {one.topic.rpartition("/")[2] for stage in stages for one in stage.inputs}
    assert ("laser" in read, "image" in read) == (True, False)


@pytest.mark.parametrize(
    ("line", "sensors"),
    [
        ("", "colour depth"),
        ("scan:=true", "colour depth scan"),
        ("depth:=lidar colour:=false", "depth"),
        ("depth:=scan", "scan"),
        ("depth:=scan camera:=oak", "colour scan"),
        ("depth:=scan colour:=true", "colour scan"),
    ],
)
def test_the_arguments_say_which_sensors_there_are(require, line, sensors):
    require("launch_ros")
    values = nodes_for(line).values_for("prior")
    stated = SensorSettings(**{k[8:]: v for k, v in values.items() if k.startswith("sensors.")})
    assert [name for name, is_there in stated if is_there] == sensors.split()


def nodes_for(line):
    from pathlift_ros.bringup.robot_arguments import RobotNodes, robot_arguments

    arguments = {one.name: "".join(t.text for t in one.default_value) for one in robot_arguments()}
    return RobotNodes(arguments | dict(word.split(":=") for word in line.split()), {})


def test_a_preset_names_its_topics_and_an_argument_overrides_them(require):
    require("launch_ros")
    assert dict(nodes_for("robot:=husky_a200").remappings)["odom"] == "platform/odom/filtered"
    assert dict(nodes_for("robot:=husky_a200 odom_topic:=wheels").remappings)["odom"] == "wheels"


def test_nav2_is_given_the_robots_accelerations(require):
    require("launch_ros")
    from pathlift_ros.bringup.nav2_launching import fitted_to_the_robot

    limits = {"robot.acceleration": 0.3, "robot.braking": 0.7, "robot.turn_acceleration": 1.1}
    fitted = fitted_to_the_robot(limits)
    assert [fitted[f"FollowPath.{n}"] for n in ("ax_max", "ax_min", "az_max")] == [0.7, -0.7, 1.1]
    assert fitted["FollowPath.acc_lim_x"] == 0.3


def test_without_drive_everything_shows_and_nothing_moves(sandbox, probe, settings):
    arrays = probe.listen(MarkerArray, topics.VIEW_MARKERS)
    texts, views = probe.listen(Marker, topics.VIEW_STATUS), probe.listen(Image, topics.VIEW_IMAGE)
    goals, odometry = [], probe.listen(Odometry, topics.ODOM)
    probe.node.create_subscription(Image, topics.VIEW_GOAL, goals.append, topics.LATCHED)
    # In real time, so that the drive does not run out before discovery has found the probe.
    sandbox.start([*NODES, "viewer"], settings(drive=False, real_time_factor=1, weights="compact"))
    probe.until(lambda: goals and sum(text.text.startswith("dry run") for text in texts) > 10)
    probe.until(lambda: views and (rgb_from(views[-1]) == PATH).all(axis=-1).sum() > 100)
    shown = {marker.ns for array in arrays for marker in array.markers if marker.points}
    assert shown >= {"prior", "lifted", "footprint", "obstacles"}
    assert shown & {"path", "correction"}
    assert not any("driving" in text.text for text in texts)
    assert odometry[-1].pose == odometry[0].pose
    assert probe.node.count_publishers(f"{sandbox.namespace}/{topics.CMD_VEL}") == 0


def test_a_stamped_base_gets_stamped_commands_that_obey_a_limit_that_is_set_at_run_time(
    sandbox, probe, settings
):
    commands = probe.listen(TwistStamped, topics.CMD_VEL + "_stamped")
    relay = probe.node.create_publisher(Twist, topics.CMD_VEL, 1)
    probe.node.create_subscription(
        TwistStamped, "cmd_vel_stamped", lambda m: relay.publish(m.twist), 1
    )
    values = settings(real_time_factor=2)
    sandbox.start(NODES, [*values, "-r", "tracker:cmd_vel:=cmd_vel_stamped"])
    setter = probe.node.create_client(SetParameters, "tracker/set_parameters")

    def is_accepted(name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        answer = setter.call_async(SetParameters.Request(parameters=[change]))
        probe.until(answer.done)
        return answer.result().results[0].successful

    probe.until(lambda: commands and commands[-1].twist.linear.x > 0.15)
    assert commands[-1].header.stamp.sec > 0
    assert not is_accepted("robot.max_speed", 40.0)
    assert not is_accepted("robot.radius", 0.1)
    assert not is_accepted("robot.max_speed", 0.5)  # The lifter plans for 0.4.
    assert not is_accepted("robot.max_turn_rate", 1.5)
    assert all(is_accepted("robot.max_speed", speed) for speed in (0.2, 0.4, 0.1))
    limits = []
    probe.node.create_subscription(Float64, topics.SPEED_LIMIT, limits.append, topics.LATCHED)
    probe.until(lambda: limits and limits[-1].data == 0.1)
    since = len(commands) + 2
    probe.until(lambda: len(commands) > since + 20)
    assert np.max([command.twist.linear.x for command in commands[since:]]) == pytest.approx(0.1)


def test_the_workspace_alone_serves_an_interpreter_outside_the_venv(tmp_path):
    """`ros2 launch` and the nodes run in the system's Python."""
    setup = Path(get_package_share_directory("pathlift_ros"), "local_setup.bash")
    program = (
        "import sys, onnxruntime, pathlift_core.navigator; assert sys.prefix == sys.base_prefix"
    )
    line = f'source "{setup}" && "{sys._base_executable}" -c "{program}"'
    assert (
        subprocess.run(["bash", "-c", line], env={"PATH": os.defpath}, cwd=tmp_path).returncode == 0
    )


@pytest.mark.parametrize("path", sorted(CONFIG.glob("robots/*.yaml")), ids=lambda path: path.stem)
def test_each_preset_describes_a_robot_and_says_that_it_is_untried(path):
    values = ParameterFile(path, catalogue.FIELDS, ALL_NODES).values_for("", "tracker")
    robot = Robot(**{k[6:]: value for k, value in values.items() if k.startswith("robot.")})
    assert 0.1 < robot.outline.outer_radius < 0.7
    assert "never been run" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "info"),
    [
        ("rgb_topic:=/a/b/image_raw", "/a/b/camera_info"),
        ("rgb_topic:=/a/b/image_raw/compressedDepth", "/a/b/camera_info"),
        ("rgb_topic:=/a/b/compressed rgb_info_topic:=/a/b/lens", "/a/b/lens"),
        ("camera:=oak rgb_topic:=oak/rgb/image_raw/compressed", "oak/rgb/camera_info"),
        ("camera:=clearpath", "sensors/camera_0/color/camera_info"),
        (
            "camera:=clearpath rgb_topic:=sensors/camera_0/color/compressed",
            "sensors/camera_0/color/camera_info",
        ),
    ],
)
def test_camera_info_is_found(line, info):
    arguments = defaultdict(str, (word.split(":=") for word in line.split()))
    camera = read_yaml(CONFIG / "cameras.yaml").get(arguments["camera"], {})
    assert dict(remappings(arguments, camera))["rgb/camera_info"] == info


@pytest.mark.parametrize("file", ["robot.launch.py", "teach.launch.py"])
def test_it_serves_the_page(launch, probe, tmp_path, capfd, file):
    log = []
    arguments = ["web:=true", "web_port:=0", *[f"map:={tmp_path}"] * ("teach" in file)]
    with launch(*arguments, file=file) as process:
        probe.until(lambda: log.append(capfd.readouterr().out) or "page is at" in log[-1])
        page = Client(re.search(r"page is at (http://127\.0\.0\.1:\d+)", log[-1])[1])
        page.until(lambda state: state["warnings"] or state["status"]["code"])
        if "robot" in file:
            page.until(lambda _: page.post("pause").status == 200)
            page.until(lambda state: state["status"]["code"] == "PAUSED")
            assert "mend that" in page.post("resume").json["error"]
            page.until(lambda state: state["status"]["code"] == "INPUT_MISSING")
    assert process.returncode == 0
