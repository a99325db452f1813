"""NoMaD's diffusion head, behind a frozen encoder.

The trained part sees only how alike each cell of the image is to each cell of the goal, never what
they show. So it carries over to buildings that look unlike those it was trained in.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.priors.learned import resnet
from pathlift_core.priors.learned.generative import Nomad
from pathlift_core.priors.learned.shapes import TensorShapes

_ROWS, _COLUMNS = resnet.GRID
_CELLS = _ROWS * _COLUMNS
_SHARPNESS = 12.0  # of the softmax over cosines


def similarities(seen: Tensor, goals: Tensor) -> Tensor:
    """(G, cells, C) features of each to (G, cells seen, cells of the goal) cosines."""
    mean = (seen.mean(dim=1, keepdim=True) + goals.mean(dim=1, keepdim=True)) / 2
    seen = functional.normalize(seen - mean, dim=-1)
    return seen @ functional.normalize(goals - mean, dim=-1).transpose(1, 2)


class Matcher(nn.Module):
    """Similarities to a (G, C) condition."""

    def __init__(self, width: int, has_panning: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_conv(16, 48, stride=1),
            *_conv(48, 64, stride=2),
            *_conv(64, 96, stride=2),
            nn.Flatten(),
            nn.Linear(96 * 6, 256),
            nn.ReLU(),
        )
        self.panning = _Panning() if has_panning else None
        self.out = nn.Linear(256, width)

    def forward(self, cosines: Tensor) -> Tensor:
        matches = torch.cat([_matches(cosines), _matches(cosines.transpose(1, 2))], dim=-1)
        hidden = self.layers(matches.unflatten(1, resnet.GRID).permute(0, 3, 1, 2))
        return self.out(hidden + self.panning(cosines) if self.panning else hidden)


class _Panning(nn.Sequential):
    """How alike each column is to each column of the goal, with its rows in line or nearly so.

    A turn is a diagonal there. It shows though the views share so little that most cells' best
    matches are false.
    """

    def __init__(self) -> None:
        super().__init__(
            *_conv(3 * _ROWS - 2, 48, stride=1),
            *_conv(48, 48, stride=1),
            *_conv(48, 64, stride=2),
            nn.Flatten(),
            nn.Linear(64 * (_COLUMNS // 2) ** 2, 256),
            nn.ReLU(),
        )

    def forward(self, cosines: Tensor) -> Tensor:
        grids = cosines.reshape(-1, *resnet.GRID, *resnet.GRID)
        rows = torch.cat([grids.diagonal(rise, 1, 3) for rise in (-1, 0, 1)], dim=-1)
        return super().forward(3 * rows.permute(0, 3, 1, 2))


def _matches(cosines: Tensor) -> Tensor:
    """For each cell, 8 numbers: its place, its match's offset and spread, and how good that is."""
    rows = torch.arange(_ROWS, device=cosines.device).repeat_interleave(_COLUMNS)
    columns = torch.arange(_COLUMNS, device=cosines.device).repeat(_ROWS)
    places = torch.stack([rows - (_ROWS - 1) / 2, columns - (_COLUMNS - 1) / 2], dim=1) / 3
    logits = _SHARPNESS * cosines
    mutual = logits.softmax(dim=1) * logits.softmax(dim=2)
    strength = mutual.sum(dim=2, keepdim=True)
    shares = mutual / (strength + 1e-9)
    matched = shares @ places
    spread = (shares @ places.square() - matched.square()).clamp(min=1e-4).sqrt()
    best = cosines.amax(dim=2, keepdim=True)
    own = places.expand_as(matched)
    return torch.cat([own, 2 * (matched - own), spread, 3 * strength, 3 * best - 1.5], dim=-1)


def _conv(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]


class ResNetNomad(Nomad):
    name = "ResNet-NoMaD"
    image_size = resnet.IMAGE_SIZE
    frame_count = 1
    can_explore = False
    has_distance_head = False  # Its head has seen only near goals, so it would take any for one.
    frozen: resnet.ResNet  # It is set on loading, and never saved.
    _last_goals: tuple[Tensor, Tensor] | None = None  # with their features

    def _add_encoder(self, shapes: TensorShapes) -> None:
        self.matcher = Matcher(shapes["matcher.out.weight"][0], "matcher.panning" in shapes)

    def embed(self, images: Tensor) -> Tensor:
        return self.frozen(images).flatten(1)

    def condition(self, frames: Tensor, tokens: Tensor, goals: Tensor | None) -> Tensor:
        seen = tokens.reshape(-1, _CELLS, resnet.CHANNELS)
        return self.matcher(similarities(seen, self._goal_features(goals)))

    def _goal_features(self, goals: Tensor | None) -> Tensor:
        """A subgoal holds for several ticks, and encoding it would be a third of each."""
        if goals is None or not torch.is_inference_mode_enabled():
            return self.frozen(goals)
        if self._last_goals is None or not torch.equal(goals, self._last_goals[0]):
            self._last_goals = goals, self.frozen(goals)
        return self._last_goals[1]
