"""A learned policy on NumPy images. It encodes each frame once, however many goals it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from pathlift_core.common.arrays import Array
from pathlift_core.common.devices import resolve_device
from pathlift_core.priors.images import DEVIATION, MEAN, shrunk
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.priors.learned.generative import Generative, Guide
from pathlift_core.priors.learned.inference import speed_up
from pathlift_core.priors.learned.network import PolicyNetwork
from pathlift_core.types import Observation

_GOALS_AT_ONCE = 16
_MAX_SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Prediction:
    """This holds a policy's waypoints toward each goal, and how far off it takes each to be."""

    waypoints: Array  # (goals, samples, N, 2) in the body frame, with no unit
    distances: Array  # (goals,) in frames; about 20 for a goal that it does not know


def normalised(pixels: Tensor) -> Tensor:
    """uint8 (..., H, W, 3) to float (..., 3, H, W)."""
    shares = pixels.movedim(-1, -3).contiguous() / 255
    mean, deviation = shares.new_tensor([MEAN, DEVIATION])[..., None, None]
    return (shares - mean) / deviation


class NetworkPolicy(Policy):
    """Runs a GNM, ViNT, NoMaD or FlowNav network on images."""

    def __init__(self, network: PolicyNetwork, device: str = "auto", samples: int = 8) -> None:
        """`samples` is how many paths `act` draws."""
        self._samples = samples
        self._device = resolve_device(device)
        speed_up(network)
        self._network = network.to(self._device)
        self.name = network.name
        self.frame_count = network.frame_count
        self.can_explore = network.can_explore
        self.has_distance_head = network.has_distance_head
        self.is_generative = isinstance(network, Generative)
        self._random = torch.Generator(self._device)
        self._token_of = lru_cache(maxsize=2 * self.frame_count)(self._embed)
        self.reset()

    def __str__(self) -> str:
        width, height = self._network.image_size
        count = self._network.waypoint_count
        return f"{self.name}: {self.frame_count} frames of {width}x{height}, {count} waypoints"

    def reset(self, seed: int = 0) -> None:
        """Seed the noise that NoMaD and FlowNav sample from."""
        self._random.manual_seed(seed)

    def act(self, recent: list[Observation], subgoal: Subgoal | None) -> Array:
        goals = [subgoal.image] if subgoal else []
        return self.predict([seen.colour() for seen in recent], goals, self._samples).waypoints[0]

    def predict(
        self, frames: Sequence[Array], goals: Sequence[Array], samples: int = 8
    ) -> Prediction:
        """Predict waypoints toward each goal. All images are uint8 RGB.

        `frames` come oldest first, and too few are padded with the oldest. With no goals, NoMaD and
        FlowNav explore. GNM and ViNT give one sample.
        """
        if not isinstance(samples, Integral) or not 1 <= samples <= _MAX_SAMPLES:
            raise ValueError(f"samples must be a whole number from 1 to {_MAX_SAMPLES}")
        conditions, distances = self.assess(frames, goals)
        return Prediction(self.sample(conditions, samples), distances)

    def prepare(self, image: Array) -> Array:
        """At the network's size, which is all that needs keeping of it."""
        return shrunk(image, self._network.image_size)

    @torch.inference_mode()
    def assess(self, frames: Sequence[Array], goals: Sequence[Array]) -> tuple[Tensor, Array]:
        """The network's view of each goal, to `sample` from, and the distances."""
        if not len(frames):
            raise ValueError("frames must hold at least the current image")
        recent = [self.prepare(frame) for frame in frames[-self.frame_count :]]
        recent = recent[:1] * (self.frame_count - len(recent)) + recent
        context = self._tensor(recent)[None]
        tokens = torch.cat([self._token_of(frame.tobytes()) for frame in recent])[None]
        if not len(goals):
            if not (self.can_explore and isinstance(self._network, Generative)):
                raise ValueError(f"{self.name} needs a goal: only NoMaD and FlowNav can explore")
            return self._network.condition(context, tokens, None), np.full(1, np.nan)
        batches = (goals[i : i + _GOALS_AT_ONCE] for i in range(0, len(goals), _GOALS_AT_ONCE))
        images = (self._tensor([self.prepare(goal) for goal in batch]) for batch in batches)
        conditions = torch.cat([self._network.condition(context, tokens, part) for part in images])
        return conditions, self._network.distances(conditions).cpu().numpy()

    @torch.inference_mode()
    def sample(self, conditions: Tensor, samples: int) -> Array:
        return self._network.waypoints(conditions, samples, self._noise).cpu().numpy()

    @torch.no_grad()
    def sample_guided(self, conditions: Tensor, samples: int, seed: int, guide: Guide) -> Array:
        """For a generative network. Two calls with one seed begin from the same noise."""
        assert isinstance(self._network, Generative)
        self._random.manual_seed(seed)
        return self._network.waypoints(conditions, samples, self._noise, guide).cpu().numpy()

    def _noise(self, shape: tuple[int, ...]) -> Tensor:
        return torch.randn(shape, generator=self._random, device=self._device)

    def _tensor(self, images: Sequence[Array]) -> Tensor:
        return normalised(torch.from_numpy(np.stack(images)).to(self._device))

    def _embed(self, pixels: bytes) -> Tensor:
        image = np.frombuffer(pixels, np.uint8).reshape(*self._network.image_size[::-1], 3)
        return self._network.embed(self._tensor([image]))
