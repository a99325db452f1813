"""What a node logs while its inputs are yet to come."""

import pytest

from pathlift_core.types import Status
from pathlift_ros.health import HealthReporter


@pytest.fixture
def health(probe):
    return HealthReporter(probe.node)


def next_line(probe, capfd):
    text = []
    probe.until(lambda: text.append(capfd.readouterr().err) or "\n" in "".join(text))
    return "".join(text)


def test_a_missing_input_is_news_at_the_start_and_a_warning_after_it(health, probe, capfd):
    health.watch("scan", timeout=1)
    assert next_line(probe, capfd).startswith("[INFO]")
    health.start_up.end()
    line = next_line(probe, capfd)
    assert (line[:6], "scan is missing" in line) == ("[WARN]", True)


def test_a_bad_input_is_a_warning_at_once(health, probe, capfd):
    source = health.watch("depth", timeout=1)
    probe.node.create_timer(0.1, lambda: (source.hear(), source.reject(Status.WRONG_UNIT)))
    line = next_line(probe, capfd)
    assert (line[:6], "wrong unit" in line) == ("[WARN]", True)
