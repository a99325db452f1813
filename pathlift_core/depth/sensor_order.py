"""Which of a robot's sensors times its observations, live and in a bag."""

from collections.abc import Sequence
from typing import Generic, TypeVar

Sensor = TypeVar("Sensor")
PAIRING_GAP = 0.5  # s between an observation and a reading that goes with it, at most


class SensorOrder(Generic[Sensor]):
    """The first one leads. Another takes over while none before it can be used."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self._sensors = list(sensors)
        self._alone_since: dict[Sensor, float] = {}

    def leads(self, sensor: Sensor, stamp: float) -> bool:
        """Whether this reading should start an observation."""
        since = self._alone_since.setdefault(sensor, stamp)
        return sensor == self._sensors[0] or abs(stamp - since) > PAIRING_GAP

    def used(self, sensor: Sensor) -> None:
        """One of its readings went into an observation."""
        for later in self._sensors[self._sensors.index(sensor) + 1 :]:
            self._alone_since.pop(later, None)
