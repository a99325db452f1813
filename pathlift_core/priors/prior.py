"""What every prior hands to the planner."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.plan import Status
from pathlift_core.geometry.paths import has_direction
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.types import Observation

PRIOR_PERIOD = 0.25  # s between a prior's answers
_SEARCH_TICKS = 32  # answers spent turning to look for the route, before giving up


@dataclass(frozen=True, eq=False)
class PriorOutput:
    """Which way to go, in the body frame and in any unit. No samples means stop."""

    samples: Array = field(default_factory=lambda: np.empty((0, 0, 2)))  # (P, N, 2), best first
    goal_proximity: float = 0.0  # 0 while the goal is far, rising to 1 at the goal
    arrived: bool = False
    reason: str = ""  # why there are no samples, or what the prior is doing
    progress: float = 0.0  # share of the route that lies behind
    turn_only: bool = False  # Face where the first sample points, and do not drive.
    pace: float = 1.0  # share of the top speed that the prior's confidence allows
    distance_left: float = math.nan  # m along the route; on arrival, how far off it believes it is

    @property
    def reason_to_stop(self) -> str | None:
        if self.arrived:
            return Status.ARRIVED
        if len(self.samples) and has_direction(self.samples[0]):
            return None
        return self.reason or Status.NO_DIRECTION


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

    def guide(self, recent: list[Observation]) -> PriorOutput:
        return self.mission.guide([seen.image for seen in recent])


def look_for_the_route(ticks_lost: int, side: float) -> PriorOutput:
    """Point behind, to the left if `side` is +1: the planner turns on the spot to face that."""
    if ticks_lost > _SEARCH_TICKS:
        return PriorOutput(reason=Status.LOST.value)
    return PriorOutput(
        bend_toward(unit_vector(2.0 * side), lead=0)[None], reason="looking for the route"
    )


def bend_toward(target: Array, lead: float = 0.3) -> Array:
    """Eight waypoints that set off straight ahead and curve to `target`; `lead` 0 is a line."""
    t = np.linspace(0, 1, 9)[1:, None]
    control = np.array([lead * np.linalg.norm(target), 0])
    return 2 * t * (1 - t) * control + t**2 * target
