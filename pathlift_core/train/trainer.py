"""Trains a lifter."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pathlift_core.lift.export import load_network, save_network
from pathlift_core.lift.lifter import weights_path
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.train import distributed
from pathlift_core.train.batch import held_out_batch, make_batch
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.examples import EXAMPLE
from pathlift_core.train.loop import NO_PAUSE, PauseRequest, TrainingLoop
from pathlift_core.train.losses import loss_terms, total_loss
from pathlift_core.train.recipe import Recipe
from pathlift_core.train.shards import Shards

_MOST_MEASURED = 600  # examples of each kind
_AT_ONCE = 32


class Trainer(TrainingLoop):
    _recipe: Recipe
    _network: LiftNetwork

    def __init__(
        self,
        recipe: Recipe,
        folder: Path,
        device: str = "auto",
        kind: type[LiftNetwork] = LiftNetwork,
    ) -> None:
        if recipe.batch_frames % distributed.size():
            raise ValueError(
                f"{distributed.size()} processes cannot share {recipe.batch_frames} frames"
            )
        torch.manual_seed(recipe.seed)
        if recipe.start:
            network = load_network(weights_path(recipe.start), kind, recipe.network)
        else:
            network = kind(recipe.network)
        super().__init__(network, recipe, folder, device)
        self.weights_path = folder / "lifter.safetensors"

    def run(
        self,
        dataset: Dataset,
        pause: PauseRequest = NO_PAUSE,
        held_out: Mapping[str, Shards] | None = None,
    ) -> None:
        """`held_out` are the examples to measure it on, by what they are."""
        recipe = self._recipe
        network = distributed.sharing_gradients(self._network)

        def losses(rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
            batch = make_batch(dataset, recipe, rng, self.device)
            terms = loss_terms(network(batch.patches, batch.priors), batch, recipe.losses)
            return total_loss(terms, recipe.losses), {"to the target": terms["lift"]}

        self._train(losses, pause, partial(self._errors, held_out) if held_out else None)

    def _errors(self, held_out: Mapping[str, Shards]) -> dict[str, float]:
        ways = {"": False}
        if self._recipe.network.memory:
            ways = {", with memory": True, ", from one frame": False}
        return {
            f"metres from the target, {name}{way}": self._mean_distance(shards, has_memory)
            for name, shards in held_out.items()
            for way, has_memory in ways.items()
            if len(shards)
        }

    def _mean_distance(self, shards: Shards, has_memory: bool) -> float:
        indices = range(0, len(shards), 1 + (len(shards) - 1) // _MOST_MEASURED)
        distances = []
        for start in range(0, len(indices), _AT_ONCE):
            examples = np.array([shards[i] for i in indices[start : start + _AT_ONCE]], EXAMPLE)
            batch = held_out_batch(examples, self._recipe, has_memory)
            patches, priors, targets = (part.to(self.device) for part in batch)
            distances.append((self._network(patches, priors)[-1] - targets).norm(dim=-1))
        return float(torch.cat(distances).mean())

    def _export(self) -> None:
        save_network(self._network, self.weights_path, self._recipe.model_dump_json())
