"""Runs the network in PyTorch, which is how it runs on CUDA."""

from pathlib import Path

import torch

from pathlift_core.arrays import Array
from pathlift_core.lift.export import load_network


def resolve_device(name: str) -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}")
    use_cuda = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not use_cuda:
        raise ValueError("device is cuda, but PyTorch finds no CUDA device")
    return torch.device("cuda" if use_cuda else "cpu")


class TorchRuntime:
    def __init__(self, weights: Path, device: str) -> None:
        self._device = resolve_device(device)
        self._network = load_network(weights).to(self._device)

    @torch.inference_mode()
    def __call__(self, patches: Array, priors: Array) -> Array:
        """(256, 16) and (P, H, 12) to (P, H, 2)."""
        inputs = (torch.from_numpy(part)[None].to(self._device) for part in (patches, priors))
        return self._network(*inputs)[-1, 0].cpu().numpy()
