import time

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

from pathlift_ros.sandbox import Sandbox

PATIENCE = 120  # s; only a broken graph takes this long


class Probe:
    """The test's own node, inside the sandbox."""

    def __init__(self, sandbox):
        self._context = rclpy.Context()
        rclpy.init(context=self._context, domain_id=sandbox.domain)
        self.node = rclpy.create_node("probe", namespace=sandbox.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 1000)
        return heard

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "the graph never got there"
            self._executor.spin_once(timeout_sec=0.05)

    def pause(self, seconds):
        resume = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > resume)

    def close(self):
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def settings(tmp_path):
    """Node parameters for a short drive."""

    def settings(**values):
        usual = {"topomap": tmp_path / "topomap", "min_route": 4, "max_route": 6}
        values = {**usual, "real_time_factor": 1000, **values}
        return [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]

    return settings


@pytest.fixture
def probe(sandbox):
    probe = Probe(sandbox)
    yield probe
    probe.close()
