"""Each input expires by its capture time. Each node reports on its own, once a second."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

import pathlift_ros.msg as msg
from pathlift_ros import topics
from pathlift_ros.clock import SKEW, STEADY, now, on_another_clock

REPORT_PERIOD = 1.0  # s
_RATE_WINDOW = 10  # messages


class InputMonitor:
    """A reading is first admitted by its stamp, and then accepted, rejected or skipped."""

    def __init__(self, node: Node, name: str, timeout: float) -> None:
        self.name = name
        self.topic = node.resolve_topic_name(name)
        self._node = node
        self._timeout = timeout
        self._arrivals: deque[float] = deque(maxlen=_RATE_WINDOW)
        self.stamp = self._newest = -math.inf  # of the last that was accepted, and admitted
        self._trouble = ""
        self._is_rejected = False

    def admit(self, stamp: float) -> bool:
        self.hear()
        time = self._arrivals[-1]
        lag = time - stamp
        trouble = on_another_clock(self.topic, lag)
        if trouble:
            self.skip(trouble)
        elif lag > self._timeout:
            self.skip(f"{self.topic} comes late, {lag:.1f} s after its stamp")
        elif stamp < self._newest <= time + SKEW:
            self.skip(f"{self.topic} comes out of order")
        else:
            self._newest = stamp
            return True
        return False

    def hear(self) -> None:
        self._arrivals.append(now(self._node))

    def accept(self, stamp: float) -> None:
        self.stamp = stamp
        self._trouble = ""
        self._is_rejected = False

    def reject(self, reason: str) -> None:
        """A fault at once."""
        self._trouble = reason
        self._is_rejected = True

    def skip(self, reason: str) -> None:
        """A fault only when the last good reading has expired."""
        self._trouble = reason

    @property
    def fault(self) -> str:
        if not self._is_rejected and abs(now(self._node) - self.stamp) <= self._timeout:
            return ""
        return (self._is_heard() and self._trouble) or f"{self.topic} is missing or stale"

    def message(self) -> msg.Input:
        time = now(self._node)
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        rate = (len(self._arrivals) - 1) / span if span > 0 and self._is_heard() else 0.0
        return msg.Input(
            name=self.name, topic=self.topic, rate=rate, age=time - self.stamp, fault=self.fault
        )

    def _is_heard(self) -> bool:
        return bool(self._arrivals) and abs(now(self._node) - self._arrivals[-1]) <= REPORT_PERIOD


class HealthReporter:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.inputs = list[InputMonitor]()
        self.warning = ""
        self._latency = 0.0
        self._logged = ""
        self._stages = node.create_publisher(msg.Stage, topics.HEALTH, topics.NEWEST)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", topics.NEWEST)
        node.create_timer(REPORT_PERIOD, self._report, clock=STEADY)

    def watch(self, name: str, timeout: float) -> InputMonitor:
        self.inputs.append(InputMonitor(self.node, name, timeout))
        return self.inputs[-1]

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._latency = max(self._latency, time.perf_counter() - began)

    def _report(self) -> None:
        node = self.node
        inputs = [one.message() for one in self.inputs]
        warning = self.warning if now(node) else "waiting for /clock, as use_sim_time is true"
        stage = msg.Stage(
            name=node.get_name(), latency=self._latency, inputs=inputs, warning=warning
        )
        self._latency = 0.0
        self._stages.publish(stage)
        report = DiagnosticArray(status=[_diagnosis(stage, node.get_fully_qualified_name())])
        report.header.stamp = node.get_clock().now().to_msg()
        self._diagnostics.publish(report)
        text = report.status[0].message
        words = _without_numbers(text)
        if words != self._logged and text:
            node.get_logger().warning(text)
        self._logged = words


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
