"""Stored examples to the tensors of one training step."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pathlift_core.arrays import Array
from pathlift_core.geometry.poses import rotate
from pathlift_core.lift import tokens
from pathlift_core.train.recipe import HORIZONS, PRIORS_PER_FRAME

_TURN_DEVIATION = 0.1  # rad, for the equivariance loss
_MIRROR = np.ones(tokens.PATCH_TOKEN_SIZE, np.float32)
_MIRROR[tokens.RAY] = _MIRROR[tokens.ANCHOR] = (1, -1, 1)
_MIRROR[tokens.MOMENT] = (-1, 1, -1)


class Batch(NamedTuple):
    patches: Tensor  # (B, 256, 16)
    priors: Tensor  # (B, P + 1, H, 12); the last is the first, turned by `turns`
    targets: Tensor  # (B, P, H, 2) m
    clearance: Tensor  # (B, X, Y) m, over the grid of FreeSpace
    turns: Tensor  # (B,) rad


def make_batch(examples: Array, prior_count: int, rng: Generator, device: torch.device) -> Batch:
    """Mirror half of the frames left to right, and cut all paths to one random horizon."""
    chosen = rng.permutation(PRIORS_PER_FRAME)[:prior_count]
    patches = examples["patches"].astype(np.float32)
    priors, targets = examples["priors"][:, chosen], examples["targets"][:, chosen]
    clearance = examples["clearance"] / 100

    mirrored = rng.random(len(examples)) < 0.5
    patches[mirrored] *= _MIRROR
    priors[mirrored] *= (1, -1)
    targets[mirrored] *= (1, -1)
    clearance[mirrored] = clearance[mirrored, :, ::-1]

    turns = rng.normal(0, _TURN_DEVIATION, len(examples))
    priors = np.concatenate([priors, rotate(priors[:, :1], turns[:, None, None])], axis=1)
    horizon = rng.choice(HORIZONS)
    prior_tokens = tokens.prior_tokens(priors)[:, :, :horizon]
    arrays = (patches, prior_tokens, targets[:, :, :horizon], clearance, turns)
    return Batch(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))
