"""MetricNet (Nayak et al., 2026): one scale for a path, from a colour image and its waypoints."""

import math
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.geometry.paths import arc_lengths, from_origin, points_at
from pathlift_core.io.files import atomic_write
from pathlift_core.priors.images import shrunk
from pathlift_core.priors.learned import resnet
from pathlift_core.priors.learned.policy import normalised
from pathlift_core.priors.prior import ENCODER
from pathlift_core.train.loop import NO_PAUSE, TrainingLoop
from pathlift_core.train.recipe import Schedule
from pathlift_core.train.shards import Shards
from pathlift_core.train.view_dataset import RECOVERY_SHARE, VIEWS, open_views

_WAYPOINTS = 8
_WIDTH = 96
_POOLED = (4, 5)  # image tokens
_STRIDES = 10  # The expert's path is cut to 1 to 10 tenths.
_WEIGHTS = Path("metricnet", "metricnet.safetensors")


class MetricNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.embed_image = nn.Sequential(
            nn.LayerNorm(resnet.CHANNELS), nn.Linear(resnet.CHANNELS, _WIDTH)
        )
        self.embed_path = nn.Sequential(
            *(nn.Conv1d(2, 32, 3, padding=1), nn.ReLU(), nn.Conv1d(32, _WIDTH, _WAYPOINTS))
        )
        self.places = nn.Parameter(0.1 * torch.randn(1, math.prod(_POOLED) + 2, _WIDTH))
        layer = nn.TransformerEncoderLayer(
            _WIDTH, 6, 2 * _WIDTH, 0.0, batch_first=True, norm_first=True
        )
        self.transformer = nn.TransformerEncoder(layer, 3, enable_nested_tensor=False)
        self.head = nn.Sequential(
            *(nn.Linear(_WIDTH, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1))
        )

    def forward(self, features: Tensor, waypoints: Tensor) -> Tensor:
        """(B, cells, C) features, and (B, 8, 2) waypoints in mean steps, to that step in metres."""
        grid = features.transpose(1, 2).unflatten(2, resnet.GRID)
        image = self.embed_image(functional.avg_pool2d(grid, 2).flatten(2).transpose(1, 2))
        path = self.embed_path(waypoints.transpose(1, 2)).transpose(1, 2)
        parts = (part.expand(len(path), -1, -1) for part in (self.first, image, path))
        hidden = self.transformer(torch.cat(list(parts), dim=1) + self.places)
        return 0.1 * functional.softplus(self.head(hidden[:, 0])[:, 0] + 1)


class ScalePredictor:
    def __init__(self, folder: Path) -> None:
        self._encoder = resnet.load_resnet(ENCODER)
        self._network = MetricNet().eval()
        self._network.load_state_dict(load_file(folder / _WEIGHTS))

    @torch.no_grad()
    def scales(self, image: Array, samples: Array) -> Array:
        """Metres for each unit of each of (P, 8, 2) samples."""
        pixels = torch.tensor(shrunk(image, resnet.IMAGE_SIZE))
        steps = np.array([max(_mean_step(sample), 1e-6) for sample in samples])
        waypoints = torch.tensor(samples / steps[:, None, None], dtype=torch.float32)
        return self._network(self._encoder(normalised(pixels[None])), waypoints).numpy() / steps


def prepare(steps: int, frames: int, folder: Path, workers: Workers) -> None:
    """Train it, or finish doing so."""
    schedule = Schedule(steps=steps, learning_rate=1e-3, warmup_steps=50, weight_decay=0.02)
    trainer = _Trainer(schedule, folder)
    if trainer.steps_done < steps:
        buildings = math.ceil(frames / VIEWS)
        trainer.run(open_views(folder / "views", buildings, 0, ENCODER, RECOVERY_SHARE, workers))


class _Trainer(TrainingLoop):
    def __init__(self, schedule: Schedule, folder: Path) -> None:
        torch.manual_seed(schedule.seed)
        self.weights_path = folder / _WEIGHTS
        super().__init__(MetricNet(), schedule, self.weights_path.parent, "cpu")

    def run(self, views: Shards) -> None:
        usable = [index for index in range(len(views)) if views[index]["expert"].any()]

        def losses(rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
            batch = [views[index] for index in rng.choice(usable, self._recipe.batch_frames)]
            paths = np.array([_strided(view["expert"], rng) for view in batch])
            steps = np.array([_mean_step(path) for path in paths])
            features, waypoints, labels = (
                torch.from_numpy(np.array(part)).float()
                for part in ([v["features"] for v in batch], paths / steps[:, None, None], steps)
            )
            loss = (self._network(features, waypoints) - labels).square().mean()
            return 100 * loss, {"metres a step": loss}

        self._train(losses, NO_PAUSE)

    def _export(self) -> None:
        with atomic_write(self.weights_path) as scratch:
            save_file(self._network.state_dict(), scratch)


def _strided(expert: Array, rng: Generator) -> Array:
    polyline = from_origin(expert)
    length = arc_lengths(polyline)[-1] * rng.integers(1, _STRIDES + 1) / _STRIDES
    return points_at(polyline, length * np.arange(1, _WAYPOINTS + 1) / _WAYPOINTS)


def _mean_step(path: Array) -> float:
    return float(arc_lengths(from_origin(path))[-1] / len(path))
