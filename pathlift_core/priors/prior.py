"""What every prior hands to the planner."""

from dataclasses import dataclass, field

import numpy as np

from pathlift_core.arrays import Array
from pathlift_core.control.plan import Status
from pathlift_core.geometry.paths import has_direction

PRIOR_PERIOD = 0.25  # s between a prior's answers


@dataclass(frozen=True, eq=False)
class Guidance:
    """Which way to go, in the body frame and in any unit. No samples means stop."""

    samples: Array = field(default_factory=lambda: np.empty((0, 0, 2)))  # (P, N, 2), best first
    goal_proximity: float = 0.0  # 0 while the goal is far, rising to 1 at the goal
    arrived: bool = False
    reason: str = ""  # why there are no samples, or what the prior is doing

    @property
    def reason_to_stop(self) -> str | None:
        if self.arrived:
            return Status.ARRIVED
        if len(self.samples) and has_direction(self.samples[0]):
            return None
        return self.reason or Status.NO_DIRECTION


def bend_toward(target: Array, lead: float = 0.3) -> Array:
    """Eight waypoints that set off straight ahead and curve to `target`; `lead` 0 is a line."""
    t = np.linspace(0, 1, 9)[1:, None]
    control = np.array([lead * np.linalg.norm(target), 0])
    return 2 * t * (1 - t) * control + t**2 * target
