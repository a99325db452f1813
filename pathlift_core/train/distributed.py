"""The processes that torchrun starts for one run. Without it, this process is the whole team."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn

_PATIENCE = timedelta(hours=12)  # One may finish its share of the data long before another.


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(distributed.get_node_local_rank())
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def own_share() -> slice:
    """Of any sequence that the team divides."""
    return slice(distributed.get_rank() if size() > 1 else 0, None, size())


def is_leader() -> bool:
    return not own_share().start


def all_agree(opinion: bool) -> bool:
    """It waits for everyone."""
    if size() == 1:
        return opinion
    opinions = [False] * size()
    distributed.all_gather_object(opinions, opinion)
    return all(opinions)


def sharing_gradients(network: nn.Module) -> nn.Module:
    return nn.parallel.DistributedDataParallel(network) if size() > 1 else network
