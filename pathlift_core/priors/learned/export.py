"""A prior's network as an ONNX file with its contract, which need no PyTorch to run."""

from pathlib import Path

import torch
import yaml
from torch import Tensor, nn

from pathlift_core.common.onnx_export import onnx_graph
from pathlift_core.io.files import write_durably
from pathlift_core.priors.external.contracts import OnnxContract
from pathlift_core.priors.learned.generative import Generative
from pathlift_core.priors.learned.network import PolicyNetwork

_NOISE_DRAWS = 10  # the most that a sampler takes


class _Whole(nn.Module):
    """Distances to all the goals, and paths toward the first."""

    def __init__(self, network: PolicyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, obs: Tensor, goal: Tensor, noise: Tensor | None = None, explore: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        network = self.network
        tokens = network.embed(obs[0])[None]
        conditions = network.condition(obs, tokens, goal)
        chosen = conditions[:1]
        if explore is not None and isinstance(network, Generative):
            chosen = chosen.lerp(network.condition(obs, tokens, None), explore)
        if noise is not None and isinstance(network, Generative):
            draws = iter(noise.unbind(dim=1))
            paths = network.denoised(next(draws), chosen, lambda _: next(draws))
        else:
            paths = network.waypoints(chosen, 1, torch.zeros)[0]
        return paths, network.distances(conditions)


def export(network: PolicyNetwork, path: Path) -> None:
    """Write the contract to `path`, and the model beside it."""
    width, height = network.image_size
    inputs = {
        "obs": torch.zeros(1, network.frame_count, 3, height, width),
        "goal": torch.zeros(2, 3, height, width),
    }
    if isinstance(network, Generative):
        inputs["noise"] = torch.zeros(3, _NOISE_DRAWS, network.waypoint_count, 2)
    if network.can_explore:
        inputs["explore"] = torch.zeros(1)
    free_axes = {"goal": "goals", "distances": "goals", "noise": "samples", "waypoints": "samples"}
    # Without gradients, a transformer takes a fused path that ONNX lacks.
    with torch.enable_grad():
        graph = onnx_graph(
            _Whole(network).eval(),
            inputs,
            output_names=["waypoints", "distances"],
            dynamic_axes={name: {0: axis} for name, axis in free_axes.items()},
            opset_version=18,
        )
    model = path.with_suffix(".onnx")
    contract = OnnxContract(
        model=model.name,
        frames=network.frame_count,
        size=network.image_size,
        crop=True,
        waypoints_output="waypoints",
        distance_output="distances" if network.has_distance_head else "",
        noise_input="noise" if "noise" in inputs else "",
        explore_input="explore" if "explore" in inputs else "",
    )
    text = yaml.safe_dump(
        contract.model_dump(mode="json"), sort_keys=False, default_flow_style=None
    )
    write_durably(model, graph)
    write_durably(path, text.encode())
