"""Weights files: safetensors, with the network's configuration and a format version."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from pathlift_core.files import atomic_write, check_size
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.settings import explain

FORMAT, VERSION = "pathlift-lifter", "1"
_MAX_BYTES = 1_000_000_000


def save_network(network: LiftNetwork, path: Path, recipe: str = "") -> None:
    """Write the weights; `recipe` records how they were trained."""
    metadata = {
        "format": FORMAT,
        "version": VERSION,
        "network": network.config.model_dump_json(),
        "recipe": recipe,
    }
    with atomic_write(path) as scratch:
        scratch.write_bytes(save(network.state_dict(), metadata))


def load_network(path: Path) -> LiftNetwork:
    check_size(path, _MAX_BYTES)
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError("it holds some other model")
            if (version := metadata.get("version")) != VERSION:
                raise ValueError(f"its format version is {version}; this PathLift reads {VERSION}")
            network = LiftNetwork(NetworkConfig.model_validate_json(metadata.get("network", "")))
            network.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
        if not all(tensor.isfinite().all() for tensor in network.parameters()):
            raise ValueError("some weights are not finite")
    except (SafetensorError, ValueError, RuntimeError) as error:
        raise ValueError(f"cannot load {path} as lifter weights: {explain(error)}") from error
    return network.eval()
