"""The 1-D U-Net that NoMaD denoises with, and whose flow FlowNav integrates."""

import torch
from torch import Tensor, nn

from pathlift_core.priors.learned.shapes import TensorShapes


class UNet(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        first, second = (shapes.under(f"diffusion_step_encoder.{n}").linear() for n in (1, 3))
        self.diffusion_step_encoder = nn.Sequential(
            _Sinusoid(first.in_features), first, nn.Mish(), second
        )
        self.down_modules, self.up_modules = (
            nn.ModuleList(_Level(level, kind) for level in shapes.numbered(name))
            for name, kind in (("down_modules", nn.Conv1d), ("up_modules", nn.ConvTranspose1d))
        )
        self.mid_modules = _Level(shapes.under("mid_modules"), nn.Conv1d)
        last = _ConvBlock(shapes.under("final_conv.0"))
        self.final_conv = nn.Sequential(last, nn.Conv1d(shapes["final_conv.1.weight"][1], 2, 1))

    def forward(self, actions: Tensor, times: Tensor, conditions: Tensor) -> Tensor:
        """(B, N, 2), (B,) and (B, C) to (B, N, 2). One time and condition may serve all B."""
        guide = torch.cat([self.diffusion_step_encoder(times), conditions], dim=-1)
        hidden = actions.transpose(1, 2)
        skips = []
        for level in self.down_modules:
            skip, hidden = level(hidden, guide)
            skips.append(skip)
        hidden = self.mid_modules(hidden, guide)[1]
        for level in self.up_modules:
            hidden = level(torch.cat([hidden, skips.pop()], dim=1), guide)[1]
        return self.final_conv(hidden).transpose(1, 2)


class _Sinusoid(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self._count = width // 2

    def forward(self, times: Tensor) -> Tensor:
        angles = times[:, None] * torch.logspace(0, -4, self._count, device=times.device)
        return torch.cat([angles.sin(), angles.cos()], dim=-1)


class _Level(nn.Sequential):
    def __init__(
        self, shapes: TensorShapes, resampler: type[nn.Conv1d | nn.ConvTranspose1d]
    ) -> None:
        last: nn.Module = nn.Identity()
        if "2" in shapes:
            width, _, kernel = shapes["2.conv.weight"]
            last = nn.Sequential()
            last.add_module("conv", resampler(width, width, kernel, stride=2, padding=1))
        super().__init__(_Residual(shapes.under(0)), _Residual(shapes.under(1)), last)

    def forward(self, hidden: Tensor, guide: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """Before and after resampling."""
        first, second, resample = self
        hidden = second(first(hidden, guide), guide)
        return hidden, resample(hidden)


class _Residual(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        outputs, inputs, _ = shapes["blocks.0.block.0.weight"]
        self.blocks = nn.ModuleList(map(_ConvBlock, shapes.numbered("blocks")))
        self.cond_encoder = nn.Sequential(nn.Mish(), shapes.under("cond_encoder.1").linear())
        self.residual_conv = nn.Conv1d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, hidden: Tensor, guide: Tensor) -> Tensor:
        first, second = self.blocks
        inner = first(hidden) + self.cond_encoder(guide)[..., None]
        return second(inner) + self.residual_conv(hidden)


class _ConvBlock(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        outputs, inputs, kernel = shapes["block.0.weight"]
        conv = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2)
        self.block = nn.Sequential(conv, nn.GroupNorm(8, outputs), nn.Mish())

    def forward(self, hidden: Tensor) -> Tensor:
        return self.block(hidden)
