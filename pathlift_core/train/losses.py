"""The training losses (§3.3, App. C)."""

import torch
from torch import Tensor
from torch.nn import functional

from pathlift_core.lift import free_space, tokens
from pathlift_core.train.batch import Batch
from pathlift_core.train.recipe import LossWeights


def loss_terms(outputs: Tensor, batch: Batch, weights: LossWeights) -> dict[str, Tensor]:
    """Each unweighted loss, from every block's paths (blocks, B, P + 1, H, 2)."""
    own = slice(batch.targets.shape[1])
    paths = outputs[-1, :, own]
    turned_path = outputs[-1, :, -1]
    squares = _squared(outputs[:, :, own] - batch.targets).mean(dim=-1)
    errors = _softened(squares, weights.softness).flatten(1).mean(dim=1)
    steps = _steps(paths)
    prior_steps = _steps(batch.priors[:, own, :, tokens.POSITION])
    clearance = _clearance_along(paths, batch)
    # In a tight gap, a hinge that asked for more than there is would make the path stop before it.
    margins = (_clearance_along(batch.targets, batch) + weights.slack).clamp(max=weights.margin)
    shortfall = functional.relu(batch.targets.norm(dim=-1) - paths.norm(dim=-1))
    return {
        "lift": errors[-1],
        "clearance": functional.relu(margins - clearance).square().mean(),
        "shortfall": shortfall.square().mean(),
        "equivariance": _squared(turned_path - _rotate(paths[:, 0], batch.turns)).mean(),
        "tangent": 1 - functional.cosine_similarity(steps, prior_steps, dim=-1, eps=1e-2).mean(),
        "smoothness": _squared(steps.diff(dim=-2)).mean(),
        "deep_supervision": errors[:-1].sum() / max(len(errors) - 1, 1),
    }


def total_loss(terms: dict[str, Tensor], weights: LossWeights) -> Tensor:
    weight_of = {"lift": 1.0, **weights.model_dump()}
    return torch.stack([weight_of[name] * term for name, term in terms.items()]).sum()


def clearance_at(fields: Tensor, points: Tensor) -> Tensor:
    """Sample (B, X, Y) fields at (B, P, N, 2) body-frame points, bilinearly."""
    extent = points.new_tensor(free_space.SHAPE) * free_space.CELL
    normalised = 2 * (points - points.new_tensor(free_space.CORNER)) / extent - 1
    return functional.grid_sample(
        fields[:, None], normalised.flip(-1), padding_mode="border", align_corners=False
    )[:, 0]


def _clearance_along(paths: Tensor, batch: Batch) -> Tensor:
    """At the waypoints and between them."""
    return clearance_at(batch.clearance, torch.cat([paths, paths - _steps(paths) / 2], dim=-2))


def _softened(squares: Tensor, softness: float) -> Tensor:
    """Pseudo-Huber. Between targets left and right of a box, a square would steer at the box."""
    if not softness:
        return squares
    return 2 * softness * ((squares + softness**2).sqrt() - softness)


def _squared(offsets: Tensor) -> Tensor:
    return offsets.square().sum(dim=-1)


def _steps(paths: Tensor) -> Tensor:
    return functional.pad(paths, (0, 0, 1, 0)).diff(dim=-2)


def _rotate(paths: Tensor, angles: Tensor) -> Tensor:
    cos = angles.cos()[:, None]
    sin = angles.sin()[:, None]
    x, y = paths.unbind(dim=-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y], dim=-1)
