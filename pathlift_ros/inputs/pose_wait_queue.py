"""Odometry may trail a sensor, so a reading is held until its pose is known."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from rclpy.node import Node

from pathlift_core.control.input_monitor import InputMonitor
from pathlift_ros.clock import STEADY
from pathlift_ros.inputs.frames import InputPending

Reading = TypeVar("Reading")
_RETRY_PERIOD = 0.01  # s
_MOST_HELD = 8


class PoseWaitQueue(Generic[Reading]):
    """Hands `use` the newest reading for which it does not raise InputPending; drops the older."""

    def __init__(self, node: Node, use: Callable[[Reading], None], source: InputMonitor) -> None:
        self._use = use
        self._source = source
        self._readings: deque[Reading] = deque(maxlen=_MOST_HELD)
        self._retry = node.create_timer(_RETRY_PERIOD, self._use_newest, clock=STEADY)

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)
        self._use_newest()

    def _use_newest(self) -> None:
        """They are taken out first, so that one which raises anything else is not tried again."""
        untried = list(self._readings)
        self._readings.clear()
        while untried:
            try:
                reading = untried.pop()
                self._use(reading)
                break
            except InputPending as error:
                self._source.skip(error.reason)
                self._readings.appendleft(reading)
        if self._readings:
            self._retry.reset()
        else:
            self._retry.cancel()
