"""A prior for long runs. A small U-Net spends its time in PyTorch's calls, and not in its sums."""

from functools import cache

import onnxruntime
import torch
from torch import Tensor, nn

from pathlift_core.common.arrays import Array
from pathlift_core.common.onnx_export import onnx_graph
from pathlift_core.priors import Policy
from pathlift_core.priors.choice import FEATURES, MAP, PolicySettings, load_policy, prior_file
from pathlift_core.priors.learned.generative import Generative
from pathlift_core.priors.learned.loading import condition_of_blank, load_network
from pathlift_core.priors.learned.policy import NetworkPolicy

_INPUTS = ["actions", "times", "conditions"]
_REMEMBERED = 16  # calls. MetricNav denoises the same noise twice, and guides only the last steps.


@cache
def quick_prior(prior: str) -> Policy | None:
    """As `load_policy` gives it, but on a CPU its U-Net runs in ONNX Runtime."""
    settings = PolicySettings(prior=prior)
    if settings.is_external or prior.lower() in (MAP, FEATURES) or torch.cuda.is_available():
        return load_policy(settings)
    network = load_network(prior_file(prior), settings.encoder)
    if isinstance(network, Generative):
        network.add_module("noise_pred_net", _Session(network))
    return NetworkPolicy(network, "cpu", settings.samples)


class _Session(nn.Module):
    def __init__(self, network: Generative) -> None:
        super().__init__()
        actions = torch.zeros(2, network.waypoint_count, 2)
        example = actions, torch.zeros(1), condition_of_blank(network.eval())[:1]
        inputs = dict(zip(_INPUTS, example, strict=True))
        batches = {name: {0: name} for name in _INPUTS}
        graph = onnx_graph(network.noise_pred_net, inputs, dynamic_axes=batches, opset_version=18)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options)
        self._answers: dict[tuple[bytes, ...], Array] = {}

    def forward(self, *inputs: Tensor) -> Tensor:
        arrays = {name: one.numpy() for name, one in zip(_INPUTS, inputs, strict=True)}
        key = tuple(one.tobytes() for one in arrays.values())
        if key not in self._answers:
            self._answers = dict(list(self._answers.items())[-_REMEMBERED:])
            self._answers[key] = self._session.run(None, arrays)[0]
        return torch.tensor(self._answers[key])
