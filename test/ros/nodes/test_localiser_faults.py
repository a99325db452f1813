"""The fault matrix on a route map. `make test ARGS="-m long"` runs it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from drivers import scan_message
from fault_rig import FaultRig, Wire
from scenes import SCANNER, block, scan_of, world_of
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from pathlift_core import Status
from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.simulation import Simulation
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import seconds

pytestmark = pytest.mark.long


@pytest.fixture
def rig(sandbox, probe, settings, tmp_path):
    rig = FaultRig(probe, tmp_path / "map", route_map=True, depth_period=0.25)
    for name in ("prior", "lifter", "tracker"):
        sandbox.start([name], settings(topomap="''", map=tmp_path / "map", lost_timeout=20))
    rig.start()
    rig.run(3)
    return rig


def arrives_at_the_place(rig):
    rig.arrives()
    assert rig.simulation.goal_distance < 0.3


def scan_in(simulation):
    scan = scan_of(simulation.world(), simulation.base.true_pose, stamp=simulation.time)
    return replace(scan, ranges=scan.ranges + simulation.depth_rng.normal(0, 0.01, 360))


class OnlyAScanner:
    """Stands in for a rig's cameras."""

    def __init__(self, rig):
        self._simulation, self._stamp = rig.simulation, None
        self._scans = rig.create_publisher(LaserScan, topics.SCAN, topics.NEWEST)

    def publish_depth(self, stamp):
        if stamp != self._stamp:
            self._scans.publish(scan_message(scan_in(self._simulation), Header(stamp=stamp)))
        self._stamp = stamp

    publish_colour = publish_depth


def test_a_robot_with_only_a_scanner_drives_a_map_of_every_sensor_and_stops_without_it(
    sandbox, probe, settings, tmp_path, monkeypatch
):
    observe = Simulation.observe
    monkeypatch.setattr(Simulation, "observe", lambda one: replace(observe(one), scan=scan_in(one)))
    rig = FaultRig(probe, tmp_path / "map", route_map=True, depth_period=0.25)
    rig.sensors = OnlyAScanner(rig)
    values = {"sensors.colour": False, "sensors.depth": False, "sensors.scan": True}
    values |= {f"scan_mount.{name}": value for name, value in SCANNER}
    for name in ("prior", "lifter", "tracker"):
        sandbox.start([name], settings(topomap="''", map=tmp_path / "map", **values))
    rig.start()
    rig.run(3)
    rig.is_whole = False
    rig.wires[topics.SCAN].set(Wire.dropped)
    assert rig.until_it_stops() <= 0.5 + 1e-6
    rig.until_it_says("scan is missing", limit=2)
    rig.run(3)
    rig.wires[topics.SCAN].set(None)
    rig.stays_held_until_resumed("a long gap")
    arrives_at_the_place(rig)


def test_carried_back_it_finds_itself(rig):
    simulation = rig.simulation
    rig.until(lambda: simulation.base.distance_driven > 4)
    start = pose_along(simulation.scenario.route, 0.2)
    simulation.base.true_pose = start.compose(Pose(yaw=2.0))
    arrives_at_the_place(rig)


def test_carried_off_the_map_it_stops_and_says_that_it_is_lost(rig):
    simulation = rig.simulation
    here = simulation.base.true_pose.position
    posts = [block(*here + spot, 0.3, 0.3, top=2) for spot in ((2, 0), (-1, 2), (-1, -2.5))]
    world = world_of(*posts, floor=block(*here, 20, 20, -0.1, 0))
    simulation.scenario = Scenario.clear(world, simulation.scenario.route, simulation.rig.robot)
    rig.until_it_says("gave up", limit=60)
    assert rig.status.code == Status.LOST.name
    rig.until_it_stops()
    assert np.linalg.norm(simulation.base.true_pose.position - here) < 2


def test_a_jump_in_odometry_holds_it_but_does_not_move_it_on_the_map(rig, probe):
    base, jumped_at = rig.simulation.base, rig.time
    locations = probe.listen(msg.Location, topics.LOCATION)
    base.odometry = Pose(3, -2, 1).compose(base.odometry)
    rig.is_whole = False
    rig.until_it_says("waiting for a resume", limit=2)
    assert len(rig.prior.samples) == 1
    assert not rig.prior.turn_only
    rig.until(lambda: locations and seconds(locations[-1].header.stamp) > jumped_at + 1)
    # The map frame lies where teaching began.
    truth = base.true_pose.relative_to(pose_along(rig.simulation.scenario.route, 0))
    believed = locations[-1].pose.pose
    assert pose_from(believed.position, believed.orientation) == pytest.approx(truth, abs=0.1)
    assert all(location.sure for location in locations)
    rig.stays_held_until_resumed("a jump in odometry")
    arrives_at_the_place(rig)


def test_wheels_that_slip_do_not_end_the_drive_early(rig):
    rig.simulation.base._errors = np.array([0.25, 0.1, 0.05])
    arrives_at_the_place(rig)


def test_after_a_long_gap_in_depth_it_still_knows_its_place(rig):
    rig.is_whole = False
    rig.wires[topics.DEPTH_IMAGE].set(Wire.dropped)
    assert rig.until_it_stops() <= 0.5 + 1e-6
    rig.run(3)
    rig.wires[topics.DEPTH_IMAGE].set(None)
    rig.stays_held_until_resumed("a long gap")
    arrives_at_the_place(rig)


def test_a_map_that_is_deleted_under_way_refuses_only_the_next_goal(rig, tmp_path):
    shutil.rmtree(tmp_path / "map")
    arrives_at_the_place(rig)
    rig.send_goal()
    rig.until_it_says("is not a folder", limit=10)
    assert rig.status.state == msg.Status.STOPPED
