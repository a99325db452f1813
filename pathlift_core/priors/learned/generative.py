"""NoMaD (Sridhar et al., 2024) and FlowNav (Gode et al., 2025), which sample paths."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.priors.learned.dino import Dino
from pathlift_core.priors.learned.network import (
    Noise,
    PolicyNetwork,
    Positions,
    Tokeniser,
    transformer,
)
from pathlift_core.priors.learned.shapes import TensorShapes
from pathlift_core.priors.learned.unet import UNet

# An action of -1 to 1 is a step of -2.5 to 5 units ahead, and of -4 to 4 units to the left.
_STEP_MIDDLE = (1.25, 0.0)
_STEP_SPAN = (3.75, 4.0)
_DDPM_STEPS = 10
_EULER_STEPS = 9

Guide = Callable[[Tensor, int], Tensor]  # It may change the actions, with that many steps left.


def waypoints_of(actions: Tensor) -> Tensor:
    """(B, N, 2) actions to waypoints, in the training data's mean step."""
    steps = actions.new_tensor(_STEP_MIDDLE) + actions.new_tensor(_STEP_SPAN) * actions
    return steps.cumsum(dim=1)


def _unguided(actions: Tensor, steps_left: int) -> Tensor:
    return actions


class _AveragePool(nn.Module):
    """As AdaptiveAvgPool1d, which ONNX has only for lengths that divide evenly."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self._bins = bins

    def forward(self, values: Tensor) -> Tensor:
        count = int(values.shape[-1])
        edges = [index * count / self._bins for index in range(self._bins + 1)]
        parts = [values[..., math.floor(start) : math.ceil(end)] for start, end in pairwise(edges)]
        return torch.stack([part.mean(dim=-1) for part in parts], dim=-1)


class _VisionEncoder(Tokeniser):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__(shapes)
        self.positional_encoding = Positions(shapes)
        self.sa_encoder = transformer(shapes.under("sa_encoder"))
        self.depth_encoder = None
        if "depth_encoder" in shapes:
            self.depth_encoder = Dino(shapes.under("depth_encoder")).requires_grad_(False)
            project = shapes.under("compress_depth_enc.2").linear()
            pool = _AveragePool(project.in_features // shapes["depth_encoder.norm.weight"][0])
            self.compress_depth_enc = nn.Sequential(pool, nn.Flatten(), project)

    def forward(self, frames: Tensor, tokens: Tensor, goals: Tensor | None) -> Tensor:
        frame_count = tokens.shape[1]
        if self.depth_encoder:
            patches = self.depth_encoder(functional.pad(frames[:, -1], (1, 1, 1, 1)))
            tokens = torch.cat([tokens, self.compress_depth_enc(patches)[:, None]], dim=1)
        if goals is not None:
            tokens = self.with_goal(tokens, frames, goals)
        hidden = self.sa_encoder(self.positional_encoding(tokens))
        if goals is not None:
            return hidden.mean(dim=1)
        # The authors' weighting of a hidden goal. It is the mean, unless there is a depth token.
        return hidden.sum(dim=1) / (hidden.shape[1] + 1) * (frame_count + 1) / frame_count


class Generative(PolicyNetwork):
    image_size = (96, 96)
    waypoint_count = 8
    can_explore = True

    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        self._add_encoder(shapes)
        self.noise_pred_net = UNet(shapes.under("noise_pred_net"))
        self.dist_pred_net = nn.ModuleDict(
            {"network": shapes.relu_stack("dist_pred_net.network")[:-1]}
        )

    def _add_encoder(self, shapes: TensorShapes) -> None:
        self.vision_encoder = _VisionEncoder(shapes.under("vision_encoder"))
        token_count = shapes["vision_encoder.positional_encoding.pos_enc"][1]
        self.frame_count = token_count - 1 - (self.vision_encoder.depth_encoder is not None)

    def embed(self, images: Tensor) -> Tensor:
        return self.vision_encoder.embed(images)

    def condition(self, frames: Tensor, tokens: Tensor, goals: Tensor | None) -> Tensor:
        """With no goals, it explores."""
        return self.vision_encoder(frames, tokens, goals)

    def distances(self, conditions: Tensor) -> Tensor:
        return self.dist_pred_net["network"](conditions)[:, 0]

    def waypoints(
        self, conditions: Tensor, samples: int, noise: Noise, guide: Guide = _unguided
    ) -> Tensor:
        shape = (len(conditions) * samples, self.waypoint_count, 2)
        each = conditions.repeat_interleave(samples, dim=0) if len(conditions) > 1 else conditions
        return self.denoised(noise(shape), each, noise, guide).unflatten(0, (-1, samples))

    def denoised(
        self, start: Tensor, conditions: Tensor, noise: Noise, guide: Guide = _unguided
    ) -> Tensor:
        """(B, N, 2) noise to waypoints, under one condition or one for each."""
        return waypoints_of(self._sample(start, conditions, noise, guide))

    def action_loss(self, conditions: Tensor, waypoints: Tensor, yaws: Tensor) -> Tensor:
        steps = functional.pad(waypoints, (0, 0, 1, 0)).diff(dim=1)
        actions = (steps - steps.new_tensor(_STEP_MIDDLE)) / steps.new_tensor(_STEP_SPAN)
        noisy, times, wanted = self._corrupt(actions, torch.randn_like(actions))
        return (self.noise_pred_net(noisy, times, conditions) - wanted).square().mean(dim=(1, 2))

    def _predict(self, actions: Tensor, time: float, conditions: Tensor) -> Tensor:
        return self.noise_pred_net(actions, actions.new_full((len(conditions),), time), conditions)

    def _sample(self, actions: Tensor, conditions: Tensor, noise: Noise, guide: Guide) -> Tensor:
        raise NotImplementedError

    def _corrupt(self, actions: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The U-Net's input, time and target, for training."""
        raise NotImplementedError


