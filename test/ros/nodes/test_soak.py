"""An hour of driving, and a hundred starts and stops: `make test ARGS="-m soak -n 0 -s"`."""

import signal
import subprocess
from functools import partial
from itertools import cycle

import psutil
import pytest
from fault_rig import FaultRig

from pathlift_core.sim.demo import AWAY, HOME
from pathlift_core.sim.simulation import POLICY_CAMERA
from pathlift_ros import msg, topics

pytestmark = pytest.mark.soak
HOUR, WARM_UP = 3600.0, 300.0  # s of simulated time
NAMES = ("prior", "lifter", "tracker")


def test_memory_holds_for_an_hour(sandbox, probe, settings, tmp_path):
    """The route is driven again and again, as after a simulator's reset."""
    nodes = [sandbox.start([name], settings(prior="small-vint")) for name in NAMES]
    rig = FaultRig(probe, tmp_path / "topomap", depth_period=0.25, colour_camera=POLICY_CAMERA)
    rig.start()
    began, warm, driven = rig.time, None, 0.0
    while rig.time < began + HOUR:
        end = rig.time + 60
        rig.until(lambda end=end: rig.status.state == msg.Status.ARRIVED or rig.time > end, 61)
        driven += rig.simulation.base.distance_driven
        rig.simulation.reset()
        rig.run(1)
        rig.send_goal()
        rig.until_it_drives()
        sizes = [psutil.Process(node.pid).memory_info().rss / 1e6 for node in nodes]
        warm = warm or (sizes if rig.time > began + WARM_UP else None)
    assert_flat(warm, sizes, driven)


def test_memory_holds_for_an_hour_on_a_route_map(sandbox, probe, settings, tmp_path):
    """Out and home, again and again, among obstacles that the map learns."""
    rig = FaultRig(probe, tmp_path / "map", route_map=True, depth_period=0.25)
    arguments = settings(topomap="''", map=tmp_path / "map", learn_after=600)
    nodes = [sandbox.start([name], arguments) for name in NAMES]
    rig.start()
    began, warm, driven = rig.time, None, 0.0
    for place in cycle((HOME, AWAY)):
        rig.arrives()
        assert rig.simulation.goal_distance < 0.5
        driven += rig.simulation.base.distance_driven
        sizes = [psutil.Process(node.pid).memory_info().rss / 1e6 for node in nodes]
        warm = warm or (sizes if rig.time > began + WARM_UP else None)
        if rig.time > began + HOUR:
            break
        rig.simulation.turn_back()
        rig.goal.data = place
        rig.send_goal()
        rig.until_it_drives()
    assert_flat(warm, sizes, driven)


def assert_flat(warm, sizes, driven):
    for name, before, after in zip(NAMES, warm, sizes, strict=True):
        print(f"{name}: {before:.1f} MB after warm-up, and {after:.1f} MB after {driven:.0f} m")
        assert after < 1.05 * before
    assert driven > 500


def test_a_hundred_launches_leave_no_process(require, sandbox, probe):
    require("ros2launch")
    statuses = probe.listen(msg.Status, topics.STATUS)
    command = ["ros2", "launch", "pathlift_ros", "robot.launch.py"]
    for number in range(100):
        launch = subprocess.Popen(
            [*command, f"namespace:={sandbox.namespace}"],
            env=sandbox.environment,
            stdout=subprocess.DEVNULL if number else None,
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),  # as in a terminal
        )
        process, children = psutil.Process(launch.pid), []
        try:
            probe.until(lambda process=process: len(process.children()) == 4)
            children = process.children()
            statuses.clear()
            if number % 2:  # The others are stopped while they are still starting.
                probe.until(lambda: len(statuses) > 5)
            launch.send_signal(signal.SIGINT)
            launch.wait(60)
            assert [child for child in children if child.is_running()] == []
        finally:
            for left in filter(psutil.Process.is_running, [process, *children]):
                left.kill()
