"""The fault matrix: real node processes in closed loop. `make test ARGS="-m long"` runs it all."""

import math
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from fault_rig import FaultRig, Wire
from geometry_msgs.msg import Point, Twist
from nav_msgs.msg import Path
from std_msgs.msg import Bool, Header

from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.simulation import TICK
from pathlift_ros import msg, topics
from pathlift_ros.conversions.messages import stamp_at
from pathlift_ros.health import REPORT_PERIOD
from pathlift_ros.main import DEPTH_NODES

DEADLINES = {topics.RGB_IMAGE: 1.5}  # s; 0.5 for all others
REASONS = {
    Wire.dropped: "is missing or stale",
    Wire.delayed: "comes late",
    Wire.frozen: "is frozen",
    Wire.corrupted: "/image: ",
    Wire.on_another_clock: "is on another clock",
}
POSE_REASONS = {
    **REASONS,
    Wire.frozen: "odometry does not change",
    Wire.corrupted: "the pose is not finite",
}


class Processes:
    """Each node on its own. Respawning is the test's job."""

    def __init__(self, sandbox, arguments, depth):
        self._start = lambda name: sandbox.start([name], arguments)
        names = ("prior", "lifter", "tracker", *DEPTH_NODES[depth])
        self.of = {name: self._start(name) for name in names}

    def respawn(self, name):
        self.of[name].wait()
        self.of[name] = self._start(name)


@pytest.fixture
def start(sandbox, probe, settings, tmp_path):
    def start(frames="fixed", depth="rgbd", **more):
        nodes = Processes(sandbox, settings(frames=frames, **more), depth)
        rig = FaultRig(probe, tmp_path / "topomap", frames, depth)
        rig.start()
        return rig, nodes

    return start


def survive(rig, topic, fault, reason, duration=1.9):
    """It stops in time, says why, and goes on: by itself after a short gap."""
    rig.until_it_drives()
    began, rig.is_whole = rig.time, False
    rig.wires[topic].set(fault)
    assert rig.until_it_stops() <= DEADLINES.get(topic, 0.5) + 1e-6
    rig.run(began + duration - TICK - rig.time)
    if reason not in rig.status.reason:  # A cause upstream of the lifter is reported in real time.
        rig.probe.pause(2 * REPORT_PERIOD)
    rig.tick()
    assert reason in rig.status.reason
    assert not rig.resume().success or fault is Wire.frozen
    rig.wires[topic].set(None)
    if duration > 2:
        rig.stays_held_until_resumed("a long gap")
        return
    rig.run(0.3)
    rig.is_whole = True
    if "jump in odometry" in rig.status.reason:  # The robot rolled on while it was frozen.
        assert fault is Wire.frozen
        rig.stays_held_until_resumed("a jump in odometry")
    rig.until_it_drives()


def drives_on_while_reordered(rig, topic):
    rig.wires[topic].set(Wire.reordered)
    rig.is_whole, driven = False, rig.simulation.base.distance_driven
    rig.run(3)
    assert rig.simulation.base.distance_driven > driven + 0.2
    rig.wires[topic].set(None)
    rig.run(0.3)
    rig.is_whole = True


def survive_a_kill(rig, process, respawn, name):
    rig.until_it_drives()
    rig.is_whole = False
    process.kill()
    if name == "tracker":  # Only the base's own timeout is left.
        assert rig.until(lambda: rig.simulation.base.velocity == (0, 0)) < 1.1
    else:
        assert rig.until_it_stops() <= (1.5 if name == "prior" else 0.5) + 1e-6
        output = {"prior": topics.PRIOR, "lifter": topics.PLAN}.get(name, topics.DEPTH_IMAGE)
        rig.until_it_says(f"{output} is missing or stale", 2)
    if name in ("stereo", "lidar"):  # They own no state, so only a long gap needs a resume.
        rig.run(2.5)
    respawn(name)
    if name == "prior":  # The goal died with its owner.
        rig.start()
    else:
        rig.stays_held_until_resumed("")


