"""Each node reports on its inputs and its latency, once a second."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

import pathlift_ros.msg as msg
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.types import Status, code_of
from pathlift_ros import topics
from pathlift_ros.clock import STEADY, now
from pathlift_ros.conversions.messages import code_name

REPORT_PERIOD = 1.0  # s
_START_TIME = 20.0  # s in which the other nodes and the drivers may yet be coming up
_NO_CLOCK = Status.INPUT_MISSING.worded("waiting for /clock, as use_sim_time is true")


class StartUp:
    """Nodes start in any order, so at first a missing input is news, and no fault."""

    def __init__(self) -> None:
        self._ends_at = time.monotonic() + _START_TIME

    def end(self) -> None:
        self._ends_at = 0.0

    def excuses(self, code: Status) -> bool:
        is_absence = code in (Status.INPUT_MISSING, Status.INPUT_LATE)
        return is_absence and time.monotonic() < self._ends_at


def monitor(node: Node, name: str, timeout: float) -> InputMonitor:
    """For one of a node's topics, on that node's clock."""
    return InputMonitor(name, node.resolve_topic_name(name), timeout, partial(now, node))


def _input_message(source: InputMonitor) -> msg.Input:
    fault = source.fault
    return msg.Input(
        name=source.name,
        topic=source.topic,
        rate=source.rate,
        age=source.age,
        fault=str(fault),
        code=code_name(fault),
    )


class HealthReporter:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.inputs = list[InputMonitor]()
        self.warning = ""
        self._latency = 0.0
        self._logged = ("", False)
        self.start_up = StartUp()
        self._stages = node.create_publisher(msg.Stage, topics.HEALTH, topics.NEWEST)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", topics.NEWEST)
        node.create_timer(REPORT_PERIOD, self._report, clock=STEADY)

    def watch(self, name: str, timeout: float) -> InputMonitor:
        self.inputs.append(monitor(self.node, name, timeout))
        return self.inputs[-1]

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._latency = max(self._latency, time.perf_counter() - began)

    def _report(self) -> None:
        node = self.node
        inputs = [_input_message(one) for one in self.inputs]
        warning = self.warning if now(node) else _NO_CLOCK
        stage = msg.Stage(
            name=node.get_name(), latency=self._latency, inputs=inputs, warning=str(warning)
        )
        self._latency = 0.0
        self._stages.publish(stage)
        report = DiagnosticArray(status=[_diagnosis(stage, node.get_fully_qualified_name())])
        report.header.stamp = node.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        self._log(report.status[0].message, [*(one.fault for one in self.inputs), warning])

    def _log(self, text: str, causes: list[str]) -> None:
        is_excused = all(self.start_up.excuses(code_of(cause)) for cause in causes if cause)
        news = (_without_numbers(text), is_excused)
        if text and news != self._logged:
            if is_excused:
                self.node.get_logger().info(f"starting: {text}")
            else:
                self.node.get_logger().warning(text)
        self._logged = news


def _without_numbers(text: str) -> str:
    return "".join(filter(str.isalpha, text))


def _diagnosis(stage: msg.Stage, name: str) -> DiagnosticStatus:
    faults = [one.fault for one in stage.inputs if one.fault]
    values = {"latency, ms": 1000 * stage.latency}
    for one in stage.inputs:
        values |= {f"{one.topic} rate, Hz": one.rate, f"{one.topic} age, s": one.age}
    worry = DiagnosticStatus.WARN if stage.warning else DiagnosticStatus.OK
    return DiagnosticStatus(
        level=DiagnosticStatus.ERROR if faults else worry,
        name=name,
        hardware_id="pathlift",
        message="; ".join(dict.fromkeys(filter(None, [*faults, stage.warning]))),
        values=[KeyValue(key=key, value=f"{value:.3g}") for key, value in values.items()],
    )
