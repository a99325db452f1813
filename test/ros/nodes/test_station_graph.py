"""Stations and doors through the real nodes. Time waits for their answers."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from drivers import scan_message
from geometry_msgs.msg import Point, Twist
from pathlift_ros.srv import EditZone, NamePlace, SaveRound, SetStation, StartRound
from scenes import block
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from pathlift_core.bench.stations import teach
from pathlift_core.geometry.mount import Mount
from pathlift_core.sim.docks import BODIES, SCANNER, Dock
from pathlift_core.sim.simulation import TICK
from pathlift_core.sim.surface import Surface
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import seconds, stamp_at
from pathlift_ros.inputs.frames import FrameSettings
from pathlift_ros.sim.outputs import MotionOutput, SensorOutput

ROBOT = BODIES["rectangular"]
NODES = ["prior", "lifter", "tracker"]


def dock_with(sensor, is_reverse):
    """Its camera is too near to see anything at the station."""
    dock = Dock.drawn(np.random.default_rng(1), ROBOT, sensor, is_reverse, is_bay=True)
    return replace(dock, camera=Mount(x=0.28, z=0.4))


class Graph:
    def __init__(self, probe, dock, pose):
        self.probe, self.time, self._dock = probe, 100.0, dock
        self._publishers = {}
        self.put_down(pose)
        self._motion = MotionOutput(self, FrameSettings(frames="fixed"), dock.camera)
        self._scans = self.create_publisher(LaserScan, topics.SCAN, 1)
        self.status = self.listen(msg.Status, topics.STATUS, 1)
        self.places = self.listen(msg.Places, topics.PLACES)
        self.answers = []  # lists of messages, each of which should come for every reading
        probe.node.create_subscription(Twist, topics.CMD_VEL, self._on_command, 10)

    def put_down(self, pose):
        self.simulation = self._dock.simulation(pose, 1)
        self._cameras = SensorOutput(self, self.simulation)

    def arguments(self, folder):
        is_scanner = self._dock.sensor == "scanner"
        values = {"map": folder / "map", "rounds.folder": folder, "rounds.charger": "charger"}
        values |= {"mount.x": self._dock.camera.x, "mount.pitch": 0.0, "scan_mount.z": SCANNER.z}
        values |= {
            "sensors.scan": is_scanner,
            "robot.footprint": f"'{json.dumps(ROBOT.footprint)}'",
        }
        values |= {"sensors.colour": not is_scanner, "sensors.depth": not is_scanner}
        return [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]

    def create_publisher(self, kind, topic, qos):
        if topic not in self._publishers:
            self._publishers[topic] = self.probe.node.create_publisher(kind, topic.lstrip("/"), qos)
        return self._publishers[topic]

    def listen(self, kind, topic, qos=topics.LATCHED):
        heard = [kind()]
        self.probe.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def _on_command(self, command):
        self.simulation.base.command(command.linear.x, command.angular.z)

    @property
    def pose(self):
        return self.simulation.base.true_pose

    def publish(self):
        simulation, stamp = self.simulation, stamp_at(self.time)
        self._motion.publish(simulation.base, stamp)
        self._wait(lambda: self.status[-1].stamp == stamp, 0.5 if self._is_up(self.status) else 0)
        if simulation.image_due:
            if self._dock.sensor == "scanner":
                header = Header(stamp=stamp, frame_id="scanner")
                self._scans.publish(scan_message(simulation.observe().scan, header))
            else:
                self._cameras.publish_colour(stamp)
                self._cameras.publish_depth(stamp)
            for heard in self.answers:
                patience = 3 if self._is_up(heard) else 0.3
                self._wait(lambda heard=heard: self._stamp_of(heard) == self.time, patience)
        self.time = round(self.time + TICK, 2)

    def _stamp_of(self, heard):
        return round(seconds(getattr(heard[-1], "header", heard[-1]).stamp), 2)

    def _is_up(self, heard):
        return self.time - self._stamp_of(heard) < 0.6

    def _wait(self, condition, patience):
        deadline = time.monotonic() + patience
        self.probe.until(lambda: condition() or time.monotonic() > deadline)

    def until(self, condition, limit=60):
        end = self.time + limit
        while not condition():
            assert self.time < end, f"at {self.pose}: {self.status[-1].reason}"
            self.publish()
            self.simulation.tick()
            assert not self.simulation.contact

    def until_it_says(self, code, limit=60):
        self.until(lambda: self.status[-1].code == code, limit)

    def call(self, kind, name, /, **fields):
        client = self.probe.node.create_client(kind, name)
        self.probe.until(client.service_is_ready)
        self.probe.until((answer := client.call_async(kind.Request(**fields))).done)
        return answer.result()

    def send(self, kind, topic, **fields):
        publisher = self.create_publisher(kind, topic, 1)
        self.probe.until(publisher.get_subscription_count)
        publisher.publish(kind(**fields))

    def switch_on(self, sandbox, folder):
        sandbox.start(NODES, self.arguments(folder))
        self.answers = [
            self.listen(*one, 1) for one in ((msg.Prior, topics.PRIOR), (msg.Plan, topics.PLAN))
        ]
        self.until(lambda: all(map(self._is_up, [self.status, *self.answers])), 300)
        self.until(lambda: self.places[-1].names)


def test_it_leaves_a_station_and_is_called_back_to_it(sandbox, probe, tmp_path):
    dock = dock_with("scanner", is_reverse=False)
    station = teach(tmp_path / "map", dock.simulation(dock.start, 1))
    graph = Graph(probe, dock, station)
    graph.switch_on(sandbox, tmp_path)
    assert not graph.call(SetStation, topics.SET_STATION, name="charger", tolerance=3.0).success
    assert graph.call(SetStation, topics.SET_STATION, name="charger", tolerance=0.04).success
    graph.send(String, topics.GOAL_PLACE, data="home")
    graph.until(lambda: graph.pose.x < -0.2)
    assert (graph.status[-1].code, list(graph.places[-1].tolerances)) == (
        "DOCKING",
        [np.float32(0.04)],
    )
    graph.send(String, topics.GOAL_PLACE, data="charger")
    graph.until_it_says("ARRIVED")
    assert "cm and" in graph.status[-1].reason
    assert graph.pose.relative_to(station) == pytest.approx((0, 0, 0), abs=0.02)


@pytest.mark.long
@pytest.mark.parametrize(("sensor", "is_reverse"), [("scanner", True), ("camera", False)])
def test_a_round_leaves_a_taught_charger_waits_at_a_door_and_docks_again(
    sandbox, probe, tmp_path, sensor, is_reverse
):
    dock = dock_with(sensor, is_reverse)
    dock = replace(dock, start=dock.start._replace(x=-3.9, y=0.0, yaw=0.0))
    graph = Graph(probe, dock, dock.start)
    sandbox.start(["recorder"], graph.arguments(tmp_path))
    graph.answers = [graph.listen(msg.Teaching, topics.TEACHING, 1)]
    graph.until(lambda: graph.answers[0][-1].keyframes, 300)
    for command in graph.simulation.joystick():
        graph.simulation.base.command(*command)
        graph.publish()
        graph.simulation.tick()
    graph.publish()
    assert graph.call(NamePlace, topics.NAME_PLACE, name="charger", tolerance=0.03).success
    assert graph.call(Trigger, topics.STOP_TEACHING).success
    station = graph.pose

    graph.put_down(station)
    rounds, doors = graph.listen(msg.Round, topics.ROUND), graph.listen(String, topics.DOOR)
    graph.switch_on(sandbox, tmp_path)
    open_room = graph.simulation.scenario
    leaf = Surface.plain(block(-3.3, 0, 0.05, 1.6, top=2), (0.5, 0.5, 0.5))
    graph.simulation.scenario = replace(open_room, world=dock.world.with_added(leaf))
    corners = [Point(x=x, y=y) for x, y in ((0.5, -0.6), (1.0, -0.6), (1.0, 0.6), (0.5, 0.6))]
    zone = msg.Zone(name="lab", kind="door", corners=corners)
    assert graph.call(EditZone, topics.EDIT_ZONE, zone=zone).success
    charging = BatteryState.POWER_SUPPLY_STATUS_CHARGING
    battery = {"percentage": 0.5, "power_supply_status": charging}
    graph.until(
        lambda: graph.send(BatteryState, topics.BATTERY, **battery) or rounds[-1].battery > 0
    )
    assert graph.call(
        SaveRound, topics.SAVE_ROUND, name="a", text="version: 1\nstops: [home]"
    ).success
    assert graph.call(StartRound, topics.START_ROUND, name="a").success
    graph.until_it_says("DOOR_SHUT")
    graph.until(lambda: doors[-1].data == "lab", 1)
    graph.simulation.scenario = open_room
    graph.until(lambda: not doors[-1].data, 2)
    graph.until(lambda: graph.pose.x < -3.6)
    graph.until(lambda: rounds[-1].state == "DONE", 120)
    assert graph.pose.relative_to(station) == pytest.approx((0, 0, 0), abs=0.025)
