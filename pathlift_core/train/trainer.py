"""The training loop. Each batch comes from its own seed, so a resumed run is the same run."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from pathlift_core.files import atomic_write, claim_folder
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.lift.runtime import resolve_device
from pathlift_core.lift.weights_file import save_network
from pathlift_core.train.batch import make_batch
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.losses import loss_terms, total_loss
from pathlift_core.train.recipe import Recipe

VERSION = 1
_CHECKPOINT_STEPS = 500


class Trainer:
    """One run, kept in `folder`, and taken up from its checkpoint if there is one."""

    def __init__(
        self,
        recipe: Recipe,
        folder: Path,
        device: str = "auto",
        build: Callable[[NetworkConfig], LiftNetwork] = LiftNetwork,
    ) -> None:
        self._recipe, self._device = recipe, resolve_device(device)
        claim_folder(folder / "run.json", {"version": VERSION, **recipe.model_dump()})
        self.weights_path = folder / "lifter.safetensors"
        self._checkpoint_path = folder / "checkpoint.safetensors"
        torch.manual_seed(recipe.seed)
        self._network = build(recipe.network).to(self._device)
        self._optimiser = torch.optim.AdamW(
            self._network.parameters(), weight_decay=recipe.weight_decay, fused=True
        )
        self.steps_done = 0
        if self._checkpoint_path.exists():
            self._restore()

    def run(self, dataset: Dataset, until: int | None = None) -> None:
        """Train to the end of the recipe, or pause after step `until`."""
        last = min(until or self._recipe.steps, self._recipe.steps)
        mean_error = None
        with tqdm(desc="Training", total=self._recipe.steps, initial=self.steps_done) as bar:
            while self.steps_done < last:
                error = self._step(dataset)
                mean_error = error if mean_error is None else 0.995 * mean_error + 0.005 * error
                bar.set_postfix_str(f"RMS error to c* {math.sqrt(mean_error):.3f} m", refresh=False)
                bar.update()
                if self.steps_done % _CHECKPOINT_STEPS == 0:
                    self._save()
        self._save()

    def _step(self, dataset: Dataset) -> float:
        recipe, step = self._recipe, self.steps_done
        rng = np.random.default_rng([recipe.seed, step])
        batch = make_batch(dataset, recipe, rng, self._device)
        terms = loss_terms(self._network(batch.patches, batch.priors), batch, recipe.losses.margin)
        self._optimiser.zero_grad()
        total_loss(terms, recipe.losses).backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, error_if_nonfinite=True)
        warmup = min(1.0, (step + 1) / (recipe.warmup_steps + 1))
        cosine = (1 + math.cos(math.pi * step / recipe.steps)) / 2
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * warmup * cosine
        self._optimiser.step()
        self.steps_done += 1
        return terms["lift"].item()

    def _save(self) -> None:
        tensors = {f"network/{name}": value for name, value in self._network.state_dict().items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        with atomic_write(self._checkpoint_path) as scratch:
            save_file(tensors, scratch)
        save_network(self._network, self.weights_path, self._recipe.model_dump_json())

    def _restore(self) -> None:
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, value in load_file(self._checkpoint_path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self._network.load_state_dict(groups.pop("network"))
        state = {int(index): tensors for index, tensors in groups.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})
        self.steps_done = int(state[0]["step"])
