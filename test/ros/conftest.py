import signal
import subprocess
from contextlib import contextmanager

import pytest
from drivers import Drivers
from probe import Probe

from pathlift_ros.sim.sandbox import Sandbox
from pathlift_ros.tether import tether


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def settings(tmp_path):
    """Node parameters for a short drive."""

    def settings(**values):
        usual = {
            "topomap": tmp_path / "topomap",
            "min_route": 4,
            "max_route": 6,
            "wait_for_map": True,
        }
        values = {**usual, "real_time_factor": 1000, "slow_depth": True, **values}
        return [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]

    return settings


@pytest.fixture
def probe(sandbox):
    probe = Probe(sandbox.namespace, sandbox.domain)
    yield probe
    probe.close()


@pytest.fixture
def drivers(probe):
    return Drivers(probe)


@pytest.fixture
def launch(require, sandbox):
    for library in ("launch_ros", "ros2launch", "tf2_ros", "message_filters", "sensor_msgs_py"):
        require(library)

    @contextmanager
    def launch(*arguments, file="robot.launch.py"):
        command = [*tether(), "ros2", "launch", "--noninteractive", "pathlift_ros", file]
        command += [*arguments, f"namespace:={sandbox.namespace}"]
        process = subprocess.Popen(command, env=sandbox.environment)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(60)
            finally:
                process.kill()

    return launch