def test_the_quick_subset(start, probe):
    rig, nodes = start()
    survive(rig, topics.DEPTH_IMAGE, Wire.frozen, "depth/image is frozen")
    survive(rig, topics.RGB_IMAGE, Wire.dropped, "rgb/image is missing", duration=3)
    survive(rig, topics.ODOM, Wire.corrupted, "the pose is not finite")

    button = probe.node.create_publisher(Bool, topics.EMERGENCY_STOP, 1)
    probe.until(lambda: button.get_subscription_count() >= 2)
    button.publish(Bool(data=True))
    probe.until(lambda: rig.command == Twist())  # No time has passed.
    rig.run(1)
    assert rig.status.reason == "emergency stop"
    assert "publish false on pathlift/emergency_stop" in rig.resume().message
    button.publish(Bool(data=False))

    survive_a_kill(rig, nodes.of["lifter"], nodes.respawn, "lifter")
    stages = {stage.name: stage for stage in rig.status.stages}
    assert stages["prior"].inputs[0].rate == pytest.approx(4, rel=0.3)
    assert 0 <= stages["prior"].inputs[0].age < 0.75
    assert stages["tracker"].latency > 0
    rig.arrives()


@pytest.mark.long
@pytest.mark.parametrize("topic", [topics.DEPTH_IMAGE, topics.RGB_IMAGE, topics.ODOM, "tf"])
def test_each_fault_of_an_input(start, require, topic):
    if topic == "tf":
        require("tf2_ros")
    rig, nodes = start("tf" if topic == "tf" else "fixed")
    reasons = dict(REASONS if topic.endswith("image") else POSE_REASONS)
    if topic == "tf":
        reasons[Wire.corrupted] = "is missing or stale"  # tf2 refuses it.
    for fault, reason in reasons.items():
        survive(rig, topic, fault, reason)
    survive(rig, topic, Wire.dropped, "is missing or stale", duration=3)
    drives_on_while_reordered(rig, topic)
    rig.arrives()
    assert all(process.poll() is None for process in nodes.of.values())


@pytest.mark.long
@pytest.mark.parametrize(("depth", "topic"), [("stereo", "right/image"), ("lidar", "points")])
def test_each_fault_of_a_pair_or_a_cloud(start, require, depth, topic):
    require("message_filters" if depth == "stereo" else "sensor_msgs_py")
    rig, nodes = start(depth=depth, match_width=160)
    for fault, reason in REASONS.items():
        survive(
            rig, topic, fault, "bytes of data" if fault is Wire.corrupted else f"{topic} {reason}"
        )
    survive_a_kill(rig, nodes.of[depth], nodes.respawn, depth)
    drives_on_while_reordered(rig, topic)
    rig.arrives()
    assert all(process.poll() is None for process in nodes.of.values())


@pytest.mark.long
def test_a_pause_and_the_deadman(start, probe):
    pause, deadman = (
        probe.node.create_publisher(Bool, t, 1) for t in (topics.PAUSE, topics.DEADMAN)
    )
    heartbeat = probe.node.create_timer(0.01, lambda: deadman.publish(Bool(data=True)))
    rig, _ = start(deadman_timeout=0.3)
    heartbeat.cancel()
    assert rig.until_it_stops() <= 0.4
    assert rig.status.reason == "the deadman is not held"
    heartbeat.reset()
    rig.until_it_drives()

    pause.publish(Bool(data=True))
    probe.until(lambda: rig.command == Twist())  # No time has passed.
    rig.run(3)
    assert (rig.status.reason, rig.simulation.base.velocity) == ("paused", (0, 0))
    pause.publish(Bool(data=False))
    rig.arrives()


@pytest.mark.long
def test_each_node_killed(start):
    rig, nodes = start()
    for name in list(nodes.of):
        survive_a_kill(rig, nodes.of[name], nodes.respawn, name)
    rig.arrives()
    for name in ("lifter", "tracker", "prior"):  # A finished goal does not come back.
        rig.is_whole, place = False, rig.simulation.base.true_pose.position
        nodes.of[name].kill()
        rig.run(1.5)
        nodes.respawn(name)
        rig.probe.pause(10)
        rig.until_it_says("waiting for a goal" if name == "prior" else "arrived", limit=200)
        assert math.dist(place, rig.simulation.base.true_pose.position) < 0.1


