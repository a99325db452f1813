"""The adapter network (§3.3). Shapes: B frames, P priors a frame, H waypoints, D hidden width."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.lift import tokens
from pathlift_core.lift.body_tokens import BODY_SIZE
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.memory_tokens import SECTORS


class LiftNetwork(nn.Module):
    scene_shape = (tokens.GRID**2, tokens.PATCH_TOKEN_SIZE)

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        if config.memory:
            self.scene_shape = (tokens.GRID**2 + SECTORS, tokens.PATCH_TOKEN_SIZE)
        self.prior_size = tokens.PRIOR_TOKEN_SIZE + BODY_SIZE * config.body
        width = config.width
        self.embed_patches = PatchEmbedding(config)
        self.embed_prior = nn.Linear(self.prior_size, width)
        self.scene_encoder = _encoder(config, config.scene_layers)
        self.prior_encoder = _encoder(config, config.prior_layers)
        self.anchors = _mlp(self.prior_size, width, width)
        self.prime = Attention(config)
        self.after_prime = FeedForward(width)
        self.decoder = nn.ModuleList(DecoderBlock(config) for _ in range(config.decoder_blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), _mlp(width, width, 2))

    def forward(self, patches: Tensor, priors: Tensor) -> Tensor:
        """(B, 256, 16) and (B, P, H, 12) to every block's paths, (blocks, B, P, H, 2), in metres.

        The scene is encoded once for all P priors. The last block's paths are the answer. With
        memory, there are 64 more scene tokens, and with the body, 2 more numbers in a prior's.
        """
        scene = self.scene_encoder(self.embed_patches(patches))
        intent = self.prior_encoder(self.embed_prior(priors))
        queries = self.after_prime(self.prime(self.anchors(priors), scene))
        surfaces = _point_at(patches, tokens.NEAR)[..., :2]
        paths = [self._read_path(queries, priors)]
        for block in self.decoder:
            queries = block(queries, intent, scene, paths[-1].detach(), surfaces)
            paths.append(self._read_path(queries, priors))
        return torch.stack(paths[1:])

    def _read_path(self, queries: Tensor, priors: Tensor) -> Tensor:
        """Eq. (1): y = r p + δ n."""
        magnitude, lateral = self.head(queries).split(1, dim=-1)
        along = functional.softplus(magnitude + 1.5) * priors[..., tokens.POSITION]
        return along + 0.25 * lateral * priors[..., tokens.NORMAL]


class PatchEmbedding(nn.Module):
    """Linear, as in the paper. Local attention adds where a patch's extremes lie."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.linear = nn.Linear(tokens.PATCH_TOKEN_SIZE, config.width)
        self.extremes = (
            _mlp(tokens.PATCH_TOKEN_SIZE + 9, config.width, config.width)
            if config.local_attention
            else None
        )

    def forward(self, patches: Tensor) -> Tensor:
        features = _compress(patches)
        if self.extremes is None:
            return self.linear(features)
        near = _point_at(patches, tokens.NEAR)
        far = _point_at(patches, tokens.FAR)
        heights = torch.stack([near[..., 2], patches[..., tokens.ANCHOR][..., 2], far[..., 2]], -1)
        extra = [_compress(near), _compress(far), 2 * torch.tanh(heights / 0.2)]
        return self.linear(features) + self.extremes(torch.cat([features, *extra], dim=-1))


class DecoderBlock(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.to_prior = Attention(config)
        self.to_self = Attention(config)
        self.to_scene = Attention(config)
        self.after_scene = FeedForward(config.width)
        self.after_self = FeedForward(config.width)
        self.locality = Locality(config) if config.local_attention else None

    def forward(
        self, queries: Tensor, intent: Tensor, scene: Tensor, path: Tensor, surfaces: Tensor
    ) -> Tensor:
        queries = self.to_prior(queries, intent)
        nearness = None
        if self.locality is not None:
            queries = queries + self.locality.embed(path)
            nearness = self.locality(path, surfaces)
        queries = self.after_scene(self.to_scene(queries, scene, nearness))
        return self.after_self(self.to_self(queries))


class Locality(nn.Module):
    """A Gaussian falloff of attention with the distance from a waypoint to a patch's surface."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.embed = nn.Linear(2, config.width)
        self.log_sharpness = nn.Parameter(torch.linspace(1.8, -1.0, config.heads))  # ln(1/m²)

    def forward(self, path: Tensor, surfaces: Tensor) -> tuple[Tensor, Tensor]:
        """Query and key channels whose dot product is -sharpness * distance², up to a constant."""
        waypoints = functional.pad(2 * path.flatten(1, 2), (0, 1), value=-1.0)
        keys = torch.cat([surfaces, surfaces.square().sum(dim=-1, keepdim=True)], dim=-1)
        queries = waypoints[:, None] * self.log_sharpness.exp()[:, None, None]
        return queries, keys[:, None].expand(-1, self.log_sharpness.shape[0], -1, -1)


class Attention(nn.Module):
    """Pre-norm residual attention, to the queries themselves or to a memory that they share."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.LayerNorm(config.width)
        self.query, self.key, self.value, self.out = (
            nn.Linear(config.width, config.width) for _ in range(4)
        )

    def forward(
        self,
        queries: Tensor,
        memory: Tensor | None = None,
        nearness: tuple[Tensor, Tensor] | None = None,
    ) -> Tensor:
        normed = self.norm(queries)
        memory = (normed if memory is None else memory).flatten(0, -3)
        normed = normed.reshape(memory.shape[0], -1, memory.shape[-1])
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(normed), self.key(memory), self.value(memory))
        )
        if nearness is not None:  # It takes over three channels, so the fused kernel still applies.
            query = torch.cat([query[..., 3:], nearness[0] * query.shape[-1] ** 0.5], dim=-1)
            key = torch.cat([key[..., 3:], nearness[1]], dim=-1)
        mixed = functional.scaled_dot_product_attention(query, key, value)
        return queries + self.out(mixed.transpose(1, 2).reshape(queries.shape))


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(width), _mlp(width, 4 * width, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.layers(hidden)


def _encoder(config: NetworkConfig, depth: int) -> nn.Sequential:
    layers = (nn.Sequential(Attention(config), FeedForward(config.width)) for _ in range(depth))
    return nn.Sequential(*layers, nn.LayerNorm(config.width))


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def _compress(metres: Tensor) -> Tensor:
    """Nearly linear near the robot and bounded far away, so that distant walls do not dominate."""
    return 3 * torch.tanh(metres / 3)


def _point_at(patches: Tensor, quantile: int) -> Tensor:
    """Body-frame points on the patches' rays at a range quantile; far away for an empty patch."""
    beyond_median = patches[..., quantile] - patches[..., tokens.MEDIAN]
    beyond_median = torch.where(patches[..., tokens.VALID_SHARE] > 0, beyond_median, 6.0)
    return patches[..., tokens.ANCHOR] + patches[..., tokens.RAY] * beyond_median[..., None]
