"""The four networks against outputs of the authors' own classes, under made-up weights."""

import json
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pathlift_core.priors import load_prior
from pathlift_core.priors.choice import PolicySettings, load_policy
from pathlift_core.priors.images import shrunk
from pathlift_core.priors.learned.export import export
from pathlift_core.priors.learned.loading import load_network
from pathlift_core.priors.learned.policy import normalised
from pathlift_core.types import Observation


@pytest.fixture
def parity(data_folder):
    return data_folder("../parity")


def close_to(expected):
    return pytest.approx(np.array(expected), abs=2e-4)


def check_exported(network, reference, frames, goals, noise, folder):
    export(network, folder / "model.yaml")
    policy = load_policy(PolicySettings(prior=str(folder / "model.yaml"), samples=2))
    (folder / "model.onnx").unlink()
    conditions, distances = policy.assess(frames, [policy.prepare(goal) for goal in goals])
    assert distances == close_to(reference["distance"])
    if not policy.can_explore:
        expected = np.array(reference["waypoints"])[:, None, :, :2]
        assert policy.sample(conditions, 1) == close_to(expected)
        return
    names = ["start", *(f"step{t}" for t in range(9, 0, -1))]
    draws = np.stack([noise((2, 8, 2), name, reference["seed"]) for name in names], axis=1)
    policy._rng = SimpleNamespace(standard_normal=lambda *_: draws)
    recent = [Observation(frame) for frame in frames]
    assert policy.sample(conditions[:1], 2)[0] == close_to(reference["waypoints"])
    assert policy.act(recent, None) == close_to(reference["waypoints_hidden"])


@pytest.mark.parametrize("exported", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.parametrize("model", ["gnm", "vint", "nomad", "flownav"])
@torch.no_grad()
def test_parity(model, exported, parity, tmp_path, monkeypatch):
    formula = runpy.run_path(parity / "formula.py")
    reference = json.loads((parity / f"{model}.json").read_text())
    seed, path = reference["seed"], tmp_path / "model.pth"
    weights = formula["weights"](parity / "keys" / f"{model}.tsv", seed)
    torch.save({name: torch.from_numpy(array) for name, array in weights.items()}, path)
    frames, goals = (
        [formula["frame"](index, seed) for index in reference[name]]
        for name in ("context_frames", "goal_frames")
    )

    policy, network = load_prior(path, "cpu"), load_network(path)
    path.unlink()
    if exported:
        check_exported(network, reference, frames, goals, formula["noise"], tmp_path)
        return
    assert policy.name.lower() == model
    pixels = normalised(torch.tensor(shrunk(goals[0], tuple(reference["image_size"]))))
    assert pixels[:, 32, 40:44].numpy() == close_to(reference["goal_pixels"])
    conditions, distances = policy.assess(frames, goals)
    assert distances == close_to(reference["distance"])
    if not policy.can_explore:
        expected = np.array(reference["waypoints"])
        assert network.actions(conditions).numpy() == close_to(expected)
        assert policy.predict(frames, goals).waypoints == close_to(expected[:, None, :, :2])
        return

    def noise(name):
        return torch.from_numpy(formula["noise"]((2, 8, 2), name, seed))

    assert policy.predict(frames, goals, samples=3).waypoints.shape == (2, 3, 8, 2)
    assert conditions.numpy() == close_to(reference["condition"])
    assert policy.assess(frames, [])[0][0].numpy() == close_to(reference["condition_hidden"])
    time = torch.tensor([float(reference["unet_time"])])
    unet = network.noise_pred_net(noise("unet"), time, conditions[:1])
    assert unet.numpy() == close_to(reference["unet"])
    for chosen, key in ((goals[:1], "waypoints"), ([], "waypoints_hidden")):
        draws = map(noise, ["start", *(f"step{t}" for t in range(9, 0, -1))])
        monkeypatch.setattr(torch, "randn", lambda *_, draws=draws, **__: next(draws))
        assert policy.predict(frames, chosen, samples=2).waypoints[0] == close_to(reference[key])
