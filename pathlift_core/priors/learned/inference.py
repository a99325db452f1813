"""Rewrites a trained network to compute the same thing sooner. It can no longer be saved."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval


def speed_up(network: nn.Module) -> None:
    for module in list(network.eval().modules()):
        for (first, conv), (second, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, first, fuse_conv_bn_eval(conv, norm))
                setattr(module, second, nn.Identity())
        for name, conv in list(module.named_children()):
            if isinstance(conv, nn.Conv2d) and conv.kernel_size == conv.stride == (1, 1):
                setattr(module, name, _Pointwise(conv))
            elif isinstance(conv, nn.Conv1d):
                setattr(module, name, _Unfolded(conv))
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class _MatrixProduct(nn.Module):
    """On inputs this small, one matrix product beats a convolution's set-up."""

    def __init__(self, conv: nn.Conv1d | nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(conv.weight.flatten(1))
        self.bias = conv.bias
        self._kernel = conv.kernel_size[0]
        self.stride = conv.stride


class _Pointwise(_MatrixProduct):
    def forward(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden.movedim(1, -1), self.weight, self.bias).movedim(-1, 1)


class _Unfolded(_MatrixProduct):
    def forward(self, hidden: Tensor) -> Tensor:
        windows = functional.pad(hidden, (self._kernel // 2,) * 2).unfold(
            2, self._kernel, self.stride[0]
        )
        return functional.linear(windows.transpose(1, 2).flatten(2), self.weight, self.bias).mT
