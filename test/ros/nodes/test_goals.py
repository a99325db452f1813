"""The ways of giving the graph a goal, or a direction."""

import array
import csv
import io
import math
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PointStamped, Twist
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as PathMessage
from pathlift_ros.action import Navigate
from pathlift_ros.srv import LoadMap
from PIL import Image
from rclpy.action import ActionClient
from sensor_msgs.msg import CompressedImage, Joy
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from pathlift_core.cli.main import main
from pathlift_core.replay.bag import Bag
from pathlift_core.routes.map.storage import read_map
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import path_message
from pathlift_ros.main import NODES

TIMEOUT = 200  # s


def send_goal(sandbox, *arguments):
    command = [sys.executable, "-m", "pathlift_ros.cli.send_goal", *arguments]
    command += ["--ros-args", "-r", f"__ns:={sandbox.namespace}"]
    return subprocess.Popen(command, env=sandbox.environment, stdout=subprocess.PIPE, text=True)


def call(probe, kind, name, **fields):
    client = probe.node.create_client(kind, name)
    probe.until(client.service_is_ready)
    answer = client.call_async(kind.Request(**fields))
    probe.until(answer.done)
    return answer.result()


def start_idle(sandbox, probe, arguments):
    statuses = probe.listen(msg.Status, topics.STATUS)
    sandbox.start(NODES, arguments)
    probe.until(lambda: statuses and statuses[-1].code == "NO_GOAL")
    return statuses


def test_the_action_is_pre_empted_refuses_and_succeeds(sandbox, probe, settings, tmp_path):
    start_idle(sandbox, probe, settings(send_goal=False))
    client, feedback = ActionClient(probe.node, Navigate, topics.NAVIGATE), []
    probe.until(client.server_is_ready)
    far = CompressedImage(data=array.array("B", (tmp_path / "topomap/9.png").read_bytes()))
    first = client.send_goal_async(Navigate.Goal(compressed_image=far), feedback.append)
    probe.until(lambda: first.done() and feedback)
    second = client.send_goal_async(Navigate.Goal(explore=True))
    probe.until(second.done)
    for goal, reason in ((first, "a new goal"), (second, "only NoMaD and FlowNav can explore")):
        probe.until((ending := goal.result().get_result_async()).done)
        assert ending.result().status == GoalStatus.STATUS_ABORTED
        assert reason in ending.result().result.reason

    with send_goal(sandbox, tmp_path / "topomap/3.png") as command:
        output = command.communicate(timeout=TIMEOUT)[0]
    assert (command.returncode, "driving" in output, output.splitlines()[-1]) == (
        0,
        True,
        "arrived",
    )


def test_a_learned_prior_explores_until_it_is_cancelled(sandbox, probe, settings, small_prior):
    commands, priors = probe.listen(Twist, topics.CMD_VEL), probe.listen(msg.Prior, topics.PRIOR)
    statuses = start_idle(
        sandbox, probe, settings(send_goal=False, prior=small_prior("small-nomad"))
    )
    with send_goal(sandbox, "--explore") as client:
        probe.until(lambda: commands and commands[-1].linear.x > 0.1)
        assert len(priors[-1].samples) == 8
        client.send_signal(signal.SIGINT)
        assert client.communicate(timeout=TIMEOUT)[0].endswith("the goal was cancelled\n")
    probe.until(lambda: statuses[-1].reason == "the goal was cancelled" and commands[-1] == Twist())


def test_a_compressed_goal_is_taken_or_refused(sandbox, probe, settings, tmp_path):
    commands = probe.listen(Twist, topics.CMD_VEL)
    goals = probe.node.create_publisher(CompressedImage, topics.GOAL_COMPRESSED, 1)
    statuses = start_idle(sandbox, probe, settings(send_goal=False))
    probe.until(goals.get_subscription_count)
    goals.publish(CompressedImage(data=array.array("B", b"no image")))
    probe.until(lambda: statuses[-1].reason.startswith("the goal was refused: cannot read"))
    goals.publish(CompressedImage(data=array.array("B", (tmp_path / "topomap/9.png").read_bytes())))
    probe.until(lambda: commands and commands[-1].linear.x > 0.1)


def test_a_plain_path_drives_the_robot_while_the_recorder_teaches(
    sandbox, probe, settings, tmp_path
):
    odometry, statuses = (
        probe.listen(Odometry, topics.ODOM),
        probe.listen(msg.Status, topics.STATUS),
    )
    paths = probe.node.create_publisher(PathMessage, topics.PRIOR_PATH, 1)

    def steer(message):
        header = Header(stamp=message.header.stamp, frame_id="base_footprint")
        if not any(status.reason == "the prior has no direction" for status in statuses):
            paths.publish(
                PathMessage(header=header)
            )  # The path after this one counts as a new goal.
        elif message.pose.pose.position.x < 1.2:
            paths.publish(path_message(np.array([[300.0, 0]]), header))

    probe.node.create_subscription(Odometry, topics.ODOM, steer, 1)
    taught = settings(topomap=tmp_path / "taught")
    recorder = sandbox.start(["recorder"], taught)
    sandbox.start(["simulator", "lifter", "tracker"], settings(send_goal=False))
    probe.until(lambda: odometry and odometry[-1].pose.pose.position.x > 1.2)
    probe.until(lambda: statuses[-1].reason.endswith("prior is missing or stale"))
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(TIMEOUT) == 0
    images = sorted((tmp_path / "taught").iterdir())
    assert 3 <= len(images) <= 9
    assert [Image.open(path).size for path in images] == [(320, 240)] * len(images)
    assert sandbox.start(["recorder"], taught).wait(TIMEOUT) == 2
    assert sorted((tmp_path / "taught").iterdir()) == images


