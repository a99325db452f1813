"""An hour of driving, and a hundred starts and stops: `make test ARGS="-m soak -n 0 -s"`."""

import signal
import subprocess
from functools import partial
from itertools import cycle, pairwise

import psutil
import pytest
from fault_rig import FaultRig
from std_msgs.msg import String

from pathlift_core.bench.endurance import EnduranceSettings
from pathlift_core.routes import RouteMap
from pathlift_core.sim.campus import Campus
from pathlift_core.sim.missions import RIG
from pathlift_core.sim.patrol import Kit, PatrolSimulation, teach_site
from pathlift_core.sim.simulation import POLICY_CAMERA
from pathlift_ros import msg, topics

pytestmark = pytest.mark.soak
HOUR, WARM_UP = 3600.0, 300.0  # s of simulated time
FIRST_LAP = 1200.0  # s, in which the map's caches fill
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


class PatrolRig(FaultRig):
    def __init__(self, probe, simulation, goal):
        self._connect(probe, simulation, String(data=goal), "fixed")


def test_memory_holds_for_an_hour_of_patrol(sandbox, probe, settings, tmp_path):
    """The endurance benchmark's, on a small campus, which the map learns. It is given no start."""
    rng = EnduranceSettings(tuning=True).rng(0)
    campus = Campus(rng, blocks=2)
    teach_site(campus, Kit(), 0, tmp_path / "map")
    legs = pairwise(cycle(campus.places))
    start, goal = next(legs)
    simulation = PatrolSimulation(campus, Kit(), start, rng)
    simulation.begin_leg(start, goal)
    limits = RIG.robot.model_dump(exclude_unset=True)
    robot = {f"robot.{name}": value for name, value in limits.items()}
    route = {"topomap": "''", "map": tmp_path / "map", "learn_after": 600, "mount.pitch": 0.0}
    route["auto_resume"] = True  # These wheels' odometry jumps now and then.
    nodes = [sandbox.start([name], settings(**route, **robot)) for name in NAMES]
    rig = PatrolRig(probe, simulation, goal)
    rig.start()
    began, warm, failures = rig.time, None, []
    for start, goal in legs:
        rig.until(lambda: rig.status.state == msg.Status.ARRIVED or rig.prior.idle, limit=600)
        if rig.prior.idle or simulation.goal_distance > simulation.goal_radius:
            failures.append((start, rig.status.reason, simulation.goal_distance))
            simulation.put_down_at(start)
        sizes = [psutil.Process(node.pid).memory_info().rss / 1e6 for node in nodes]
        print(f"{rig.time - began:.0f} s, at {start}:", *(f"{size:.1f} MB" for size in sizes))
        warm = warm or (sizes if rig.time > began + FIRST_LAP else None)
        if rig.time > began + HOUR:
            break
        simulation.begin_leg(start, goal)
        rig.goal.data = goal
        rig.send_goal()
        rig.until_it_drives()
    print(f"{len(RouteMap.load(tmp_path / 'map').revisions)} keyframes were learned")
    assert_flat(warm, sizes, simulation.base.distance_driven)
    assert failures == []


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
