"""What the prior wants of the robot, from where the robot is now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    from_origin,
    has_direction,
    progress_along,
)
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.types import Approach, Area, PriorOutput

_SHORTEST_REUSE = 1.0  # m; a prior fixed any shorter would be used up within a few frames
_SLOWEST_APPROACH = 0.4  # share of top speed, at the goal

Lift = Callable[[Array], list[Array]]  # from canonical priors to polylines in odom


@dataclass(frozen=True, eq=False)
class Intent:
    priors: Array  # (P, 24, 2) canonical, in the body frame, with the best first
    max_speed: float  # m/s, all limits considered
    nearness: float = 0.0  # It rises from 0 to 1 toward the goal.
    heading: float | None = None  # the yaw in odom to face, if it wants only that
    line: Array | None = None  # the way itself as a polyline in odom, if the prior knows metres
    lift: Lift = lambda _: []
    trespassed: Sequence[Area] = ()  # those that the body is in, in odom
    door: Area | None = None  # the first on the way that is shut, in odom
    approach: Approach | None = None  # in odom

    @property
    def direction(self) -> Array:
        """Of length 1, in the body frame."""
        return np.asarray(self.priors[0, -1])


@dataclass(frozen=True)
class _Pinned:
    seen_from: Pose
    samples: Array  # canonical
    reach: float  # m

    def ahead_of(self, pose: Pose) -> Array:
        """Canonical again, without the samples that are used up."""
        if pose == self.seen_from:
            return self.samples
        polylines = self.seen_from.to_world(from_origin(self.reach * self.samples))
        return _canonical([pose.to_body(_left_of(polyline, pose)) for polyline in polylines])


class PriorPin:
    """Pins a prior to the floor, so that it can be reused after the robot has moved."""

    def __init__(self) -> None:
        self._pinned = _Pinned(Pose(), np.empty(0), _SHORTEST_REUSE)
        self._is_new = False

    def intent(
        self, prior: PriorOutput, seen_from: Pose, pose: Pose, top_speed: float
    ) -> Intent | None:
        """None if the robot has driven past all of the prior."""
        samples = _canonical(list(prior.samples))
        last = self._pinned
        self._is_new = last.seen_from != seen_from or not np.array_equal(last.samples, samples)
        if self._is_new:  # It has no length yet, so it borrows the last one's.
            self._pinned = _Pinned(seen_from, samples, last.reach)
        priors = self._pinned.ahead_of(pose)
        if not len(priors):
            return None
        approach = np.interp(prior.goal_proximity, (0, 1), (1, _SLOWEST_APPROACH))
        speed = top_speed * float(np.minimum(approach, prior.pace))
        if prior.turn_only:
            heading = seen_from.yaw + bearing_of(samples[0, -1])
            return Intent(priors, speed, prior.goal_proximity, heading)
        line = None
        if prior.in_metres:
            whole = seen_from.to_world(from_origin(prior.samples[0]))
            left = whole[1:] if pose == seen_from else _left_of(whole, pose)
            line = np.vstack([pose.position, left if len(left) else whole[-1]])
        return Intent(priors, speed, prior.goal_proximity, line=line)

    def scale_to(self, path: Array) -> None:
        """Give a new prior the reach of the path in odom that it became."""
        if self._is_new:
            distances = np.linalg.norm(path - self._pinned.seen_from.position, axis=1)
            reach = float(distances.max(initial=_SHORTEST_REUSE))
            self._pinned = replace(self._pinned, reach=reach)


def _left_of(polyline: Array, pose: Pose) -> Array:
    """Its points that are still ahead, by 0.1 m or more."""
    return polyline[arc_lengths(polyline) > progress_along(polyline, pose.position) + 0.1]


def _canonical(samples: list[Array]) -> Array:
    return np.array([canonicalise(sample) for sample in samples if has_direction(sample)])
