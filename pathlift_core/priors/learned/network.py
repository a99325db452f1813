"""What the four networks share. Shapes: B contexts of T frames, and G goals; B is G, or else 1."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pathlift_core.priors.learned.encoders import EfficientNet
from pathlift_core.priors.learned.shapes import TensorShapes

Noise = Callable[[tuple[int, ...]], Tensor]
_HEADS = 4  # No tensor's shape tells; every published configuration has four.


class PolicyNetwork(nn.Module):
    name: str
    image_size: tuple[int, int]  # width and height, px
    frame_count: int  # the current frame, and those before it
    waypoint_count: int
    can_explore = False
    has_distance_head = True

    def embed(self, images: Tensor) -> Tensor:
        """(N, 3, H, W) to (N, D): what a frame gives by itself, which can be kept."""
        return images.new_empty(len(images), 0)

    def condition(self, frames: Tensor, tokens: Tensor, goals: Tensor) -> Tensor:
        """(B, T, 3, H, W), their (B, T, D) embeddings and (G, 3, H, W), to (G, C)."""
        raise NotImplementedError

    def distances(self, conditions: Tensor) -> Tensor:
        """(G,) frames to each goal."""
        raise NotImplementedError

    def waypoints(self, conditions: Tensor, samples: int, noise: Noise) -> Tensor:
        """(G, samples, N, 2). A regression model gives one sample, however many are asked for."""
        raise NotImplementedError

    def action_loss(self, conditions: Tensor, waypoints: Tensor, yaws: Tensor) -> Tensor:
        """(G,) from the true (G, N, 2) waypoints and (G, N) headings."""
        raise NotImplementedError


class Tokeniser(nn.Module):
    """ViNT's and NoMaD's way from images to tokens."""

    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        self.obs_encoder = EfficientNet(shapes.under("obs_encoder"))
        self.goal_encoder = EfficientNet(shapes.under("goal_encoder"))
        self.compress_obs_enc = shapes.under("compress_obs_enc").linear()
        self.compress_goal_enc = shapes.under("compress_goal_enc").linear()
        self._fuses_early = shapes["goal_encoder._conv_stem.weight"][1] == 6

    def embed(self, images: Tensor) -> Tensor:
        return self.compress_obs_enc(self.obs_encoder(images))

    def with_goal(self, tokens: Tensor, frames: Tensor, goals: Tensor) -> Tensor:
        images = joined(frames[:, -1], goals) if self._fuses_early else goals
        goal_tokens = self.compress_goal_enc(self.goal_encoder(images))
        return torch.cat([tokens.expand(goals.shape[0], -1, -1), goal_tokens[:, None]], dim=1)


class Positions(nn.Module):
    pos_enc: Tensor

    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        self.register_buffer("pos_enc", torch.randn(shapes["positional_encoding.pos_enc"]))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.pos_enc[:, : tokens.shape[1]]


def transformer(shapes: TensorShapes) -> nn.TransformerEncoder:
    layers = shapes.numbered("layers")
    inner, width = layers[0]["linear1.weight"]
    layer = nn.TransformerEncoderLayer(
        width, _HEADS, inner, 0.0, "gelu", batch_first=True, norm_first=True
    )
    return nn.TransformerEncoder(layer, len(layers), enable_nested_tensor=False)


def joined(*images: Tensor) -> Tensor:
    """Along the channels; one context serves all the goals."""
    return torch.cat([part.expand(images[-1].shape[0], -1, -1, -1) for part in images], dim=1)
