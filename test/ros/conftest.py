import pytest
from drivers import Drivers
from probe import Probe

from pathlift_ros.sim.sandbox import Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def settings(tmp_path):
    """Node parameters for a short drive."""

    def settings(**values):
        usual = {"topomap": tmp_path / "topomap", "min_route": 4, "max_route": 6}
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
