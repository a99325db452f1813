"""What the robot can be doing, and how one thing is chosen among several."""

from abc import ABC, abstractmethod

from pathlift_core.planning.scene import Scene
from pathlift_core.types import Plan


class Behaviour(ABC):
    """It proposes, and the safety check disposes."""

    @abstractmethod
    def step(self, scene: Scene) -> Plan | None:
        """None if it has nothing to do, or has finished."""

    @property
    def is_under_way(self) -> bool:
        """Whether it has begun something that it should be let finish."""
        return False

    def cancel(self) -> None:  # noqa: B027
        """Drop whatever it has begun."""


class Fallback(Behaviour):
    """One that is under way goes on. Otherwise the first with something to do takes over."""

    def __init__(self, *behaviours: Behaviour) -> None:
        self._behaviours = behaviours

    def step(self, scene: Scene) -> Plan | None:
        for behaviour in sorted(self._behaviours, key=lambda one: not one.is_under_way):
            if plan := behaviour.step(scene):
                return plan
        return None

    @property
    def is_under_way(self) -> bool:
        return any(behaviour.is_under_way for behaviour in self._behaviours)

    def cancel(self) -> None:
        for behaviour in self._behaviours:
            behaviour.cancel()