def test_a_working_day_on_the_recorders_map(sandbox, probe, settings, tmp_path):
    """Teach, go round, click, load another map and save an incident, with no restart."""
    incidents = {"incidents.disk": 100, "incidents.folder": tmp_path / "incidents"}
    progress = probe.listen(msg.Teaching, topics.TEACHING)
    taught = probe.listen(MarkerArray, topics.VIEW_TEACHING)
    views = probe.listen(MarkerArray, topics.VIEW_MAP)
    statuses = probe.listen(msg.Status, topics.STATUS)
    joystick = probe.node.create_publisher(Joy, topics.JOY, 1)
    clicks = probe.node.create_publisher(PointStamped, topics.CLICKED_POINT, 1)
    values = {"send_goal": False, "map": tmp_path / "map", "topomap": "''", "name_button": 1}
    arguments = settings(**values, **incidents)
    sandbox.start(["recorder"], arguments)  # first, as discovery may outlast the short drive
    probe.until(joystick.get_subscription_count)
    sandbox.start(NODES, arguments)
    probe.until(lambda: progress and progress[-1].keyframes > 2, TIMEOUT)
    held = Joy(buttons=[0, 1])  # A joystick repeats itself, and any one message may be lost.
    probe.until(lambda: joystick.publish(held) or "place 1" in progress[-1].places)
    probe.until(lambda: "far end" in read_map(tmp_path / "map").places, TIMEOUT)
    count = len(statuses)
    probe.until(lambda: len(statuses) > count + 40)
    assert any(marker.text == "home" for marker in taught[-1].markers)

    with send_goal(sandbox, "--place", "far end", "attic") as command:
        output = command.communicate(timeout=TIMEOUT)[0]
    assert (command.returncode, 'knows: "home", "place 1", "far end"' in output) == (1, True)
    with send_goal(sandbox, "--place", "Far End", "home", "--wait", "2") as command:
        probe.until(lambda: command.poll() is not None, TIMEOUT)
        output = command.communicate(timeout=TIMEOUT)[0]
    assert command.returncode == 0
    for words in ("3 m to go to Far End", "waiting at Far End", "3 m to go to home", "m from the"):
        assert words in output
    shares = [int(share) for share in re.findall(r"(\d+)%", output)]
    assert shares == sorted(shares)
    shown = {marker.ns for view in views for marker in view.markers if marker.points}
    assert shown == {"graph", "planned", "belief"}

    (place,) = (m.pose.position for m in views[-1].markers if m.text == "place 1")
    odometry = probe.listen(Odometry, topics.ODOM)
    probe.until(clicks.get_subscription_count)
    clicks.publish(PointStamped(header=Header(frame_id="odom"), point=place))
    probe.until(lambda: statuses[-1].code == "DRIVING")
    probe.until(lambda: statuses[-1].code == "ARRIVED", TIMEOUT)
    here = odometry[-1].pose.pose.position
    assert math.dist((here.x, here.y), (place.x, place.y)) < 0.4

    assert not call(probe, LoadMap, topics.LOAD_MAP, map=str(tmp_path / "nothing")).success
    assert "place 1" in call(probe, LoadMap, topics.LOAD_MAP, map=str(tmp_path / "map")).message
    folder = Path(call(probe, Trigger, topics.SAVE_INCIDENT).message)
    assert (folder / "reason.txt").read_text().startswith("ARRIVED: arrived\nGoal: the pose (")


def test_a_lost_robot_gives_up_and_saves_what_it_saw(sandbox, probe, settings, tmp_path, capfd):
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    Image.fromarray(noise).resize((320, 240)).save(tmp_path / "goal.png")
    incidents = {"incidents.disk": 100, "incidents.folder": tmp_path / "incidents"}
    start_idle(
        sandbox, probe, settings(send_goal=False, topomap="''", lost_timeout=12, **incidents)
    )
    with send_goal(sandbox, tmp_path / "goal.png") as command:
        output = command.communicate(timeout=TIMEOUT)[0]
    assert (command.returncode, output.splitlines()[-1][:24]) == (1, "gave up after 12 s: lost")
    probe.until(lambda: list(tmp_path.glob("incidents/2*")))
    (folder,) = tmp_path.glob("incidents/2*")
    assert main(["replay", str(folder), "--out", str(tmp_path / "out")]) == 0
    with (tmp_path / "out/frames.csv").open() as table:
        codes = [row["reason"] for row in csv.DictReader(table)]
    assert (codes[-1], codes.count("TURNING") > 20) == ("LOST", True)
    picture, info = (
        next(Bag(folder).messages(f"/rgb/{name}")) for name in ("image/compressed", "camera_info")
    )
    assert Image.open(io.BytesIO(picture.data)).size == (info.width, info.height)
    placed = {link.child_frame_id for tf in Bag(folder).messages("/tf") for link in tf.transforms}
    assert picture.header.frame_id == info.header.frame_id in placed
    assert "[ERROR]" in next(s for s in capfd.readouterr().err.splitlines() if "has ended" in s)
