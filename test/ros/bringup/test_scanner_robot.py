"""A robot with only a planar LiDAR, over live TF, by the commands that the manual gives.

As a TurtleBot 3 does, it keeps /tf out of its namespace, and prefixes its frames.
"""

import math
import time

from drivers import scan_message
from geometry_msgs.msg import PoseStamped, Twist
from loop_scene import HALL, simulation_at
from rosgraph_msgs.msg import Clock
from scenes import SCANNER, scan_of
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.routes import RouteMap
from pathlift_core.sim.simulation import TICK
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import pose_message, seconds, stamp_at, transform_message

ARGUMENTS = ["robot:=turtlebot3_burger", "depth:=scan", "global_tf:=true", "frame_prefix:=tb3/"]
ARGUMENTS += ["use_sim_time:=true", "clock_topic:=clock"]


class ScannerRobot:
    """Its clock is never faster than the wall's, and a busy machine slows it."""

    def __init__(self, probe, tf2):
        self.simulation, self.time, self._probe = simulation_at((0.5, 0, 0)), 100.0, probe
        self.base = self.simulation.base
        self._tf, self._static = (
            kind(probe.node) for kind in (tf2.TransformBroadcaster, tf2.StaticTransformBroadcaster)
        )
        mount = transform_message(SCANNER.scanner_matrix, "tb3/base_footprint", "tb3/base_scan")
        self._static.sendTransform(mount)
        self._clock = probe.node.create_publisher(Clock, "clock", 1)
        self._scans = probe.node.create_publisher(LaserScan, topics.SCAN, topics.NEWEST_READING)
        probe.node.create_subscription(
            Twist, topics.CMD_VEL, lambda m: self.base.command(m.linear.x, m.angular.z), 1
        )
        self._plans = probe.listen(msg.Plan, topics.PLAN)

    @property
    def _is_answered(self):
        stamp = seconds(self._plans[-1].header.stamp) if self._plans else 0
        return not stamp or self.time - stamp < 4 * TICK

    def until(self, condition, limit=90, slowness=1):
        end = self.time + limit
        while not condition():
            assert self.time < end
            began = time.monotonic()
            self._publish(stamp_at(self.time))
            self._probe.pause(began + slowness * TICK - time.monotonic())
            self._probe.until(lambda began=began: self._is_answered or time.monotonic() > began + 1)
            self.simulation.tick()
            self.time += TICK
            assert not self.simulation.contact

    def _publish(self, stamp):
        pose = self.base.odometry
        body = rigid(rotation_about(2, pose.yaw), (pose.x, pose.y, 0))
        link = transform_message(body, "tb3/odom", "tb3/base_footprint")
        link.header.stamp = stamp
        self._tf.sendTransform(link)
        self._clock.publish(Clock(clock=stamp))
        if self.simulation.ticks % 2 == 0:
            scan = scan_of(HALL, self.base.true_pose)
            self._scans.publish(scan_message(scan, Header(stamp=stamp, frame_id="tb3/base_scan")))


def test_it_is_taught_and_starts_with_no_warning_and_is_sent_back(
    launch, require, probe, tmp_path, capfd
):
    robot = ScannerRobot(probe, require("tf2_ros"))
    start, start_in_odom = robot.base.true_pose, robot.base.odometry
    progress, statuses = (
        probe.listen(*one) for one in ((msg.Teaching, topics.TEACHING), (msg.Status, topics.STATUS))
    )
    goals = probe.node.create_publisher(PoseStamped, topics.GOAL_POSE, 1)
    arguments = [*ARGUMENTS, f"map:={tmp_path / 'map'}"]

    with launch(*arguments, file="teach.launch.py") as teaching:
        robot.until(lambda: progress, slowness=4)
        robot.until(lambda: robot.base.command(0.4, 0) or robot.base.true_pose.x > 3.5)
        robot.until(lambda: robot.base.command(0, 0) or robot.base.velocity[0] == 0)
    assert (teaching.returncode, len(RouteMap.load(tmp_path / "map")) > 4) == (0, True)

    with launch(*arguments) as driving:
        robot.until(lambda: statuses and statuses[-1].code == "NO_GOAL", slowness=4)
        assert "a place" in statuses[-1].reason
        since = robot.time
        robot.until(lambda: robot.time > since + 2 and goals.get_subscription_count())
        log = capfd.readouterr().out
        goal = PoseStamped(header=Header(frame_id="tb3/odom"), pose=pose_message(start_in_odom))
        goals.publish(goal)
        robot.until(lambda: statuses[-1].code in ("ARRIVED", "GOAL_REFUSED"))
    assert statuses[-1].code == "ARRIVED", statuses[-1].reason
    assert math.dist(robot.base.true_pose.position, start.position) < 0.5
    lines = [line for line in log.splitlines() if "ctrl-c" not in line]
    assert any("waiting for a goal" in line for line in lines)
    assert [line for line in lines if "WARN" in line or "ERROR" in line] == []
    assert driving.returncode == 0
