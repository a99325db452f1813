import pickle

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pathlift_core.cli.main import main
from pathlift_core.priors import load_prior
from pathlift_core.priors.learned.loading import load_network
from pathlift_core.train.prior_dataset import FARTHEST, PriorDataset
from pathlift_core.train.trajectory_folder import POSES, TAUGHT, read_poses, write_trajectory

LINE = np.column_stack([np.zeros(40), 0.12 * np.arange(40), np.full(40, np.pi / 2)])


def write_line(folder):
    """A drive north, whose brightness tells the frame's number."""
    write_trajectory(folder, LINE, (np.full((120, 160, 3), 6 * n, np.uint8) for n in range(40)))


def train(prior, out, *more):
    command = f"train --prior {prior} --out {out} --steps 6 --batch-frames 4 --workers 1"
    return main([*command.split(), *map(str, more)])


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        list,
        lambda a: a.astype(object),
        lambda a: a.astype(">f4"),
        np.ndarray.tolist,
    ],
)
def test_poses_are_read_however_numpy_pickled_them(tmp_path, protocol, form):
    content = {"position": form(LINE[:, :2].copy()), "yaw": form(LINE[:, 2:].copy())}
    (tmp_path / POSES).write_bytes(pickle.dumps(content, protocol))
    assert read_poses(tmp_path) == pytest.approx(LINE)


@pytest.mark.parametrize(
    "content", [[], {"position": LINE}, {"position": LINE, "yaw": LINE}, print]
)
def test_other_pickles_are_refused(tmp_path, content):
    (tmp_path / POSES).write_bytes(pickle.dumps(content))
    with pytest.raises(ValueError, match="must hold position"):
        read_poses(tmp_path)


def test_examples_are_in_the_body_frame_and_in_mean_steps(tmp_path, small_prior, rng):
    write_line(tmp_path / "north")
    dataset = PriorDataset(
        tmp_path, load_network(small_prior("small-vint")), tmp_path / "cache.npy"
    )
    examples = dataset.draw(50, rng)
    now, goal = (
        np.rint(images[:, 0, 0, 0] / 6) for images in (examples.frames[:, -1], examples.goals)
    )
    assert dataset.mean_step == pytest.approx(0.12)
    assert examples.distances == pytest.approx(np.abs(goal - now).clip(max=FARTHEST))
    assert examples.waypoints[..., 0] == pytest.approx(
        np.minimum(np.arange(1, 9), 39 - now[:, None])
    )
    assert examples.waypoints[..., 1] == pytest.approx(0)
    assert examples.goal_poses == pytest.approx(np.outer(goal - now, (1, 0, 0)))


def test_taught_goals_lie_ahead_and_behind(tmp_path, small_prior, rng):
    write_line(tmp_path / "north")
    beside = np.add(LINE, (0.6, 0, 0))  # To the right, and in red.
    reds = (np.full((120, 160, 3), (6 * n, 0, 0), np.uint8) for n in range(40))
    write_trajectory(tmp_path / "north" / TAUGHT, beside, reds)
    dataset = PriorDataset(tmp_path, load_network(small_prior("small-vint")), tmp_path / "c.npy")
    examples = dataset.draw(200, rng)
    is_taught = np.abs(examples.goal_poses[:, 1]) > 1
    ahead = examples.goal_poses[is_taught, 0]
    assert examples.goals[is_taught, ..., 1].max() < 5
    assert (ahead < -3).any() & (ahead > 10).any()
    assert examples.distances[is_taught] == pytest.approx(np.hypot(ahead, 2.5).clip(max=FARTHEST))
    assert not examples.leads_there[is_taught][ahead < -3].any()


def test_nomad_starts_from_the_goal_encoder_of_vint(small_prior, tmp_path):
    write_line(tmp_path / "data" / "north")
    options = "--dataset", tmp_path / "data", "--goal-encoder", (vint := small_prior("small-vint"))
    assert train("small-nomad", tmp_path, *options, "--seed", 5, "--learning-rate", 1e-7) == 0
    name = "goal_encoder._conv_stem.weight"
    trained = load_file(tmp_path / "prior.safetensors")[f"vision_encoder.{name}"]
    torch.testing.assert_close(trained, load_file(vint)[name])


@pytest.mark.parametrize("name", ["small-vint", "small-nomad"])
def test_a_resumed_fine_tuning_is_the_same_run(name, small_prior, tmp_path):
    write_line(tmp_path / "data" / "north")
    start, data = small_prior(name), ("--dataset", tmp_path / "data")
    assert train(start, tmp_path / "paused", *data, "--until", 3) == 0
    assert train(start, tmp_path / "paused", *data) == train(start, tmp_path / "whole", *data) == 0
    paused, whole = (load_file(tmp_path / run / "prior.safetensors") for run in ("paused", "whole"))
    torch.testing.assert_close(paused, whole, rtol=0, atol=0)
    assert sum(not torch.equal(whole[k], v) for k, v in load_file(start).items()) > len(whole) / 2


def test_the_simulator_writes_the_authors_format(tmp_path, capsys):
    assert train("small-vint", tmp_path, "--drives", 1) == 0
    (drive,) = tmp_path.glob("data/drive_*")
    content = pickle.loads((drive / POSES).read_bytes())
    assert content["position"].shape == (len(list(drive.glob("*.jpg"))), 2)
    assert np.linalg.norm(np.diff(content["position"], axis=0), axis=1).sum() > 9
    assert str(load_prior(tmp_path / "prior.safetensors")).startswith("ViNT: 1 frames of 32x24")
    assert np.linalg.norm(read_poses(drive / TAUGHT)[0, :2] - content["position"][0]) < 0.1
    assert train("small-vint", tmp_path / "other", "--dataset", tmp_path / "mistyped") == 2
    assert "holds no drive" in capsys.readouterr().err
