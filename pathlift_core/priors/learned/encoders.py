"""MobileNetV2 and EfficientNet-B0, at any width: (B, C, H, W) images to pooled (B, F) features."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.priors.learned.shapes import TensorShapes

_STAGE_STRIDES = (1, 2, 2, 2, 1, 2, 1)  # in both; a stage begins where the width changes
_B0_BLOCKS = 16


def _conv(shapes: TensorShapes, stride: int = 1, pad: bool = True) -> nn.Conv2d:
    outputs, inputs, kernel, _ = shapes["weight"]
    groups = outputs if inputs == 1 and kernel > 1 else 1
    padding = kernel // 2 if pad else 0
    return nn.Conv2d(inputs * groups, outputs, kernel, stride, padding, 1, groups, "bias" in shapes)


def _strides(widths: list[int]) -> Iterator[int]:
    """From the width before the first block, and after each."""
    stages = iter(_STAGE_STRIDES)
    return (next(stages, 1) if before != after else 1 for before, after in pairwise(widths))


class MobileNet(nn.Sequential):
    def __init__(self, shapes: TensorShapes, name: str) -> None:
        stem, *blocks, head = shapes.numbered(name)
        widths = [stem["0.weight"][0], *(b.numbered("conv")[-1]["weight"][0] for b in blocks)]
        middle = map(_InvertedResidual, blocks, _strides(widths))
        super().__init__(_conv_norm_relu(stem, 2), *middle, _conv_norm_relu(head, 1))

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images).mean(dim=(2, 3))


def _conv_norm_relu(shapes: TensorShapes, stride: int) -> nn.Sequential:
    conv = _conv(shapes.under(0), stride)
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU6(inplace=True))


class _InvertedResidual(nn.Module):
    def __init__(self, shapes: TensorShapes, stride: int) -> None:
        super().__init__()
        *expand, depthwise, project, norm = shapes.numbered("conv")
        self.conv = nn.Sequential(
            *(_conv_norm_relu(layer, 1) for layer in expand),
            _conv_norm_relu(depthwise, stride),
            _conv(project),
            nn.BatchNorm2d(norm["weight"][0]),
        )

    def forward(self, hidden: Tensor) -> Tensor:
        output = self.conv(hidden)
        return output.add_(hidden) if output.shape == hidden.shape else output


class EfficientNet(nn.Module):
    def __init__(self, shapes: TensorShapes) -> None:
        super().__init__()
        blocks = shapes.numbered("_blocks")
        if len(blocks) > _B0_BLOCKS:
            raise ValueError("its EfficientNet is larger than B0, and would be padded differently")
        self._conv_stem = _conv(shapes.under("_conv_stem"), 2, False)
        self._bn0 = _norm(shapes, 0)
        widths = [self._conv_stem.out_channels, *(b["_project_conv.weight"][0] for b in blocks)]
        self._blocks = nn.Sequential(*map(_MobileBlock, blocks, _strides(widths)))
        self._conv_head = _conv(shapes.under("_conv_head"))
        self._bn1 = _norm(shapes, 1)

    def forward(self, images: Tensor) -> Tensor:
        hidden = self._blocks(_swish(self._bn0(_padded(self._conv_stem, images))))
        return _swish(self._bn1(self._conv_head(hidden))).mean(dim=(2, 3))


class _MobileBlock(nn.Module):
    def __init__(self, shapes: TensorShapes, stride: int) -> None:
        super().__init__()
        self._expand_conv = None
        if "_expand_conv" in shapes:
            self._expand_conv = _conv(shapes.under("_expand_conv"))
            self._bn0 = _norm(shapes, 0)
        self._depthwise_conv = _conv(shapes.under("_depthwise_conv"), stride, pad=stride == 1)
        self._bn1 = _norm(shapes, 1)
        self._se_reduce, self._se_expand = (
            _conv(shapes.under(f"_se_{n}")) for n in ("reduce", "expand")
        )
        self._project_conv = _conv(shapes.under("_project_conv"))
        self._bn2 = _norm(shapes, 2)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = _swish(self._bn0(self._expand_conv(inputs))) if self._expand_conv else inputs
        hidden = _swish(self._bn1(_padded(self._depthwise_conv, hidden)))
        gate = _dense(self._se_expand, _swish(_dense(self._se_reduce, hidden.mean(dim=(2, 3)))))
        output = self._bn2(self._project_conv(hidden * gate.sigmoid()[..., None, None]))
        return output + inputs if output.shape == inputs.shape else output


def _norm(shapes: TensorShapes, number: int) -> nn.Module:
    channels = shapes[f"_bn{number}.weight"][0]
    if f"_bn{number}.running_mean" in shapes:
        return nn.BatchNorm2d(channels, eps=1e-3)
    return nn.GroupNorm(max(channels // 16, 1), channels)  # NoMaD and FlowNav


def _padded(conv: nn.Conv2d, hidden: Tensor) -> Tensor:
    """A stride of 2 pads as it would a 224 px image, whatever the size: more after than before."""
    if conv.stride[0] == 2:
        after = conv.kernel_size[0] // 2
        hidden = functional.pad(hidden, (after - 1, after) * 2)
    return conv(hidden)


def _dense(conv: nn.Conv2d, features: Tensor) -> Tensor:
    return functional.linear(features, conv.weight.flatten(1), conv.bias)


def _swish(hidden: Tensor) -> Tensor:
    return functional.silu(hidden, inplace=not torch.is_grad_enabled())
