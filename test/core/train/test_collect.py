"""From a user's bag to trained weights."""

from pathlib import Path

import numpy as np
import pytest
from bags import clouds, depth_images, pairs, record

from pathlift_core.common.parallel import Workers
from pathlift_core.train import recorded
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.recipe import DataRecipe

TRAIN = "train --steps 2 --batch-frames 4 --data-frames 4 --workers 1 --recordings"


def examples(folder="mine"):
    return np.array(list(recorded.open_recordings([Path(folder)])))


@pytest.mark.parametrize("sensor", [depth_images, pairs, clouds])
def test_targets_follow_the_drive_and_stop_short_of_the_wall(pathlift, sensor):
    record(sensor, frames=11)
    status, output = pathlift("collect bag --out mine")
    assert (status, "3 examples" in output) == (0, True)
    assert "8 too little of the drive" in output
    for x, example in zip((0, 0.2, 0.4), examples(), strict=True):
        ends = example["targets"][:, -1]
        assert (ends[:, 0] > 1.3).all()
        assert (x + ends[:, 0] < 2.4 - 0.27).all()
        # The last drive ends 0.2 m from the wall. A pair's readings of that scatter by as much,
        # which leaves a longer, turned target nearer to the drive than any straight one.
        is_in_the_scatter = sensor is pairs and x == 0.4
        assert np.median(np.abs(ends[:, 1])) < (0.3 if is_in_the_scatter else 0.15)


@pytest.mark.parametrize("prior", ["small-vint", "features"])
def test_a_prior_is_taught_by_the_bag_itself(pathlift, prior):
    record(pairs, frames=11)
    assert pathlift("collect bag --out noisy")[0] == 0
    assert pathlift(f"collect bag --out mine --prior {prior}")[0] == 0
    own, noisy = (examples(folder)["priors"][0, 0] for folder in ("mine", "noisy"))
    assert own[-1, 0] > 0.9
    assert np.abs(own - noisy).max() > 0.01


def test_recordings_fill_their_share_of_a_batch_and_train(pathlift, rng):
    record(depth_images, frames=11)
    pathlift("collect bag --out mine")
    dataset = Dataset(Path("data"), DataRecipe(frames=4, image_size=32), Workers())
    dataset.mix_in(recorded.open_recordings([Path("mine")]), 0.25)
    own = {example.tobytes() for example in examples()}
    drawn = [example.tobytes() in own for example in dataset.draw(400, rng)]
    assert np.mean(drawn) == pytest.approx(0.25, abs=0.06)
    for _ in range(2):
        assert "Done" in pathlift(f"{TRAIN} mine")[1]


def test_an_interruption_keeps_what_is_done(pathlift, monkeypatch):
    def example_of(*view, once=iter([recorded.example_of])):  # noqa: B008
        for real in once:
            return real(*view)
        raise KeyboardInterrupt

    record(depth_images, frames=11)
    monkeypatch.setattr(recorded, "example_of", example_of)
    pathlift("collect bag --out mine")
    assert len(examples()) == 1


def test_bad_input_names_the_cause(pathlift):
    record(depth_images, "still", has_tf=False)
    record(depth_images, "jumpy", frames=2)
    record(depth_images)
    assert pathlift("collect bag --out mine")[0] == 0
    Path("mine/00001.npy").write_bytes(Path("mine/00000.npy").read_bytes()[:-9])
    for line, cause in [
        ("collect still --out new", "holds no odometry"),
        ("collect jumpy --out new", "odometry jumps"),
        ("collect bag --out mine", "mine is not empty"),
        (f"{TRAIN} bag", "bag holds no examples"),
        (f"{TRAIN} mine", "cannot read mine/00001.npy"),
    ]:
        status, output = pathlift(line)
        assert (status, cause in output) == (2, True), output
    assert not Path("new").exists()