@pytest.mark.long
def test_jumps_bad_calibration_and_bad_messages(start, probe):
    rig, nodes = start()
    for topic in (topics.DEPTH_INFO, topics.RGB_INFO):
        rig.is_whole = False
        rig.wires[topic].set(Wire.corrupted)
        rig.until_it_says("calibrat", limit=1.5)
        rig.wires[topic].set(None)
        rig.until_it_drives()

    base = rig.simulation.base
    for shift in (-30.0, 30.0, None):
        memory, rig.is_whole = rig.plan.memory_id, False
        if shift:
            rig.time += shift
        else:
            base.odometry = Pose(base.odometry.x + 1, *base.odometry[1:])
        assert rig.until_it_stops() <= 0.1
        rig.stays_held_until_resumed("jump in time" if shift else "jump in odometry")
        assert rig.plan.memory_id != memory

    header = Header(stamp=stamp_at(rig.time), frame_id="odom")
    nonsense = {
        topics.PLAN: msg.Plan(header=header, mode=1, path=[Point(x=math.inf)], max_speed=math.nan),
        topics.PRIOR: msg.Prior(header=header, samples=[Path(), Path()]),
    }
    for topic, message in nonsense.items():
        writer = probe.node.create_publisher(type(message), topic, 1)
        probe.pause(1)
        writer.publish(message)
        rig.run(0.5)
    if "resume" in rig.status.reason:  # That plan named another memory.
        rig.resume()
    rig.arrives()
    assert all(process.poll() is None for process in nodes.of.values())


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_sends_zeros_first(start, probe, number):
    rig, nodes = start()
    nodes.of["tracker"].send_signal(number)
    probe.until(lambda: rig.command == Twist())
    assert nodes.of["tracker"].wait(30) == 0


@pytest.mark.long
def test_the_main_faults_under_nav2(require, sandbox, probe, tmp_path):
    require("nav2_controller")
    rig = FaultRig(probe, tmp_path / "topomap", "tf")
    rig.is_real_time = True
    command = ["ros2", "launch", "pathlift_ros", "robot.launch.py", "controller:=nav2"]
    command += [f"namespace:={sandbox.namespace}", f"topomap:={tmp_path / 'topomap'}"]
    command += ["use_sim_time:=true", "clock_topic:=clock"]

    def child(name):
        for one in psutil.Process(launch.pid).children():
            with suppress(psutil.NoSuchProcess):  # the one that was just killed
                if any(word.endswith(f"/{name}") for word in one.cmdline()):
                    return one
        return None

    with subprocess.Popen(command, env=sandbox.environment) as launch:
        try:
            rig.run(15)
            rig.start()
            survive(rig, topics.DEPTH_IMAGE, Wire.dropped, "is missing or stale")
            survive(rig, topics.RGB_IMAGE, Wire.frozen, "is frozen")
            survive(rig, "tf", Wire.dropped, "is missing or stale", duration=3)
            for name in ("lifter", "tracker"):
                survive_a_kill(rig, child(name), lambda _: None, name)
            for name in ("bridge", "controller_server"):
                process, killed_at = child(name), time.monotonic()
                process.kill()
                if name != "bridge":  # Nav2 may finish its last path, as each command is checked.
                    rig.until_it_says("waiting for Nav2's commands")
                rig.until(lambda name=name, process=process: child(name) not in (None, process))
                assert time.monotonic() > killed_at + 1  # A node that keeps dying must not spin.
                rig.until(lambda: "waiting for Nav2" not in rig.status.reason.partition("(")[0], 60)
                rig.run(0.5)
                rig.resume()
                rig.until_it_drives()
            rig.arrives()
        finally:
            launch.send_signal(signal.SIGINT)


def test_the_doctor_and_the_diagnostics_say_what_to_change(sandbox, probe, settings):
    reports = probe.listen(DiagnosticArray, "diagnostics")
    values = settings(send_goal=False, real_time_factor=1, cmd_vel_type="TwistStamped")
    sandbox.start(["simulator"], values)
    sandbox.start(["lifter", "tracker"], [*values, "-r", "depth/image:=mistyped"])
    sandbox.start(["prior"], settings(topomap="''", map="/maps/misspelt"))

    def lifter_errors():
        statuses = (report.status[0] for report in reports)
        return [s for s in statuses if s.level == DiagnosticStatus.ERROR and "lifter" in s.name]

    probe.until(lambda: lifter_errors() and probe.node.count_publishers(topics.DEPTH_IMAGE))
    probe.until(lambda: any("misspelt" in report.status[0].message for report in reports))
    assert "mistyped is missing" in lifter_errors()[-1].message
    command = [sys.executable, "-m", "pathlift_ros.cli.doctor", "--seconds", "5", "--ros-args"]
    command += ["-r", f"__ns:={sandbox.namespace}"]
    doctor = subprocess.run(command, env=sandbox.environment, text=True, capture_output=True)
    assert doctor.returncode == 1
    assert f"Nothing publishes {sandbox.namespace}/mistyped" in doctor.stdout
    assert f"remap it to one of {sandbox.namespace}/depth/image" in doctor.stdout
    assert "prior: the map /maps/misspelt is not a folder" in doctor.stdout
    assert "Set cmd_vel_type to Twist," in doctor.stdout
