"""The family of candidate lifts (App. A), and the choice of the training target c* (§3.2)."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array, lengths
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.paths import HORIZON, from_origin, normals, progress_fractions
from pathlift_core.lift.free_space import FreeSpace

RADII = np.concatenate([0.40 + 0.09 * np.arange(10), np.geomspace(1.33, 3.0, 9)])  # m
_SHAPED_RADII = RADII[[0, 2, 4, 6, 8, 10, 11, 12, 13, 14]]
_FULL_SHIFT_RADIUS = 1.2  # m; shorter candidates shift less, or they would form loops
_SHORTEST_TARGET = 0.02  # m


class Admissibility(Settings):
    """The thresholds of the four predicates in Eq. (2)."""

    clearance: float = Field(default=0.30, ge=0, le=1, description="Comfort margin, m")
    penetration: float = Field(default=0.20, ge=0, le=1, description="Safety floor, m")
    observed: float = Field(default=0.90, ge=0, le=1, description="Share of waypoints in view")
    tube: float = Field(default=0.30, ge=0, le=2, description="Mean offset from the prior, m")

    def widened(self, metres: float) -> "Admissibility":
        """For a body whose radius is that much larger."""
        gaps = {"clearance": self.clearance + metres, "penetration": self.penetration + metres}
        return self.model_copy(update=gaps)


@dataclass(frozen=True)
class Family:
    """A waypoint of a candidate is `scale * prior + shift * normal`, in the complex plane.

    The shared phase of `scale` and `shift` turns it about the robot.
    """

    names: Array  # (679,) the sub-family of each
    scale: Array  # (679, 24) m
    shift: Array  # (679, 24) m

    def lift(self, prior: Array) -> Array:
        """(679, 24, 2) candidates for a canonical prior."""
        lifted = self.scale * (prior @ (1, 1j)) + self.shift * (normals(prior) @ (1, 1j))
        return lifted[..., None].view(np.float64)


@cache
def family() -> Family:
    arc = progress_fractions()
    one = np.ones(HORIZON)
    none = np.zeros(HORIZON)

    def both_sides(*sizes: float) -> list[float]:
        return [sign * size for size in sizes for sign in (1, -1)]

    def turns(profile: Array, *degrees: float) -> list[tuple[Array, Array, Array]]:
        return [(one, none, np.radians(angle) * profile) for angle in both_sides(*degrees)]

    def shifts(profile: Array, *metres: float) -> list[tuple[Array, Array, Array]]:
        return [(one, size * profile, none) for size in both_sides(*metres)]

    shapes = {
        "progress warp": [(arc**power, none, none) for power in (-0.3, 0.3)],
        "rotation": turns(one, 4, 8, 13, 19, 26, 35, 48, 65),
        "late turn": turns(arc, 10, 20, 35),
        "early turn": turns(1 - 0.7 * arc, 12, 24, 38, 55),
        "sidestep": shifts(np.sin(np.pi / 2 * np.minimum(arc / 0.6, 1)), 0.1, 0.2, 0.32, 0.44),
        "bulge": shifts(np.sin(np.pi * arc), 0.1, 0.2, 0.32, 0.45),
        "early bulge": shifts(np.sin(np.pi * arc**0.65), 0.12, 0.25, 0.4),
        "late shift": shifts(arc**3, 0.2, 0.4, 0.7),
        "slalom": shifts(np.sin(np.pi * arc) - 1.5 * arc**2, 0.1, 0.2, 0.35),
    }
    rows = [("radial", radius * one, none, none) for radius in RADII]
    rows += [
        (name, radius * warp, shift * min(1, radius / _FULL_SHIFT_RADIUS), turn)
        for name, variants in shapes.items()
        for warp, shift, turn in variants
        for radius in _SHAPED_RADII
    ]
    names, scale, shift, turn = map(np.array, zip(*rows, strict=True))
    return Family(names, scale * np.exp(1j * turn), shift * np.exp(1j * turn))


def admissible(candidates: Array, prior: Array, space: FreeSpace, limits: Admissibility) -> Array:
    """Which of (N, 24, 2) candidates are safe, in view and true to the prior."""
    # Midpoints too, or a thin obstacle could hide between two waypoints.
    midpoints = (from_origin(candidates)[:, :-1] + candidates) / 2
    clearance = np.minimum(space.clearance_at(candidates), space.clearance_at(midpoints))
    fitted_scale = np.einsum("nkd,kd->n", candidates, prior) / (prior * prior).sum()
    residual = candidates - fitted_scale[:, None, None] * prior
    return (
        (clearance.min(axis=1) >= limits.clearance)
        & ((clearance < limits.penetration).sum(axis=1) == 0)
        & (space.is_observed(candidates).mean(axis=1) >= limits.observed)
        & (lengths(residual).mean(axis=-1) <= limits.tube)
    )


def select_target(
    prior: Array, expert: Array, space: FreeSpace, limits: Admissibility, among: slice = slice(None)
) -> Array:
    """c*: the admissible candidate nearest the expert, or else the prior stopped short."""
    candidates = family().lift(prior)[among]
    nearest_first = lengths(candidates - expert).mean(axis=-1).argsort()
    for group in np.split(nearest_first, [32, 200]):  # The first few usually hold the answer.
        passed = group[admissible(candidates[group], prior, space, limits)]
        if len(passed):
            return candidates[passed[0]]
    clear = np.logical_and.accumulate(space.clearance_at(RADII[0] * prior) >= limits.clearance)
    return max(RADII[0] * clear.mean(), _SHORTEST_TARGET) * prior
