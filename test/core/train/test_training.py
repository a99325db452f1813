import json
import resource
import signal
import tracemalloc
from itertools import count, islice

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scenes import block, frame_of

from pathlift_core.cli.main import main
from pathlift_core.common.parallel import Workers
from pathlift_core.lift import tokens
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.export import load_network
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.train.batch import make_batch
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.examples import EXAMPLE, generate_views
from pathlift_core.train.loop import NO_PAUSE, PauseRequest
from pathlift_core.train.losses import clearance_at, loss_terms, total_loss
from pathlift_core.train.recipe import DataRecipe, LossWeights, Recipe
from pathlift_core.train.shards import Shards, shard_path, write_shard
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
    return Dataset(tmp_path_factory.mktemp("data"), RECIPE.data, Workers(workers=1))


def batch_of(dataset, frames, rng):
    return make_batch(dataset, Recipe(batch_frames=frames), rng, CPU)


def train(folder, dataset, pause=NO_PAUSE):
    trainer = Trainer(RECIPE, folder, "cpu")
    trainer.run(dataset, pause)
    return trainer.weights_path


def test_a_seed_gives_the_same_data_in_any_number_of_processes(tmp_path):
    recipe = DataRecipe(frames=6, shard_frames=4, image_size=32)
    sets = (Dataset(tmp_path / str(count), recipe, Workers(workers=count)) for count in (1, 2))
    first, second = (one.draw(40, np.random.default_rng(0)) for one in sets)
    assert first.tobytes() == second.tobytes()
    assert len({example.tobytes() for example in first}) == 6


def test_training_lowers_the_loss_and_a_resumed_run_is_the_same_run(tmp_path, dataset, rng):
    batch = batch_of(dataset, 64, rng)

    def loss(weights):
        outputs = load_network(weights)(batch.patches, batch.priors)
        return total_loss(loss_terms(outputs, batch, RECIPE.losses), RECIPE.losses)

    at_first = loss(train(tmp_path / "paused", dataset, PauseRequest(step=1)))
    resumed, unbroken = train(tmp_path / "paused", dataset), train(tmp_path / "whole", dataset)
    assert loss(resumed) < 0.85 * at_first
    torch.testing.assert_close(load_file(resumed), load_file(unbroken), rtol=0, atol=0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_loses_no_step(tmp_path, dataset, monkeypatch, number):
    draws, draw = count(1), dataset.draw

    def interrupted_draw(*arguments):
        if next(draws) == 3:
            signal.raise_signal(number)
        return draw(*arguments)

    monkeypatch.setattr(dataset, "draw", interrupted_draw)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, dataset)
    assert Trainer(RECIPE, tmp_path, "cpu").steps_done == 3


def test_a_run_is_not_resumed_with_other_settings(tmp_path):
    Trainer(RECIPE, tmp_path, "cpu")
    with pytest.raises(ValueError, match="different steps"):
        Trainer(RECIPE.model_copy(update={"steps": 7}), tmp_path, "cpu")


def test_a_run_in_timed_pieces_goes_on_where_it_paused(tmp_path, capsys):
    line = f"train --steps 2 --batch-frames 2 --data-frames 4 --workers 1 --out {tmp_path}"
    for piece, report, shards in [
        ("--minutes 1e-9", "Paused at step 0 of 2", 0),
        ("--until 1", "Paused at step 1 of 2", 1),
        ("--minutes 1e-9", "Paused at step 1 of 2", 1),
        ("--minutes 8", "Done", 1),
    ]:
        assert main(f"{line} {piece}".split()) == 0
        assert report in capsys.readouterr().out
        assert len(list(tmp_path.glob("data/*.npy"))) == shards


