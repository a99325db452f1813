"""A policy's distance head, and the images of a topomap that it measures to."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeGuard

from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.geometry.upright import quarter_turns, turned
from pathlift_core.types import Observation


class DistanceSettings(Settings):
    window: int = Field(default=10, ge=3, le=40, description="Nodes compared with each frame")
    near_frames: float = Field(
        default=3.0, gt=0, le=15, description="A node this near has been reached, in frames"
    )
    lost_frames: float = Field(
        default=15.0, gt=0, le=100, description="With no node this near, it is lost, in frames"
    )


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


class DistanceHead:
    """All the images that it is given are as the robot's camera takes them."""

    def __init__(
        self,
        policy: DistancePolicy,
        nodes: Iterable[Array],
        seen: Observation,
        samples: int,
        settings: DistanceSettings,
    ) -> None:
        """`seen` shows which way up the camera is."""
        self.settings = settings
        self._policy = policy
        self._samples = samples
        self._turns = quarter_turns(seen.camera, seen.mount) if seen.mount else 0
        self._nodes = [self._prepared(image) for image in nodes]
        self._frames: list[Array] = []

    def aim_at(self, goal: Array, node: int | None) -> int:
        """The goal takes the place of that node, or else of the nearest, which is returned."""
        goal = self._prepared(goal)
        if node is None:
            distances = self._policy.assess([goal], self._nodes)[1]
            if not distances.min() < self.settings.lost_frames:
                raise ValueError("the goal image shows no place on the topomap")
            node = int(distances.argmin())
        self._nodes[node] = goal
        return node

    def look(self, recent: list[Observation]) -> None:
        self._frames = [self._prepared(seen.colour()) for seen in recent]

    def distances(self, nodes: Sequence[int]) -> Array:
        """From the last look, in frames."""
        return self._policy.assess(self._frames, [self._nodes[number] for number in nodes])[1]

    def toward(self, node: int) -> Array:
        """(samples, N, 2) waypoints."""
        conditions = self._policy.assess(self._frames, [self._nodes[node]])[0]
        return self._policy.sample(conditions, self._samples)[0]

    def _prepared(self, image: Array) -> Array:
        return self._policy.prepare(turned(image, self._turns))
