"""GNM (Shah et al., 2023) and ViNT (Shah et al., 2023), which regress one path."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.priors.learned.encoders import MobileNet
from pathlift_core.priors.learned.network import (
    Noise,
    PolicyNetwork,
    Positions,
    Tokeniser,
    joined,
    transformer,
)
from pathlift_core.priors.learned.shapes import TensorShapes

_WITHOUT_HEADINGS = (10, 16)  # outputs, for 5 or 8 waypoints; others also have a cosine and a sine


class Regression(PolicyNetwork):
    image_size = (85, 64)

    def _add_heads(self, shapes: TensorShapes) -> None:
        self.dist_predictor = nn.Sequential(shapes.under("dist_predictor.0").linear())
        self.action_predictor = nn.Sequential(shapes.under("action_predictor.0").linear())
        outputs = shapes["action_predictor.0.weight"][0]
        self.waypoint_count = outputs // (2 if outputs in _WITHOUT_HEADINGS else 4)

    def distances(self, conditions: Tensor) -> Tensor:
        return self.dist_predictor(conditions)[:, 0]

    def actions(self, conditions: Tensor) -> Tensor:
        """(G, N, 4): x, y, and the heading's cosine and sine, where the model has them."""
        raw = self.action_predictor(conditions).unflatten(1, (self.waypoint_count, -1))
        return torch.cat(
            [raw[..., :2].cumsum(dim=1), functional.normalize(raw[..., 2:], dim=-1)], -1
        )

    def waypoints(self, conditions: Tensor, samples: int, noise: Noise) -> Tensor:
        return self.actions(conditions)[:, None, :, :2]

    def action_loss(self, conditions: Tensor, waypoints: Tensor, yaws: Tensor) -> Tensor:
        actions = self.actions(conditions)
        wanted = torch.cat([waypoints, yaws.cos()[..., None], yaws.sin()[..., None]], dim=-1)
        return (actions - wanted[..., : actions.shape[-1]]).square().mean(dim=(1, 2))


class Gnm(Regression):
    name = "GNM"

    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        self.frame_count = shapes["obs_mobilenet.0.0.weight"][1] // 3
        self.obs_mobilenet = MobileNet(shapes, "obs_mobilenet")
        self.goal_mobilenet = MobileNet(shapes, "goal_mobilenet")
        self.compress_observation = shapes.relu_stack("compress_observation")
        self.compress_goal = shapes.relu_stack("compress_goal")
        self.linear_layers = shapes.relu_stack("linear_layers")
        self._add_heads(shapes)

    def condition(self, frames: Tensor, tokens: Tensor, goals: Tensor) -> Tensor:
        context = frames.flatten(1, 2)
        seen = self.compress_observation(self.obs_mobilenet(context))
        wanted = self.compress_goal(self.goal_mobilenet(joined(context, goals)))
        return self.linear_layers(torch.cat([seen.expand(goals.shape[0], -1), wanted], dim=1))


class Vint(Tokeniser, Regression):
    name = "ViNT"

    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__(shapes)
        self.frame_count = shapes["decoder.positional_encoding.pos_enc"][1] - 1
        self.decoder = _Decoder(shapes.under("decoder"))
        self._add_heads(shapes)

    def condition(self, frames: Tensor, tokens: Tensor, goals: Tensor) -> Tensor:
        return self.decoder(self.with_goal(tokens, frames, goals))


class _Decoder(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        self.positional_encoding = Positions(shapes)
        self.sa_decoder = transformer(shapes.under("sa_decoder"))
        self.output_layers = nn.ModuleList(
            map(TensorShapes.linear, shapes.numbered("output_layers"))
        )

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.sa_decoder(self.positional_encoding(tokens)).flatten(1)
        for layer in self.output_layers:
            hidden = layer(hidden).relu()
        return hidden