def test_more_shards_than_files_may_be_open_are_mapped_and_not_read(tmp_path):
    layout = np.dtype([("number", int), ("filling", np.uint8, 50_000)])
    paths = [shard_path(tmp_path, index) for index in range(1100)]
    for index, path in enumerate(paths):
        write_shard(path, [(2 * index, 0), (2 * index + 1, 0)], layout)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    tracemalloc.start()
    try:
        shards = Shards(paths, layout)
        assert [int(shards[index]["number"]) for index in range(2200)] == list(range(len(shards)))
        assert tracemalloc.get_traced_memory()[1] < 5e6  # of 110 MB
    finally:
        tracemalloc.stop()
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_learned_priors_answers_are_mixed_in_and_head_along_the_route(rng):
    recipe = DataRecipe(image_size=32, prior="small-vint", prior_share=1)
    pairs = np.array([view[2] for view in islice(generate_views(recipe, rng), 60)])
    priors, experts = (pairs[:, :, part, -1] @ (1, 1j) for part in (0, 1))
    on_route = (experts == experts[:, :1]).all(axis=1)
    priors, experts = np.angle(priors[on_route]), np.angle(experts[on_route])
    assert np.corrcoef(priors.ravel(), experts.ravel())[0, 1] > 0.3
    # Our own noise is drawn afresh for each prior; a network's three answers lie close together.
    assert np.median(np.ptp(priors, axis=1)) < 0.2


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
    perfect = loss_terms(torch.stack([paths, paths]), batch, LossWeights())
    assert max(perfect.values()) < 1e-3
    jagged = (
        torch.stack([paths, paths]) + 0.1 * torch.tensor(rng.normal(size=(2, *paths.shape))).float()
    )
    assert (
        min(
            loss_terms(
                jagged, batch._replace(clearance=0 * batch.clearance), LossWeights()
            ).values()
        )
        > 2e-3
    )


def test_between_two_targets_a_softened_loss_takes_a_side(dataset, rng):
    batch = batch_of(dataset, 5, rng)
    sides = torch.tensor([1.0, 1, 1, -1, -1])[:, None, None, None] * torch.tensor([0, 0.5])
    batch = batch._replace(targets=sides.expand_as(batch.targets))

    def best(weights):
        shape = (1, *batch.priors.shape[:-1], 2)
        options = np.linspace(-0.5, 0.5, 21)
        paths = (torch.tensor([0, y]).float().expand(shape) for y in options)
        return options[np.argmin([loss_terms(path, batch, weights)["lift"] for path in paths])]

    assert best(LossWeights()) == pytest.approx(0.1)
    assert best(LossWeights(softness=0.1)) > 0.35


def test_the_hinge_asks_for_no_more_room_than_a_gap_has(dataset, rng):
    batch = batch_of(dataset, 2, rng)
    paths = batch.priors[..., tokens.POSITION]
    batch = batch._replace(targets=paths[:, :1], clearance=torch.full_like(batch.clearance, 0.35))
    costs = [loss_terms(paths[None], batch, LossWeights(slack=s))["clearance"] for s in (1, 0.1)]
    assert costs == pytest.approx([0.25**2, 0.1**2], abs=1e-5)


def test_memory_is_mirrored_with_its_frame_and_hidden_in_some(dataset, rng, monkeypatch):
    examples = np.zeros(32, EXAMPLE)
    examples["memory"][:, 5] = examples["targets"] = examples["priors"] = (-1, 0.5)
    monkeypatch.setattr(dataset, "draw", lambda count, rng: examples)
    recipe = Recipe(batch_frames=32, network=NetworkConfig(memory=True))
    batch = make_batch(dataset, recipe, rng, CPU)
    anchors = batch.patches[:, 256 + 5, tokens.ANCHOR]
    is_shown = anchors[:, 0] == -1
    assert 8 < is_shown.sum() < 24
    assert torch.equal(anchors[is_shown, 1], batch.targets[is_shown, 0, 0, 1])


def test_a_released_run_and_its_dataset_still_resume_and_aggregate(tmp_path):
    line = f"train --steps 2 --batch-frames 2 --data-frames 4 --workers 1 --out {tmp_path}"
    assert main(f"{line} --until 1".split()) == 0
    added = {"memory", "earlier", "caution", "slack", "shortfall", "softness"}
    added |= {"body", "expert", "bend", *(n for n in DataRecipe.model_fields if "_share" in n)}
    for marker in (tmp_path / "run.json", tmp_path / "data" / "dataset.json"):
        content = json.loads(
            marker.read_text(), object_hook=lambda part: {k: part[k] for k in part.keys() - added}
        )
        marker.write_text(json.dumps(content))
    shard = np.load(path := shard_path(tmp_path / "data", 0))
    np.save(path, shard[list(EXAMPLE.names[:4])].astype(EXAMPLE.descr[:4]))
    assert main(line.split()) == 0

    later = Dataset(tmp_path / "later", DataRecipe(seed=5, frames=1), Workers(workers=1))
    later.aggregate([tmp_path / "data"])
    drawn = later.draw(60, np.random.default_rng(0))
    old = drawn[~drawn["memory"].any(axis=(1, 2))]
    assert len({one.tobytes() for one in drawn["targets"]}) == 5
    assert {one.tobytes() for one in old["targets"]} >= {one.tobytes() for one in shard["targets"]}
