"""Stored examples to the tensors of one training step."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import rotate
from pathlift_core.lift import tokens
from pathlift_core.lift.body_tokens import with_body
from pathlift_core.lift.memory_tokens import with_memory
from pathlift_core.train import distributed
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.recipe import HORIZONS, PRIORS_PER_FRAME, Recipe

_TURN_DEVIATION = 0.1  # rad, for the equivariance loss
_SINGLE_FRAME_SHARE = 0.5  # of the frames, so that one network serves with memory and without


class Batch(NamedTuple):
    patches: Tensor  # (B, 256, 16), and 64 more with memory
    priors: Tensor  # (B, P + 1, H, 12); for equivariance, the last is the first turned by `turns`
    targets: Tensor  # (B, P, H, 2) m
    clearance: Tensor  # (B, X, Y) m, over the grid of FreeSpace, as if the body were the usual
    turns: Tensor  # (B,) rad


def held_out_batch(examples: Array, recipe: Recipe, has_memory: bool) -> tuple[Tensor, ...]:
    """The scenes, priors and targets of whole paths, for each example's first prior."""
    patches = examples["patches"]
    if recipe.network.memory:
        patches = with_memory(patches, has_memory * examples["memory"].astype(np.float32))
    priors = _prior_tokens(examples["priors"][:, :1], examples, recipe)
    arrays = patches, priors, examples["targets"][:, :1]
    return tuple(torch.tensor(array, dtype=torch.float32) for array in arrays)


def make_batch(dataset: Dataset, recipe: Recipe, rng: Generator, device: torch.device) -> Batch:
    """Mirror half of the frames left to right, and cut all paths to one random horizon."""
    examples = dataset.draw(recipe.batch_frames, rng)
    own = distributed.own_share()
    chosen = rng.permutation(PRIORS_PER_FRAME)[: recipe.batch_priors]
    priors = examples["priors"][:, chosen]
    targets = examples["targets"][:, chosen]
    clearance = examples["clearance"] / 100 - examples["body"][:, :1, None]

    mirrored = rng.random(recipe.batch_frames)[own] < 0.5
    patches = dataset.scenes(examples, mirrored)
    if recipe.network.memory:
        is_shown = rng.random(recipe.batch_frames)[own] >= _SINGLE_FRAME_SHARE
        nearest = examples["memory"].astype(np.float32)
        nearest[mirrored] *= (1, -1)
        nearest[~is_shown] = 0
        patches = with_memory(patches, nearest)
    priors[mirrored] *= (1, -1)
    targets[mirrored] *= (1, -1)
    clearance[mirrored] = clearance[mirrored, :, ::-1]

    turns = rng.normal(0, _TURN_DEVIATION, recipe.batch_frames)[own]
    if recipe.losses.equivariance:
        priors = np.concatenate([priors, rotate(priors[:, :1], turns[:, None, None])], axis=1)
    horizon = rng.choice(HORIZONS)
    prior_tokens = _prior_tokens(priors, examples, recipe)[:, :, :horizon]
    arrays = (patches, prior_tokens, targets[:, :, :horizon], clearance, turns)
    return Batch(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))


def _prior_tokens(priors: Array, examples: Array, recipe: Recipe) -> Array:
    plain = tokens.prior_tokens(priors)
    return with_body(plain, examples["body"]) if recipe.network.body else plain
