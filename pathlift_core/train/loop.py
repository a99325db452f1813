"""The training loop. Each batch comes from its own seed, so a resumed run is the same run."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from tqdm import tqdm

from pathlift_core.common.devices import resolve_device
from pathlift_core.io.files import atomic_write, claim_folder
from pathlift_core.train import distributed
from pathlift_core.train.learning_curve import LearningCurve
from pathlift_core.train.recipe import Schedule

VERSION = 1
_CHECKPOINT_STEPS = 500
_MEASUREMENTS = 10  # of the held-out errors in a run, after the one before it
_HELD_OUT_BATCHES = 8

Losses = Callable[[Generator], tuple[Tensor, dict[str, Tensor]]]  # with named mean squares to show
HeldOut = Callable[[], dict[str, float]]  # named errors, on data that is never trained on


class PauseRequest(NamedTuple):
    step: float = math.inf  # after this one
    deadline: float = math.inf  # Unix time


NO_PAUSE = PauseRequest()


class TrainingLoop:
    """One run, kept in `folder`, and taken up from its checkpoint if there is one."""

    weights_path: Path

    def __init__(self, network: nn.Module, recipe: Schedule, folder: Path, device: str) -> None:
        self._recipe = recipe
        self.device = resolve_device(device)
        settings = {"version": VERSION, **recipe.model_dump(mode="json")}
        defaults = recipe.model_construct().model_dump(mode="json")
        claim_folder(folder / "run.json", settings, defaults)
        self._checkpoint_path = folder / "checkpoint.safetensors"
        self._network = network.to(self.device).train()
        self._optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=recipe.weight_decay, fused=True
        )
        self.steps_done = 0
        self._curve = LearningCurve(folder)
        if self._checkpoint_path.exists():
            self._restore()

    def report(self) -> str:
        done = self.steps_done
        steps = self._recipe.steps
        state = "Done" if done == steps else f"Paused at step {done} of {steps}; run it again"
        if not done:
            return state
        return "\n".join([f"{state}. Weights: {self.weights_path}", *self._curve.report()])

    def _train(self, losses: Losses, pause: PauseRequest, held_out: HeldOut | None = None) -> None:
        """To the end of the recipe, or to the pause."""
        recipe = self._recipe
        done = self.steps_done
        means = dict[str, float]()
        bar = tqdm(
            desc="Training", total=recipe.steps, initial=done, disable=not distributed.is_leader()
        )
        with _no_denormals(), _held_signals() as signals, bar:
            while self.steps_done < min(pause.step, recipe.steps):
                if not distributed.all_agree(not signals and time.time() < pause.deadline):
                    break
                if self.steps_done % max(recipe.steps // _MEASUREMENTS, _MEASUREMENTS) == 0:
                    self._measure(held_out)
                loss, shown = losses(np.random.default_rng([recipe.seed, self.steps_done]))
                self._descend(loss)
                for name, square in shown.items():
                    means[name] = 0.995 * means.get(name, square.item()) + 0.005 * square.item()
                errors = (f"{name} {math.sqrt(mean):.3f}" for name, mean in means.items())
                bar.set_postfix_str(f"RMS error: {', '.join(errors)}", refresh=False)
                bar.update()
                if self.steps_done % _CHECKPOINT_STEPS == 0:
                    self._save()
            if self.steps_done:
                self._save()
                self._measure(held_out)

    def _measure(self, held_out: HeldOut | None) -> None:
        if held_out and distributed.is_leader() and not self._curve.has(self.steps_done):
            self._network.eval()
            with torch.no_grad():
                self._curve.add(self.steps_done, held_out())
            self._network.train()

    def _export(self) -> None:
        """Write the weights that users load."""
        raise NotImplementedError

    def _descend(self, loss: Tensor) -> None:
        recipe = self._recipe
        step = self.steps_done
        self._optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, error_if_nonfinite=True)
        warmup = min(1.0, (step + 1) / (recipe.warmup_steps + 1))
        cosine = (1 + math.cos(math.pi * step / recipe.steps)) / 2
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * warmup * cosine
        self._optimiser.step()
        self.steps_done += 1

    def _save(self) -> None:
        if not distributed.is_leader():
            return
        self._export()  # First, so that a finished checkpoint always has its weights.
        tensors = {f"network/{name}": value for name, value in self._network.state_dict().items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        with atomic_write(self._checkpoint_path) as scratch:
            save_file({name: value.contiguous() for name, value in tensors.items()}, scratch)

    def _restore(self) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in load_file(self._checkpoint_path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self._network.load_state_dict(groups.pop("network"))
        state = {int(index): tensors for index, tensors in groups.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})
        for weight, moments in self._optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):  # The fused step assumes the weight's layout.
                moments[name] = torch.empty_like(weight).copy_(moments[name])
        self.steps_done = max(int(tensors["step"]) for tensors in state.values())


def root_mean_squares(losses: Losses) -> dict[str, float]:
    """Of what `losses` shows, on batches that are the same each time."""
    shown = [losses(np.random.default_rng(seed))[1] for seed in range(_HELD_OUT_BATCHES)]
    means = {name: np.mean([float(one[name]) for one in shown]) for name in shown[0]}
    return {f"{name} (RMS)": math.sqrt(mean) for name, mean in means.items()}


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Ctrl-C, or a scheduler's SIGTERM, waits until the step is done and saved."""
    heard: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: heard.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # under nohup
    }
    try:
        yield heard
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if heard:
        raise KeyboardInterrupt


@contextmanager
def _no_denormals() -> Iterator[None]:
    """Attention far from its focus makes numbers so small that some CPUs crawl on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
