"""What every prior shares: its period, its interface, and the shape of its waypoints."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.geometry.upright import turned
from pathlift_core.types import Observation, PriorOutput, Status

PRIOR_PERIOD = 0.25  # s between a prior's answers
ENCODER = "timm/resnet18.a1_in1k"  # the frozen one that ResNet-NoMaD was trained behind
_SEARCH_TICKS = 32  # answers spent turning to look for the route, before giving up


ARRIVED = PriorOutput(goal_proximity=1.0, arrived=True, progress=1.0)


class Mission(Protocol):
    """A prior that has been given its goal."""

    def guide(self, recent: list[Observation]) -> PriorOutput:
        """Call once a period, with the observations of the last periods, oldest first."""


class FramesMission(Protocol):
    def guide(self, frames: list[Array]) -> PriorOutput:
        """Call once a period, with uint8 RGB frames, oldest first."""


@dataclass(frozen=True)
class ImagesOnly:
    """The mission of a prior that has no use for pose or depth."""

    mission: FramesMission
    quarter_turns: int = 0  # that set the images upright

    def guide(self, recent: list[Observation]) -> PriorOutput:
        return self.mission.guide([turned(seen.colour(), self.quarter_turns) for seen in recent])


def look_for_the_route(ticks_lost: int, side: float) -> PriorOutput:
    """Point behind, to the left if `side` is +1: the planner turns on the spot to face that."""
    if ticks_lost > _SEARCH_TICKS:
        return PriorOutput(reason=Status.LOST)
    return PriorOutput(bend_toward(unit_vector(2.0 * side), lead=0)[None], reason=Status.SEARCHING)


def bend_toward(target: Array, lead: float = 0.3) -> Array:
    """Eight waypoints that set off straight ahead and curve to `target`; `lead` 0 is a line."""
    t = np.linspace(0, 1, 9)[1:, None]
    control = np.array([lead * np.linalg.norm(target), 0])
    return 2 * t * (1 - t) * control + t**2 * target
