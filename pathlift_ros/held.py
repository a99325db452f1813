"""Odometry may trail a sensor, so a reading is held until its pose is known."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from pathlift_ros.frames import Waiting

Reading = TypeVar("Reading")
_RETRY_PERIOD = 0.01  # s
_MOST_HELD = 8


class Held(Generic[Reading]):
    """Hands `use` the newest reading for which it does not raise Waiting, and drops the older."""

    def __init__(self, node: Node, use: Callable[[Reading], None]) -> None:
        self._use = use
        self._readings: deque[Reading] = deque(maxlen=_MOST_HELD)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._retry = node.create_timer(_RETRY_PERIOD, self._use_newest, clock=steady)
        self.lacking = ""  # what the held readings wait for

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)
        self._use_newest()

    def _use_newest(self) -> None:
        for reading in reversed(self._readings):
            try:
                self._use(reading)
            except Waiting as error:
                self.lacking = str(error)
                continue
            self.lacking = ""
            while self._readings.popleft() is not reading:
                pass
            break
        if self._readings:
            self._retry.reset()
        else:
            self._retry.cancel()
