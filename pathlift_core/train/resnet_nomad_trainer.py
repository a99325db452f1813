"""Trains ResNet-NoMaD on pairs of views: the way from one to the other, and on as that faces."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, from_origin, points_at
from pathlift_core.geometry.poses import bearing_of, rotate, unit_vector
from pathlift_core.priors.learned import resnet
from pathlift_core.priors.learned.loading import save_network
from pathlift_core.priors.learned.resnet_nomad import ResNetNomad, similarities
from pathlift_core.priors.learned.shapes import TensorShapes
from pathlift_core.priors.prior import ENCODER, bend_toward
from pathlift_core.train.learning_curve import HELD_OUT_SHARE
from pathlift_core.train.loop import NO_PAUSE, PauseRequest, TrainingLoop, root_mean_squares
from pathlift_core.train.recipe import Schedule
from pathlift_core.train.shards import Shards
from pathlift_core.train.small_priors import RESNET_NOMAD_SHAPES
from pathlift_core.train.view_dataset import RECOVERY_SHARE, TAUGHT_VIEWS, VIEWS

STEP = 3.0  # a path's step in the network's unit, which uses most of the actions' range
_GOAL_REACH = (0.1, 1.7)  # m ahead
_GOAL_ASIDE = 1.1  # m
_GOAL_TURN = 0.7  # rad
_RECOVERY_TURN = 0.85  # share of the camera's view; images that differ by more share too little
_RUN_ON = 0.7  # m past the goal, at which a path aims
_FRAME = 0.1  # m, the distance head's unit
_POSE_UNITS = (0.5, 0.3, 0.3, 0.3)  # m ahead and to the left; rad of turn, and of the aim's bearing


class ResNetNomadRecipe(Schedule):
    buildings: int = Field(default=240, ge=1, le=10**5, description="Buildings to film")
    encoder: str = Field(default=ENCODER, description="ResNet-18's hub name or folder")
    recovery_share: float = Field(
        default=0.0, ge=0, le=1, description="Of the buildings, those filmed from a detour"
    )
    detour_share: float = Field(
        default=0.0, ge=0, le=1, description="Of the paths, those that go round obstacles"
    )


SCHEDULE = {
    "steps": 5000,
    "batch_frames": 96,
    "learning_rate": 3e-3,
    "warmup_steps": 100,
    "weight_decay": 0.05,
    "recovery_share": RECOVERY_SHARE,
    "detour_share": 0.2,
}


class ResNetNomadTrainer(TrainingLoop):
    _recipe: ResNetNomadRecipe

    def __init__(self, recipe: ResNetNomadRecipe, folder: Path, device: str = "auto") -> None:
        torch.manual_seed(recipe.seed)
        self._policy = ResNetNomad(TensorShapes(RESNET_NOMAD_SHAPES))
        # A head that is dropped. The denoising loss alone teaches the matcher slowly.
        self._pose_head = nn.Linear(self._policy.matcher.out.out_features, len(_POSE_UNITS))
        super().__init__(nn.ModuleList([self._policy, self._pose_head]), recipe, folder, device)
        self.weights_path = folder / "prior.safetensors"

    def run(self, views: Shards, pause: PauseRequest = NO_PAUSE) -> None:
        poses, experts, widths = (
            np.array([views[i][name] for i in range(len(views))])
            for name in ("pose", "expert", "view")
        )
        pairs, goal_poses = _pairs(poses, widths)
        # Toward a taught image, the expert's path is the way round what has come since.
        can_detour = (pairs[:, 1] % VIEWS < TAUGHT_VIEWS) & experts[pairs[:, 0], -1].any(axis=1)
        # The last buildings are held out, or else the last pairs of the only one.
        cut = int((1 - HELD_OUT_SHARE) * len(pairs))
        cut = int(np.searchsorted(pairs[:, 0], pairs[cut, 0] // VIEWS * VIEWS)) or cut

        def losses(start: int, end: int, rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
            torch.manual_seed(int(rng.integers(2**63)))
            # Sharp turns are rare, and a policy that misses one is lost. So they are drawn more.
            drawn = rng.integers(start, end, size=8 * self._recipe.batch_frames)
            odds = _GOAL_TURN + 2 * np.abs(goal_poses[drawn, 2])
            chosen = rng.choice(drawn, self._recipe.batch_frames, p=odds / odds.sum())
            detours = start + np.flatnonzero(can_detour[start:end])
            is_detour = rng.random(len(chosen)) < self._recipe.detour_share * bool(len(detours))
            chosen[is_detour] = rng.choice(detours, is_detour.sum())
            ways = [
                experts[pairs[index, 0]] if goes_round else _way_past(goal_poses[index])
                for index, goes_round in zip(chosen, is_detour, strict=True)
            ]
            seen, goals = (
                self._tensor(np.array([views[i]["features"] for i in column]))
                for column in pairs[chosen].T
            )
            paths = np.array([_in_steps(way) for way in ways])
            aims = np.array([bearing_of(way[-1]) for way in ways])
            labels = np.column_stack([goal_poses[chosen], aims])
            return self._losses(*_half_mirrored(similarities(seen, goals), paths, labels))

        held_out = partial(root_mean_squares, partial(losses, cut, len(pairs)))
        self._train(partial(losses, 0, cut), pause, held_out)

    def _losses(
        self, cosines: Tensor, waypoints: Array, labels: Array
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """`labels` are the goal's pose, and the bearing of the path's end."""
        policy = self._policy
        paths = self._tensor(waypoints)
        frames = self._tensor(np.linalg.norm(labels[:, :2], axis=1) / _FRAME)
        conditions = policy.matcher(cosines)
        errors = self._pose_head(conditions) - self._tensor(labels / _POSE_UNITS)
        path_loss = policy.action_loss(conditions, paths, paths[..., 0]).mean()
        distance_loss = (policy.distances(conditions) - frames).abs().mean()
        loss = errors.abs().mean() + 5 * path_loss + 0.01 * distance_loss
        bearing = (_POSE_UNITS[-1] * errors[:, -1]).square().mean()
        return loss, {"path": path_loss, "bearing, rad": bearing}

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device).float()

    def _export(self) -> None:
        save_network(self._policy, self.weights_path, self._recipe.model_dump_json())


def _pairs(poses: Array, views: Array) -> tuple[Array, Array]:
    """(N, 2) indices of a view and a goal in one building, and that goal's (N, 3) pose from it."""
    by_building = poses.reshape(-1, VIEWS, 3).astype(float)
    moves = by_building[:, None] - by_building[:, :, None]
    moves[..., :2] = rotate(moves[..., :2], -by_building[:, :, None, 2])
    moves[..., 2] = np.angle(np.exp(1j * moves[..., 2]))
    ahead, aside, turn = np.moveaxis(moves, -1, 0)
    most_turn = np.maximum(_RECOVERY_TURN * views, _GOAL_TURN).reshape(-1, VIEWS, 1)
    is_pair = (ahead > _GOAL_REACH[0]) & (ahead < _GOAL_REACH[1])
    is_pair &= (np.abs(aside) < _GOAL_ASIDE) & (np.abs(turn) < most_turn)
    building, seen, goal = np.nonzero(is_pair)
    return VIEWS * building[:, None] + np.column_stack([seen, goal]), moves[is_pair]


def _half_mirrored(cosines: Tensor, paths: Array, labels: Array) -> tuple[Tensor, Array, Array]:
    half = len(cosines) // 2
    grids = cosines.view(-1, *resnet.GRID, *resnet.GRID)
    grids[:half] = grids[:half].flip(2, 4)
    paths[:half] *= (1, -1)
    labels[:half] *= (1, -1, -1, -1)
    return cosines, paths, labels


def _way_past(goal_pose: Array) -> Array:
    return bend_toward(goal_pose[:2] + _RUN_ON * unit_vector(goal_pose[2]), lead=0.15)


def _in_steps(way: Array) -> Array:
    """Eight waypoints, a STEP apart."""
    polyline = from_origin(way)
    step = arc_lengths(polyline)[-1] / 8
    return points_at(polyline, step * np.arange(1, 9)) * (STEP / step)
