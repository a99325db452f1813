"""Runs the network in PyTorch, which is how it runs on CUDA."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import torch
from torch import Size, Tensor

from pathlift_core.common.arrays import Array
from pathlift_core.common.devices import resolve_device
from pathlift_core.lift.export import load_network

_WARM_UP = 3  # passes, in which cuBLAS and the allocator do what a graph cannot record


class TorchRuntime:
    def __init__(self, weights: Path, device: str, eager: bool = False) -> None:
        self._device = resolve_device(device)
        self._network = load_network(weights).to(self._device)
        self.config = self._network.config
        self._is_eager = eager or self._device.type != "cuda"
        self._graph_for = lru_cache(maxsize=16)(self._record)

    @torch.inference_mode()
    def __call__(self, patches: Array, priors: Array) -> Array:
        """(256, 16) and (P, H, 12) to (P, H, 2)."""
        inputs = [torch.from_numpy(part)[None] for part in (patches, priors)]
        if self._is_eager:
            paths = self._network(*(part.to(self._device) for part in inputs))
        else:
            paths = self._graph_for(*(part.shape for part in inputs))(inputs)
        return paths[-1, 0].cpu().numpy()

    def _record(self, *shapes: Size) -> Callable[[list[Tensor]], Tensor]:
        """A CUDA graph starts the network's hundreds of tiny kernels in one launch."""
        slots = [torch.zeros(shape, device=self._device) for shape in shapes]
        graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP):
                self._network(*slots)
        # A prior's thread may use the same card meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            paths = self._network(*slots)

        def replay(inputs: list[Tensor]) -> Tensor:
            for slot, values in zip(slots, inputs, strict=True):
                slot.copy_(values)
            graph.replay()
            return paths

        return replay
