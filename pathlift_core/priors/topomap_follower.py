"""A learned policy on a topomap, which its own distance head localises it on."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeGuard

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import bearing_of
from pathlift_core.priors.prior import ARRIVED, look_for_the_route
from pathlift_core.priors.topomap_localiser import TopomapLocaliser, TopomapLocaliserSettings
from pathlift_core.types import PriorOutput


class DistancePolicy(Protocol):
    """A policy with a distance head, which can tell where on a topomap the robot is."""

    def prepare(self, image: Array) -> Array:
        """All that needs keeping of an image."""

    def assess(self, frames: Sequence[Array], goals: Sequence[Array]) -> tuple[Any, Array]:
        """A condition for each goal, and the distances to them in frames."""

    def sample(self, conditions: Any, samples: int) -> Array:
        """(goals, samples, N, 2) waypoints."""


def localises(policy: object) -> TypeGuard[DistancePolicy]:
    return getattr(policy, "has_distance_head", False)


class TopomapFollower:
    """Along `topomap`, in its order, to where `goal` was taken."""

    def __init__(
        self,
        policy: DistancePolicy,
        goal: Array,
        topomap: Iterable[Array],
        samples: int,
        settings: TopomapLocaliserSettings,
    ) -> None:
        self._policy = policy
        self._samples = samples
        goal = policy.prepare(goal)
        nodes = [policy.prepare(image) for image in topomap]
        if nodes:
            nodes = nodes[: self._place_of(goal, nodes, settings)]
        self._nodes = [*nodes, goal]
        self._localiser = TopomapLocaliser(len(self._nodes), settings)
        self._route_side = 1.0  # +1 if the route was last seen to lie to the left, else -1

    def guide(self, frames: list[Array]) -> PriorOutput:
        localiser = self._localiser
        if localiser.has_arrived:
            return ARRIVED
        nodes = localiser.candidates()
        conditions, distances = self._policy.assess(frames, self._nodes[nodes.start : nodes.stop])
        localiser.update(distances)
        if localiser.ticks_lost:
            return look_for_the_route(localiser.ticks_lost, self._route_side)
        chosen = min(localiser.subgoal, nodes[-1]) - nodes.start
        samples = self._policy.sample(conditions[None, chosen], self._samples)[0]
        self._route_side = np.sign(bearing_of(samples[0, -1])) or 1.0
        return PriorOutput(samples, localiser.goal_proximity, progress=localiser.progress)

    def _place_of(self, goal: Array, nodes: list[Array], settings: TopomapLocaliserSettings) -> int:
        for index, node in enumerate(nodes):
            if np.array_equal(node, goal):
                return index
        distances = self._policy.assess([goal], nodes)[1]
        if not distances.min() < settings.lost_frames:
            raise ValueError("the goal image shows no place on the topomap")
        return int(distances.argmin())
