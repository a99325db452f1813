"""Variants of the lifter (§4.3, App. F), which only the benchmark trains and runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import Settings
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.paths import HORIZON
from pathlift_core.lift import tokens
from pathlift_core.lift.candidates import RADII, select_target
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.lifter import COMPACT, weights_path
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.lift.onnx_runtime import OnnxRuntime
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.examples import EXAMPLE, example_of, generate_views
from pathlift_core.train.recipe import PRESETS, PRIORS_PER_FRAME, DataRecipe, Recipe
from pathlift_core.train.trainer import Trainer

_SIDE = 112  # px of the CNN's image
_IMAGE_TOKENS = (tokens.GRID**2, (_SIDE // tokens.GRID) ** 2)
_PATHS = (np.float32, (PRIORS_PER_FRAME, HORIZON, 2))
_RADIAL = slice(len(RADII))  # of the candidates
_COMPACT = PRESETS["compact"]
_PLAIN = _COMPACT.network.model_copy(update={"local_attention": False})


class TrainingBudget(Settings):
    """The same for every variant."""

    variant_steps: int = Field(default=1500, ge=1, description="Training steps of each variant")
    variant_frames: int = Field(default=16_000, ge=1, description="Frames that they train on")


class RadialOnly(LiftNetwork):
    def _read_path(self, queries: Tensor, priors: Tensor) -> Tensor:
        return functional.softplus(self._magnitude(queries) + 1.5) * priors[..., tokens.POSITION]

    def _magnitude(self, queries: Tensor) -> Tensor:
        return self.head(queries)[..., :1]


class SingleScale(RadialOnly):
    """One scale for the whole path, from depth."""

    def _magnitude(self, queries: Tensor) -> Tensor:
        return super()._magnitude(queries).mean(dim=-2, keepdim=True)


class Cnn(nn.Module):
    """In place of the patch tokens. It is told nothing of the rays or the mount."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 32, 7, stride=7), nn.GELU(), nn.Conv2d(32, 32, 3, padding=1), nn.GELU()),
            nn.Conv2d(32, width, 3, padding=1),
        )
        self.places = nn.Parameter(0.2 * torch.randn(tokens.GRID**2, width))

    def forward(self, pixels: Tensor) -> Tensor:
        images = torch.tanh(pixels.reshape(-1, 1, _SIDE, _SIDE) / 3)
        return self.layers(images).flatten(2).transpose(1, 2) + self.places


class RawDepth(LiftNetwork):
    scene_shape = _IMAGE_TOKENS

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.add_module("embed_patches", Cnn(config.width))


@dataclass(frozen=True)
class Variant:
    network: type[LiftNetwork] = LiftNetwork
    config: NetworkConfig = _COMPACT.network
    targets: str = "targets"  # a field of the dataset
    start: str = ""  # as in a Recipe


TRAINED = {
    # Fine-tuned, so that it has had all the training that those weights have.
    "learned-scale": Variant(SingleScale, targets="radial", start=str(weights_path(COMPACT))),
    "short-lift": Variant(),
    "radial-only": Variant(RadialOnly),
    "direct": Variant(targets="experts"),
    "no-locality": Variant(config=_PLAIN),
    "cnn": Variant(RawDepth, _PLAIN),
}
ABLATIONS = ("short-lift", "no-depth", "radial-only", "direct", "no-locality", "cnn")
_SHARES_WEIGHTS = {"no-depth": "short-lift"}


class VariantData(Dataset):
    """Beside c*, it holds the other targets and the raw image."""

    layout = np.dtype(
        [
            *EXAMPLE.descr,
            ("radial", *_PATHS),
            ("experts", *_PATHS),
            ("image", np.float16, (_SIDE, _SIDE)),
        ]
    )
    variant = Variant()

    @staticmethod
    def generate(recipe: DataRecipe, rng: Generator) -> Iterator[tuple[Array, ...]]:
        for frame, space, pairs in generate_views(recipe, rng):
            radial = [select_target(*pair, space, recipe.admissibility, _RADIAL) for pair in pairs]
            experts = [expert for _, expert in pairs]
            example = example_of(frame, space, pairs, recipe.admissibility)
            yield *example, np.array(radial), np.array(experts), _image(frame)

    def draw(self, count: int, rng: Generator) -> Array:
        examples = super().draw(count, rng)
        examples["targets"] = examples[self.variant.targets]
        return examples

    def scenes(self, examples: Array, mirrored: Array) -> Array:
        if self.variant.network is not RawDepth:
            return super().scenes(examples, mirrored)
        images = np.where(mirrored[:, None, None], examples["image"][..., ::-1], examples["image"])
        return images.reshape(-1, *_IMAGE_TOKENS)


def prepare(name: str, budget: TrainingBudget, folder: Path, workers: Workers) -> None:
    """Train a variant, or finish doing so."""
    name = _SHARES_WEIGHTS.get(name, name)
    variant = TRAINED[name]
    data = _COMPACT.data.model_copy(update={"frames": budget.variant_frames})
    changes = {"steps": budget.variant_steps, "network": variant.config, "data": data}
    recipe = Recipe(**{**dict(_COMPACT), **changes, "start": variant.start})
    trainer = Trainer(recipe, folder / name, kind=variant.network)
    if trainer.steps_done < recipe.steps:
        dataset = VariantData(folder / "data", data, workers)
        dataset.variant = variant
        trainer.run(dataset)


class VariantLifter:
    def __init__(self, name: str, folder: Path) -> None:
        self._is_blind = name == "no-depth"
        name = _SHARES_WEIGHTS.get(name, name)
        self._is_raw = TRAINED[name].network is RawDepth
        self._runtime = OnnxRuntime(folder / name / "lifter.safetensors")

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        if self._is_blind:
            frame = DepthFrame(np.full_like(frame.depth, np.nan), frame.camera, frame.mount)
        scene = _image(frame).reshape(_IMAGE_TOKENS) if self._is_raw else tokens.patch_tokens(frame)
        return self._runtime(scene, tokens.prior_tokens(prior))


def _image(frame: DepthFrame) -> Array:
    depth = np.nan_to_num(np.minimum(readings(frame.depth), tokens.MAX_DEPTH), nan=tokens.INVALID)
    return cv2.resize(depth, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
