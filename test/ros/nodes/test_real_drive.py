"""A real robot's laser and wheels, from a bag to a map, a floor plan, and an arrival on it."""

import math
import time
from pathlib import Path

import bags
import messages
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from pathlift_core import Mount, PlanarScan
from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.replay.bag import Bag
from pathlift_core.routes import RouteMap
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import stamp_at

STANDING = 80  # periods at the end of the pass; a recording cannot turn to face the goal


class Drive:
    def __init__(self, path):
        log = np.load(path)
        self.ranges, self.odometry, self.stamps = log["ranges"], log["odometry"], log["stamps"]
        self.truth, self.mount = log["reference"], Mount(x=float(log["scanner_x"]), z=0.3)
        self.passes = [np.flatnonzero(log["passes"] == number) for number in (0, 1)]

    def gaps(self, frames, others):
        return np.linalg.norm(self.truth[frames, None, :2] - self.truth[others, :2], axis=-1)

    def write(self, path, frames):
        step = math.pi / (self.ranges.shape[1] // 2 * 2)
        scanner = messages.transforms("base_footprint", "laser", self.mount.scanner_matrix)
        entries = [(self.stamps[frames[0]], "/tf_static", scanner)]
        for n in frames:
            (x, y, yaw), stamp = self.odometry[n], self.stamps[n]
            ranges = np.where(self.ranges[n] > 0, self.ranges[n] / 1000, np.inf)
            scan = PlanarScan(ranges, -math.pi / 2, step, self.mount, stamp, range_max=45.0)
            body = rigid(rotation_about(2, yaw), (x, y, 0))
            tf = messages.transforms("odom", "base_footprint", body, stamp)
            entries += [
                (stamp, "/tf", tf),
                (stamp, "/odom", messages.odometry(tf.transforms[0])),
                (stamp, "/scan", messages.laser_scan(scan)),
            ]
        bags.write(path, entries)


def readings_in(path):
    """Each scan with its odometry, as rclpy's messages."""
    bag = Bag(Path(path))

    def read(topic, kind):
        for one in bag.messages(topic):
            data = messages.TYPES.serialize_cdr(one, one.__msgtype__)
            yield deserialize_message(bytes(data), kind)

    return list(zip(read("/odom", Odometry), read("/scan", LaserScan), strict=True))


class Player:
    """Plays readings to the prior node, and waits for its answer to each."""

    def __init__(self, probe):
        self._probe, self._periods = probe, FrameBuffer(PRIOR_PERIOD, 1)
        self._priors = probe.listen(msg.Prior, topics.PRIOR)
        kinds = {"clock": Clock, topics.ODOM: Odometry, topics.SCAN: LaserScan}
        self._outputs = [probe.node.create_publisher(kinds[name], name, 10) for name in kinds]

    def play(self, odometry, scan, stamp):
        """Returns None for a reading in a period that has had one."""
        if not self._periods.add(stamp, None):
            return None
        odometry.header.stamp = scan.header.stamp = at = stamp_at(stamp)
        answers, resend = [], 0.0

        def is_answered():
            nonlocal resend
            if time.monotonic() > resend:  # The node drops a scan that overtakes its clock.
                for output, one in zip(
                    self._outputs, (Clock(clock=at), odometry, scan), strict=True
                ):
                    output.publish(one)
                    time.sleep(0.002)
                resend = time.monotonic() + 0.1
            answers.extend(one for one in self._priors if one.header.stamp == at and not one.fault)
            self._priors.clear()
            return answers

        self._probe.until(is_answered)
        return answers[-1]


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("intel-laps", 120),
        *(pytest.param(name, None, marks=pytest.mark.long) for name in ("intel-laps", "fr079")),
    ],
)
def test_a_real_log_is_taught_drawn_and_tracked_to_a_place(
    data_folder, pathlift, sandbox, probe, tmp_path, name, length
):
    """`length` is the number of frames of the later pass; all if None."""
    drive = Drive(data_folder("drives") / f"{name}.npz")
    taught, later = drive.passes[0], drive.passes[1][:length]
    off_the_route = drive.gaps(later, taught).min(axis=1)
    later = later[(off_the_route < 0.5).argmax() : np.flatnonzero(off_the_route < 0.15)[-1] + 1]
    goal = taught[drive.gaps(later[-1:], taught).argmin()]
    if length:
        taught = taught[(taught > goal - 1.5 * length) & (taught < goal + 20)]
    drive.write("first", taught)
    drive.write("later", later)

    seconds = drive.stamps[goal] - drive.stamps[taught[0]]
    status, output = pathlift(f"teach first --map map --at {seconds} goal")
    assert (status, "scan_topic: /scan" in output) == (0, True), output
    route = RouteMap.load("map")
    assert np.isfinite(route.ways_from(0)).all()

    # The drawing shows each keyframe's scan at its place in the map frame.
    frames = np.abs(np.subtract.outer(route.stamps, drive.stamps)).argmin(axis=1)
    laid_out = np.linalg.norm(route.poses[:, None, :2] - route.poses[:, :2], axis=-1)
    true = drive.gaps(frames, frames)
    assert (np.abs(laid_out - true) < 0.5 + 0.05 * true).mean() > 0.95
    assert pathlift("map draw map --out plan.svg")[0] == 0
    assert "goal" in Path("plan.svg").read_text(encoding="utf-8")

    values = {"map": tmp_path / "map", "scan_mount.z": 0.3, "scan_mount.x": drive.mount.x}
    values |= {"sensors.colour": False, "sensors.depth": False, "sensors.scan": True}
    sandbox.start(["prior"], [w for key in values for w in ("-p", f"{key}:={values[key]}")])
    player, readings = Player(probe), readings_in("later")
    goals = probe.node.create_publisher(String, topics.GOAL_PLACE, 1)
    player.play(*readings[0], drive.stamps[later[0]] - PRIOR_PERIOD)
    probe.until(goals.get_subscription_count)
    goals.publish(String(data="goal"))
    probe.pause(0.2)

    standing = [(later[-1], readings[-1], PRIOR_PERIOD * (1 + k)) for k in range(STANDING)]
    answers = []
    for n, reading, wait in [*zip(later, readings, [0] * len(later), strict=True), *standing]:
        answers += filter(None, [player.play(*reading, drive.stamps[n] + wait)])
        if answers and answers[-1].arrived:
            break
    assert answers[-1].arrived, answers[-1].reason
    assert drive.gaps([n], [goal]) < 0.5
    assert np.mean([bool(one.samples) and not one.code for one in answers]) > 0.9
    assert len(answers) > 50
