"""A PyTorch network to a weights file, and back."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from pathlift_core.common.onnx_export import onnx_graph
from pathlift_core.geometry.paths import HORIZON
from pathlift_core.lift.body_tokens import BODY_SIZE
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.lift.weights_file import Weights, loading


def save_network(network: LiftNetwork, path: Path, recipe: str = "") -> None:
    tensors = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    kind: type = type(network)
    Weights(network.config, tensors, _graph(kind, network.config), recipe).write(path)


def load_network(
    path: Path, kind: type[LiftNetwork] = LiftNetwork, config: NetworkConfig | None = None
) -> LiftNetwork:
    """`config` replaces the file's, and may add inputs, which then have no effect."""
    weights = Weights.read(path)
    network = kind(config or weights.config)
    tensors = {name: torch.tensor(array) for name, array in weights.tensors.items()}
    with loading(path, RuntimeError, KeyError):
        if network.config.body and not weights.config.body:
            for name in ("embed_prior.weight", "anchors.0.weight"):
                tensors[name] = functional.pad(tensors[name], (0, BODY_SIZE))
        network.load_state_dict(tensors)
    return network.eval()


@cache
def _graph(kind: type[LiftNetwork], config: NetworkConfig) -> bytes:
    """For one frame, without the weights."""
    import onnx  # A robot does not need it.

    class OneFrame(kind):  # type: ignore[valid-type, misc]
        def forward(self, patches: Tensor, priors: Tensor) -> Tensor:
            return super().forward(patches[None], priors[None])[-1, 0]

    network = OneFrame(config).eval()
    for tensor in network.parameters():  # The exporter would merge those that are equal.
        torch.nn.init.normal_(tensor)
    patches, priors = torch.ones(network.scene_shape), torch.ones(2, HORIZON, network.prior_size)
    graph = onnx_graph(
        network,
        {"patches": patches, "priors": priors},
        dynamic_axes={"priors": {0: "priors", 1: "horizon"}},
        opset_version=17,
        do_constant_folding=False,
    )
    model = onnx.load_from_string(graph)
    for initialiser in model.graph.initializer:
        onnx.external_data_helper.set_external_data(initialiser, "weights")
        initialiser.ClearField("raw_data")
    return model.SerializeToString()