def _signal_shares() -> list[float]:
    """The cosine schedule's ᾱ, from before the first step on."""
    curve = [
        math.cos((t / _DDPM_STEPS + 0.008) / 1.008 * math.pi / 2) ** 2
        for t in range(_DDPM_STEPS + 1)
    ]
    shares = [1.0]
    for step in range(_DDPM_STEPS):
        shares.append(shares[-1] * max(curve[step + 1] / curve[step], 0.001))
    return shares


class Nomad(Generative):
    name = "NoMaD"
    _shares = _signal_shares()

    def _sample(self, actions: Tensor, conditions: Tensor, noise: Noise, guide: Guide) -> Tensor:
        for step in reversed(range(_DDPM_STEPS)):
            after, now = self._shares[step : step + 2]
            beta = 1 - now / after
            predicted = self._predict(actions, step, conditions)
            clean = ((actions - (1 - now) ** 0.5 * predicted) / now**0.5).clamp(-1, 1)
            actions = (after**0.5 * beta * clean + (1 - beta) ** 0.5 * (1 - after) * actions) / (
                1 - now
            )
            if step:
                actions = actions + (beta * (1 - after) / (1 - now)) ** 0.5 * noise(actions.shape)
            actions = guide(actions, step)
        return actions

    def _corrupt(self, actions: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps = torch.randint(_DDPM_STEPS, (len(actions),), device=actions.device)
        share = actions.new_tensor(self._shares)[steps + 1, None, None]
        return share.sqrt() * actions + (1 - share).sqrt() * noise, steps.float(), noise


class FlowNav(Generative):
    name = "FlowNav"

    def _sample(self, actions: Tensor, conditions: Tensor, noise: Noise, guide: Guide) -> Tensor:
        for step in range(_EULER_STEPS):
            actions = (
                actions + self._predict(actions, step / _EULER_STEPS, conditions) / _EULER_STEPS
            )
            actions = guide(actions, _EULER_STEPS - 1 - step)
        return actions

    def _corrupt(self, actions: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        times = torch.rand(len(actions), device=actions.device)
        return noise.lerp(actions, times[:, None, None]), times, actions - noise
