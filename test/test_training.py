import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scenes import STRAIGHT, block, frame_of

from pathlift_core import Lifter
from pathlift_core.cli.main import main
from pathlift_core.lift import tokens
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.export import load_network
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.lifter import SHIPPED_WEIGHTS
from pathlift_core.train.batch import make_batch
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.examples import EXAMPLE
from pathlift_core.train.losses import clearance_at, loss_terms, total_loss
from pathlift_core.train.recipe import DataRecipe, Recipe
from pathlift_core.train.trainer import Trainer

CPU = torch.device("cpu")
RECIPE = Recipe(
    steps=60,
    batch_frames=8,
    learning_rate=5e-3,
    network=NetworkConfig(width=16, heads=2, scene_layers=0, prior_layers=0, decoder_blocks=2),
    data=DataRecipe(frames=24, image_size=32),
)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset(tmp_path_factory.mktemp("data"), RECIPE.data, workers=1)


def batch_of(dataset, frames, rng):
    return make_batch(dataset, Recipe(batch_frames=frames), rng, CPU)


def train(folder, dataset, until=None):
    trainer = Trainer(RECIPE, folder, "cpu")
    trainer.run(dataset, until)
    return trainer.weights_path


def test_a_seed_gives_the_same_data(tmp_path, dataset):
    again = Dataset(tmp_path, RECIPE.data, workers=2)
    first, second = (one.draw(20, np.random.default_rng(0)) for one in (dataset, again))
    assert first.tobytes() == second.tobytes()


def test_training_lowers_the_loss_and_a_resumed_run_is_the_same_run(tmp_path, dataset, rng):
    batch = batch_of(dataset, 64, rng)

    def loss(weights):
        outputs = load_network(weights)(batch.patches, batch.priors)
        return total_loss(loss_terms(outputs, batch, RECIPE.losses.margin), RECIPE.losses)

    at_first = loss(train(tmp_path / "paused", dataset, until=1))
    resumed, unbroken = train(tmp_path / "paused", dataset), train(tmp_path / "whole", dataset)
    assert loss(resumed) < 0.85 * at_first
    torch.testing.assert_close(load_file(resumed), load_file(unbroken), rtol=0, atol=0)


def test_a_run_is_not_resumed_with_other_settings(tmp_path):
    Trainer(RECIPE, tmp_path, "cpu")
    with pytest.raises(ValueError, match="different steps"):
        Trainer(RECIPE.model_copy(update={"steps": 7}), tmp_path, "cpu")


def test_a_mirrored_example_is_the_mirrored_scene(dataset, rng, monkeypatch):
    examples = np.zeros(16, EXAMPLE)
    examples["patches"] = tokens.patch_tokens(frame_of(block(1.5, 0.5)))
    examples["targets"] = examples["priors"] = (1, 0.5)
    monkeypatch.setattr(dataset, "draw", lambda count, rng: examples)
    batch = batch_of(dataset, 16, rng)
    assert set(batch.targets[:, 0, 0, 1].tolist()) == {0.5, -0.5}
    for patches, side in zip(batch.patches.numpy(), batch.targets[:, 0, 0, 1], strict=True):
        expected = tokens.patch_tokens(frame_of(block(1.5, float(side)))).sum(axis=0)
        assert patches.sum(axis=0) == pytest.approx(expected, rel=0.02, abs=0.1)


def test_the_clearance_loss_reads_the_same_field_as_the_predicates(rng):
    space = FreeSpace(frame_of(block(1.5, 0.5)))
    points = rng.uniform((0, -1), (2.5, 1.5), (200, 2))
    sampled = clearance_at(
        torch.tensor(space.clearance[None]), torch.tensor(points[None, None]).float()
    )
    assert sampled[0, 0].numpy() == pytest.approx(space.clearance_at(points), abs=0.04)


def test_perfect_paths_cost_nothing_and_each_fault_costs_something(dataset, rng):
    batch = batch_of(dataset, 4, rng)
    paths = batch.priors[..., tokens.POSITION]
    batch = batch._replace(targets=paths[:, :1], clearance=torch.ones_like(batch.clearance))
    perfect = loss_terms(torch.stack([paths, paths]), batch, 0.4)
    assert max(perfect.values()) < 1e-3
    jagged = (
        torch.stack([paths, paths]) + 0.1 * torch.tensor(rng.normal(size=(2, *paths.shape))).float()
    )
    assert (
        min(loss_terms(jagged, batch._replace(clearance=0 * batch.clearance), 0.4).values()) > 5e-3
    )


@pytest.mark.parametrize(
    "preset", ["compact", "paper", f"practice --start {SHIPPED_WEIGHTS}"], ids=len
)
def test_the_command_trains_weights_that_load(tmp_path, preset):
    arguments = f"train --preset {preset} --steps 2 --batch-frames 2 --data-frames 30 --workers 1"
    assert main([*arguments.split(), "--out", str(tmp_path)]) == 0
    assert Lifter.load(tmp_path / "lifter.safetensors").lift(STRAIGHT, frame_of()).shape == (24, 2)
