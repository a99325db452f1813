"""The prior node as the rest of ROS sees it. It runs in this process, and the test drives."""

import importlib
import math
import shutil
import time

import numpy as np
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from drivers import scan_message
from geometry_msgs.msg import Point, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from pathlift_ros.srv import EditZone, SaveRound, StartRound
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from scanner_room import ROOM
from scenes import SCANNER, scan_of
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool, Header
from std_srvs.srv import Trigger

from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.rounds.goal_log import read_log
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.web.remote import Unreachable
from pathlift_ros import msg, topics
from pathlift_ros.cli.map_frame_check import MapFrameCheck
from pathlift_ros.conversions.messages import pose_message, prior_output_from, stamp_at
from pathlift_ros.inputs.page_inputs import PageInputs
from pathlift_ros.nodes.prior_node import PriorNode
from pathlift_ros.nodes.web_remote import RosRemote

ODOM = Pose(3, -2, 1)  # in the map frame
PATIENCE = 120  # s; only a broken graph takes this long


class Rig:
    """The robot goes straight where each prior points, 0.25 m at a step."""

    def __init__(self, prior):
        self.node = node = rclpy.create_node("user")
        self._executor = SingleThreadedExecutor()
        for one in (node, prior):
            self._executor.add_node(one)
        self.pose, self.time = Pose(0.5), 100.0
        self._senders = [
            node.create_publisher(*one, 1)
            for one in ((Odometry, topics.ODOM), (Clock, "/clock"), (LaserScan, topics.SCAN))
        ]
        self.priors = self.listen(msg.Prior, topics.PRIOR, 10)
        self.locations = self.listen(msg.Location, topics.LOCATION, 10)
        self.until(lambda: self.locations and self.locations[-1].sure)

    def listen(self, kind, topic, qos=topics.LATCHED):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def spin(self, condition, patience=PATIENCE):
        deadline = time.monotonic() + patience
        while not condition() and time.monotonic() < deadline:
            self._executor.spin_once(timeout_sec=0.02)
        return condition()

    def result_of(self, future):
        assert self.spin(future.done)
        return future.result()

    def call(self, kind, name, /, **fields):
        client = self.node.create_client(kind, name)
        assert self.spin(client.service_is_ready)
        return self.result_of(client.call_async(kind.Request(**fields)))

    def send(self, kind, topic, message):
        publisher = self.node.create_publisher(kind, topic, 1)
        assert self.spin(publisher.get_subscription_count)
        publisher.publish(message)

    def until(self, condition):
        for _ in range(200):
            if condition():
                return
            self.step()
        raise AssertionError(f"it stands at {self.pose}: {self.priors[-1].reason}")

    def step(self):
        self.time += 0.25
        header = Header(stamp=stamp_at(self.time), frame_id="scanner")
        odometry = Odometry(header=header)
        odometry.pose.pose = pose_message(self.pose.relative_to(ODOM))
        messages = (
            odometry,
            Clock(clock=header.stamp),
            scan_message(scan_of(ROOM, self.pose), header),
        )
        for sender, message in zip(self._senders, messages, strict=True):
            sender.publish(message)
        self.priors.clear()
        self.spin(lambda: any(one.header.stamp == header.stamp for one in self.priors), 1)
        output = prior_output_from(self.priors[-1]) if self.priors else None
        if output and len(output.samples):
            ahead = output.samples[0, 0]
            turn = float(np.clip(bearing_of(ahead), -0.8, 0.8))
            step = 0 if output.turn_only or abs(turn) == 0.8 else min(math.hypot(*ahead), 0.25)
            self.pose = self.pose.advanced(0, turn).advanced(step, 0)


@pytest.fixture
def rig(sandbox, taught_room, tmp_path):
    values = {"use_sim_time": True, "frames": "fixed", "scan_mount.x": SCANNER.x}
    values |= {"scan_mount.z": SCANNER.z, "map": shutil.copytree(taught_room, tmp_path / "map")}
    values |= {"sensors.scan": True, "sensors.colour": False, "sensors.depth": False}
    values |= {"rounds.folder": tmp_path, "rounds.charger": "dock"}
    arguments = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    arguments += ["-r", f"__ns:={sandbox.namespace}", "-r", "/clock:=clock", "-r", "/tf:=tf"]
    rclpy.init(args=["--ros-args", *arguments], domain_id=sandbox.domain)
    prior = PriorNode()
    try:
        yield Rig(prior)
    finally:
        prior.destroy_node()
        rclpy.shutdown()


