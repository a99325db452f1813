"""Fine-tunes a prior (App. D.3), or trains a small one from nothing."""

from functools import partial
from pathlib import Path

import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor, nn

from pathlift_core.priors.choice import RESNET_NOMAD
from pathlift_core.priors.learned.generative import Generative
from pathlift_core.priors.learned.loading import (
    build_network,
    condition_of_blank,
    load_network,
    save_network,
)
from pathlift_core.priors.learned.policy import normalised
from pathlift_core.priors.learned.shapes import TensorShapes
from pathlift_core.train.learning_curve import HELD_OUT_SHARE
from pathlift_core.train.loop import NO_PAUSE, PauseRequest, TrainingLoop, root_mean_squares
from pathlift_core.train.prior_dataset import FARTHEST, PriorDataset
from pathlift_core.train.recipe import Schedule
from pathlift_core.train.small_priors import SMALL_IMAGE, SMALL_PRIORS


class PriorRecipe(Schedule):
    prior: str = Field(
        description=f"Fine-tune this file, or train {', '.join(SMALL_PRIORS)} or {RESNET_NOMAD}"
    )
    drives: int = Field(default=600, ge=1, le=10**6, description="Drives to simulate for a prior")
    goal_encoder: str = Field(default="", description="Start that part from this prior file's")
    bfloat16: bool = Field(
        default=False, description="Compute in bfloat16: faster only where the hardware has it"
    )
    distance_power: float = Field(default=2.0, ge=1, le=2, description="Of the distance's error")
    distance_weight: float = Field(default=0.01, ge=0, description="Of the distance head's loss")
    # From nothing, the two losses above leave a small network blind to left and right.
    pose_weight: float = Field(
        default=0.0,
        ge=0,
        description="Of a loss on a near goal's pose, from a head that is dropped",
    )
    easing: float = Field(
        default=0.0, ge=0, le=1, description="Share of the steps over which goals move farther off"
    )


# The paper's rate and batch. Its 25 epochs are 25 × frames / 256 steps.
FINE_TUNING = {"steps": 10_000, "batch_frames": 256, "learning_rate": 5e-5}
FROM_NOTHING = {
    "steps": 22_000,
    "batch_frames": 128,
    "learning_rate": 3e-3,
    "warmup_steps": 200,
    "weight_decay": 0.02,
    "distance_power": 1.0,  # Squares pull every distance toward the middle, and none reads as near.
    "distance_weight": 0.3,
    "pose_weight": 6.0,
    "easing": 0.3,
}
_FIRST_REACH = 4  # frames
_POSE_REACH = 15  # frames
_POSE_UNITS = (10.0, 5.0, 1.0)  # mean steps ahead and to the left, and rad


class PriorTrainer(TrainingLoop):
    _recipe: PriorRecipe

    def __init__(self, recipe: PriorRecipe, folder: Path, device: str = "auto") -> None:
        torch.manual_seed(recipe.seed)
        shapes = SMALL_PRIORS.get(recipe.prior)
        policy = (
            build_network(TensorShapes(shapes), SMALL_IMAGE)
            if shapes
            else load_network(Path(recipe.prior).expanduser())
        )
        self._policy = policy
        if recipe.goal_encoder:
            _copy_goal_encoder(Path(recipe.goal_encoder).expanduser(), policy)
        policy.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._pose_head = nn.Linear(condition_of_blank(policy.eval()).shape[1], len(_POSE_UNITS))
        super().__init__(nn.ModuleList([policy, self._pose_head]), recipe, folder, device)
        self.weights_path = folder / "prior.safetensors"
        self._cache = folder / "images.npy"

    def run(self, dataset: Path, pause: PauseRequest = NO_PAUSE) -> None:
        examples = PriorDataset(dataset, self._policy, self._cache)
        trained_on, unseen = examples.split(HELD_OUT_SHARE)
        recipe = self._recipe

        def losses(rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
            eased = min((self.steps_done + 1) / (recipe.easing * recipe.steps + 1), 1)
            reach = round(_FIRST_REACH + eased * (FARTHEST - _FIRST_REACH))
            return self._losses(examples, trained_on, reach, rng)

        held_out = partial(self._losses, examples, unseen, FARTHEST)
        self._train(losses, pause, partial(root_mean_squares, held_out))

    def _losses(
        self, dataset: PriorDataset, among: range, reach: int, rng: Generator
    ) -> tuple[Tensor, dict[str, Tensor]]:
        torch.manual_seed(int(rng.integers(2**63)))
        recipe = self._recipe
        network = self._policy
        examples = dataset.draw(recipe.batch_frames, rng, reach, among)
        frames, goals, *labels = (torch.from_numpy(part).to(self.device) for part in examples)
        frames = normalised(frames)
        goals = normalised(goals)
        distances, waypoints, yaws, goal_poses, leads_there = (label.float() for label in labels)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=recipe.bfloat16):
            tokens = network.embed(frames.flatten(0, 1)).unflatten(0, frames.shape[:2]).float()
            conditions = network.condition(frames, tokens, goals).float()
        misses = (network.distances(conditions) - distances).abs()
        distance_loss = misses.pow(recipe.distance_power).mean()
        path_loss = (network.action_loss(conditions, waypoints, yaws) * leads_there).mean()
        if isinstance(network, Generative):  # It also learns to explore, with the goal hidden.
            hidden = network.condition(frames, tokens, None)
            path_loss = (path_loss + network.action_loss(hidden, waypoints, yaws).mean()) / 2
        pose_errors = self._pose_head(conditions) - goal_poses / goal_poses.new_tensor(_POSE_UNITS)
        pose_loss = (pose_errors.abs().mean(dim=1) * (distances <= _POSE_REACH)).mean()
        loss = path_loss + recipe.distance_weight * distance_loss + recipe.pose_weight * pose_loss
        return loss, {"path": path_loss, "frames to the goal": misses.square().mean()}

    def _export(self) -> None:
        save_network(self._policy, self.weights_path, self._recipe.model_dump_json())


def _copy_goal_encoder(source: Path, network: nn.Module) -> None:
    def encoder_of(model: nn.Module) -> nn.Module:
        return next(part for name, part in model.named_modules() if name.endswith("goal_encoder"))

    try:
        encoder_of(network).load_state_dict(encoder_of(load_network(source)).state_dict())
    except (StopIteration, RuntimeError) as error:
        raise ValueError(f"{source} and this prior have no goal encoder of one size") from error
