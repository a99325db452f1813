"""What every prior shares: its period, its interface, and the shape of its waypoints."""

from typing import Protocol

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.types import Observation, PriorOutput

PRIOR_PERIOD = 0.25  # s between a prior's answers
ENCODER = "timm/resnet18.a1_in1k"  # the frozen one that ResNet-NoMaD was trained behind

ARRIVED = PriorOutput(goal_proximity=1.0, arrived=True, progress=1.0)


class Mission(Protocol):
    """A prior that has been given its goal."""

    def guide(self, recent: list[Observation]) -> PriorOutput:
        """Call once a period, with the observations of the last periods, oldest first."""


def bend_toward(target: Array, lead: float = 0.3) -> Array:
    """Eight waypoints that set off straight ahead and curve to `target`; `lead` 0 is a line."""
    t = np.linspace(0, 1, 9)[1:, None]
    control = np.array([lead * np.linalg.norm(target), 0])
    return 2 * t * (1 - t) * control + t**2 * target
