"""DINOv2, the vision transformer that FlowNav takes its depth token from."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.priors.learned.shapes import TensorShapes

_HEAD_WIDTH = 64


class Dino(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        width, _, self._patch, _ = shapes["patch_embed.proj.weight"]
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.pos_embed = nn.Parameter(torch.zeros(shapes["pos_embed"]))
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, width, self._patch, self._patch)})
        self.blocks = nn.Sequential(*(_Block(block, width) for block in shapes.numbered("blocks")))
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(self, images: Tensor) -> Tensor:
        """Images to (B, width, patches)."""
        patches = self.patch_embed["proj"](images)
        side = math.isqrt(int(self.pos_embed.shape[1]) - 1)
        grid = self.pos_embed[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        # A target size would sample other places.
        scale = [(int(count) + 0.1) / side for count in patches.shape[-2:]]
        patches = patches + functional.interpolate(grid, scale_factor=scale, mode="bicubic")
        first = (self.cls_token + self.pos_embed[:, :1]).expand(len(images), -1, -1)
        hidden = self.blocks(torch.cat([first, patches.flatten(2).transpose(1, 2)], dim=1))
        return self.norm(hidden)[:, 1:].transpose(1, 2)


class _Block(nn.Module):
    def __init__(self, shapes: TensorShapes, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(width, eps=1e-6) for _ in range(2))
        self.attn = nn.ModuleDict({n: shapes.under(f"attn.{n}").linear() for n in ("qkv", "proj")})
        self.mlp = nn.ModuleDict({n: shapes.under(f"mlp.{n}").linear() for n in ("fc1", "fc2")})
        self.ls1, self.ls2 = (nn.ParameterDict({"gamma": torch.ones(width)}) for _ in range(2))

    def forward(self, hidden: Tensor) -> Tensor:
        parts = self.attn["qkv"](self.norm1(hidden)).unflatten(-1, (3, -1, _HEAD_WIDTH))
        mixed = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4))
        hidden = hidden + self.ls1["gamma"] * self.attn["proj"](mixed.transpose(1, 2).flatten(2))
        inner = functional.gelu(self.mlp["fc1"](self.norm2(hidden)))
        return hidden + self.ls2["gamma"] * self.mlp["fc2"](inner)
