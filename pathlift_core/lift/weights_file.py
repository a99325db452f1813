"""Weights files: safetensors, with a format version, the network's configuration and its graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.io.files import atomic_write, check_size
from pathlift_core.lift.config import NetworkConfig

FORMAT = "pathlift-lifter"
VERSION = "1"
_GRAPH = "onnx_graph"
_MAX_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Weights:
    config: NetworkConfig
    tensors: dict[str, Array]
    graph: bytes  # ONNX, whose initialisers are `tensors`
    recipe: str = ""  # how they were trained

    def write(self, path: Path) -> None:
        metadata = {
            "format": FORMAT,
            "version": VERSION,
            "network": self.config.model_dump_json(),
            "recipe": self.recipe,
        }
        tensors = {**self.tensors, _GRAPH: np.frombuffer(self.graph, np.uint8)}
        with atomic_write(path) as scratch:
            scratch.write_bytes(save(tensors, metadata))

    @classmethod
    def read(cls, path: Path) -> "Weights":
        check_size(path, _MAX_BYTES)
        with loading(path, SafetensorError), safe_open(path, framework="np") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError("it holds some other model")
            version = metadata.get("version")
            if version != VERSION:
                raise ValueError(f"its format version is {version}; this PathLift reads {VERSION}")
            config = NetworkConfig.model_validate_json(metadata.get("network", ""))
            graph = file.get_tensor(_GRAPH).tobytes()
            tensors = {name: file.get_tensor(name) for name in set(file.keys()) - {_GRAPH}}
            if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
                raise ValueError("some weights are not finite")
        return cls(config, tensors, graph, metadata.get("recipe", ""))


@contextmanager
def loading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Name the file in whatever goes wrong."""
    caught: tuple[type[Exception], ...] = (ValueError, *faults)
    try:
        yield
    except caught as error:
        raise ValueError(f"cannot load {path} as lifter weights: {explain(error)}") from error