def pose_at(x, y=0.0, frame="map"):
    return PoseStamped(header=Header(frame_id=frame), pose=pose_message(Pose(x, y)))


def test_it_says_where_it_is_takes_a_zone_and_does_a_round(rig, tmp_path):
    poses = rig.listen(PoseWithCovarianceStamped, topics.AMCL_POSE)
    grids, places = (
        rig.listen(OccupancyGrid, topics.NAV2_GRID),
        rig.listen(msg.Places, topics.PLACES),
    )
    zones, rounds = rig.listen(msg.Zones, topics.ZONES), rig.listen(msg.Round, topics.ROUND)
    rig.until(lambda: poses and grids and places and zones and rounds)
    link = rig.locations[-1].transform.transform
    assert pose_from(link.translation, link.rotation) == pytest.approx(ODOM, abs=0.05)
    assert poses[-1].pose.pose.position.x == pytest.approx(0.5, abs=0.05)
    assert 0 < poses[-1].pose.covariance[35] < 0.01
    assert (places[-1].names[1], round(places[-1].poses[1].position.x, 1)) == ("desk", 1.5)
    info = grids[-1].info
    assert grids[-1].header == Header(frame_id="map")  # or an RViz that opens later drops it
    column = np.reshape(grids[-1].data, (info.height, -1))[
        :, round((2.5 - info.origin.position.x) / info.resolution)
    ]
    walls = info.origin.position.y + info.resolution * np.flatnonzero(column == 100)
    assert (walls.min(), walls.max()) == pytest.approx((-1.2, 3), abs=0.15)

    hint = PoseWithCovarianceStamped(header=Header(frame_id="map"))
    hint.pose.pose.position.x = 4.0
    rig.send(PoseWithCovarianceStamped, topics.INITIAL_POSE, hint)
    rig.until(lambda: poses[-1].pose.covariance[0] > 1)  # It doubts, and then trusts its scans.
    rig.until(lambda: rig.locations[-1].sure and poses[-1].pose.covariance[0] < 0.01)
    assert poses[-1].pose.pose.position.x == pytest.approx(0.5, abs=0.05)

    corners = [Point(x=x, y=y) for x, y in ((2.5, -1.0), (3.0, -1.0), (3.0, 1.0), (2.5, 1.0))]
    assert not rig.call(EditZone, topics.EDIT_ZONE, zone=msg.Zone(name="wet", kind="slow")).success
    zone = msg.Zone(name="wet", kind="slow", percent=50.0, corners=corners)
    assert rig.call(EditZone, topics.EDIT_ZONE, zone=zone).success
    rig.until(lambda: [zone.name for zone in zones[-1].zones] == ["wet"])

    calls = []

    def ring(_, answer):
        calls.append(rig.pose.x)
        return Trigger.Response(success=True)

    rig.node.create_service(Trigger, "bell", ring)
    text = "version: 1\nstops:\n- {place: desk, call: bell, photo: true}"
    assert "line 3: photo" in rig.call(SaveRound, topics.SAVE_ROUND, name="a", text=text).message
    assert rig.call(SaveRound, topics.SAVE_ROUND, name="a", text=text.replace("true", "no")).success
    rig.send(BatteryState, topics.BATTERY, BatteryState(percentage=0.5))
    assert rig.call(StartRound, topics.START_ROUND, name="a").success
    rig.until(lambda: rig.pose.x > 0.6)
    assert rig.call(Trigger, topics.PAUSE_ROUND).success
    rig.until(lambda: rounds[-1].state == "PAUSED" and rig.priors[-1].code == "CANCELLED")
    assert rig.call(Trigger, topics.RESUME_ROUND).success
    rig.until(lambda: calls)
    consent = rig.priors[-1].goal_stamp
    rig.until(lambda: rounds[-1].state == "DONE")
    assert (calls, rig.pose.x) == ([pytest.approx(1.5, abs=0.15)], pytest.approx(0, abs=0.15))
    assert (rig.priors[-1].goal_stamp, rounds[-1].battery) == (consent, pytest.approx(0.5, 0.01))
    assert rig.spin(lambda: len(read_log(tmp_path)) == 4)
    goals = [(one.goal, one.code, round(one.metres)) for one in read_log(tmp_path)[:2]]
    assert goals == [("desk", "CANCELLED", 0), ("desk", "ARRIVED", 1)]


