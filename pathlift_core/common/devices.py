"""Which processor PyTorch computes on."""

import torch


def resolve_device(name: str) -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}")
    use_cuda = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not use_cuda:
        raise ValueError("device is cuda, but PyTorch finds no CUDA device")
    return torch.device("cuda" if use_cuda else "cpu")
