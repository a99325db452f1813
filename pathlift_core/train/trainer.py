"""Trains a lifter."""

from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor

from pathlift_core.lift.export import load_network, save_network
from pathlift_core.lift.lifter import weights_path
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.train import distributed
from pathlift_core.train.batch import make_batch
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.loop import NO_PAUSE, PauseRequest, TrainingLoop
from pathlift_core.train.losses import loss_terms, total_loss
from pathlift_core.train.recipe import Recipe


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

    def run(self, dataset: Dataset, pause: PauseRequest = NO_PAUSE) -> None:
        recipe = self._recipe
        network = distributed.sharing_gradients(self._network)

        def losses(rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
            batch = make_batch(dataset, recipe, rng, self.device)
            terms = loss_terms(network(batch.patches, batch.priors), batch, recipe.losses)
            return total_loss(terms, recipe.losses), {"to c*": terms["lift"]}

        self._train(losses, pause)

    def _export(self) -> None:
        save_network(self._network, self.weights_path, self._recipe.model_dump_json())