@pytest.fixture
def action(require):
    require("nav2_msgs")
    return importlib.import_module("nav2_msgs.action")


@pytest.fixture
def tf2(require):
    return require("tf2_ros")


def test_nav2s_actions_succeed_refuse_and_are_cancelled(action, rig):
    feedback = []

    def start(kind, name, **fields):
        client = ActionClient(rig.node, kind, name)
        assert rig.spin(client.server_is_ready)
        feedback.clear()
        goal = client.send_goal_async(kind.Goal(**fields), lambda m: feedback.append(m.feedback))
        return rig.result_of(goal)

    def end(goal):
        rig.until((ending := goal.get_result_async()).done)
        return ending.result().status, ending.result().result

    for pose, cause in ((pose_at(1, 2.5), "2.5 m from the taught"), (pose_at(1, 0, "a"), "frame")):
        status, result = end(start(action.NavigateToPose, topics.NAVIGATE_TO_POSE, pose=pose))
        assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, 204)
        assert cause in result.error_msg

    goal = start(action.NavigateToPose, topics.NAVIGATE_TO_POSE, pose=pose_at(4))
    rig.until(lambda: feedback)
    assert feedback[0].distance_remaining == pytest.approx(3.5, abs=0.1)
    rig.result_of(goal.cancel_goal_async())
    assert end(goal)[0] == GoalStatus.STATUS_CANCELED

    poses = [pose_at(2), pose_at(3, -0.5)]
    goal = start(action.NavigateThroughPoses, topics.THROUGH_POSES, poses=poses)
    assert end(goal)[0] == GoalStatus.STATUS_SUCCEEDED
    assert {one.number_of_poses_remaining for one in feedback} == {1, 2}
    assert rig.pose == pytest.approx((3, -0.5, 0), abs=0.2)

    poses = [pose_at(30), pose_at(3.8)]
    status, result = end(start(action.FollowWaypoints, topics.FOLLOW_WAYPOINTS, poses=poses))
    assert (status, feedback[-1].current_waypoint) == (GoalStatus.STATUS_SUCCEEDED, 1)
    assert [(one.index, one.error_code) for one in result.missed_waypoints] == [(0, 204)]

    rival = rclpy.create_node("bt_navigator")
    topic = rig.node.resolve_topic_name(f"{topics.NAVIGATE_TO_POSE}/_action/status")
    assert rig.spin(lambda: not rig.node.count_publishers(topic))
    rival.destroy_node()


def test_the_page_hears_it_and_commands_it(rig, tmp_path):
    remote = RosRemote(rig.node, "map", tmp_path, tmp_path)
    live = remote.live
    PageInputs(rig.node, live)
    rig.send(BatteryState, topics.BATTERY, BatteryState(percentage=80.0))
    rig.until(lambda: live.folder and live.floor and live.position and live.battery)
    assert (live.folder, live.battery.value.level) == (tmp_path / "map", pytest.approx(0.8))
    assert (live.floor.value.cells == 100).any()

    refused = remote.go_to(b"no photo")
    rig.until(refused.done)
    assert "cannot read the image" in str(refused.exception())
    going = remote.go_to("door")
    rig.until(lambda: going.done() and len(live.position.value.way) > 2)
    assert (going.result(), live.goal) == ("going to door", "door")
    assert live.position.value.pose == pytest.approx(rig.pose, abs=0.6)
    remote.go_to(Spot(1, 0, None, True))
    rig.until(lambda: live.goal == "the pose (1, 0)")
    rig.result_of(remote.save_round("short", "version: 1\nstops: [door, desk]"))
    rig.result_of(remote.command_round("start", "short"))
    rig.result_of(remote.cancel())
    rig.until(lambda: live.round and live.round.state == "PAUSED")

    with pytest.raises(Unreachable, match="no tracker"):
        remote.pause()
    heard_by_a_later_tracker = rig.listen(Bool, topics.PAUSE)
    assert rig.spin(lambda: heard_by_a_later_tracker)[0].data


def test_doctor_notices_a_second_localiser(tf2, rig):
    tf = tf2.TransformBroadcaster(rig.node)
    check, since = MapFrameCheck(rig.node), rig.time
    rig.until(lambda: rig.time > since + 3)
    assert list(check.findings()) == []
    while not list(check.findings()):
        assert rig.time < since + 10
        theirs = rig.locations[-1].transform
        theirs.header.stamp.nanosec += 1000
        tf.sendTransform(theirs)
        rig.step()
