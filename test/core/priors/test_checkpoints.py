import copy
import io
import pickle
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pathlift_core.lift.lifter import SHIPPED_WEIGHTS
from pathlift_core.priors import load_prior
from pathlift_core.priors.learned.loading import load_network

IMAGES = list(np.random.default_rng(0).integers(0, 256, (3, 120, 160, 3), np.uint8))


class Touch:
    """Unpickling this in the usual way would create a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def saved(content, **options):
    torch.save(content, stream := io.BytesIO(), **options)
    return stream.getvalue()


def zipped(*names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return stream.getvalue()


def predict(path):
    return load_prior(path, "cpu").predict(IMAGES[:1], IMAGES[1:])


@pytest.mark.parametrize("name", ["small-vint", "small-nomad"])
def test_every_way_of_saving_gives_the_same_prior_and_runs_nothing(name, small_prior, tmp_path):
    network, expected = load_network(small_prior(name)), predict(small_prior(name))
    optimiser = torch.optim.AdamW(network.parameters())
    sum(parameter.sum() for parameter in network.parameters()).backward()
    copy.deepcopy(optimiser).step()
    extras = {"optimizer": optimiser, "loss": np.float64(0.1), "hook": Touch(tmp_path / "ran")}
    for content in (
        network.state_dict(),
        {"model": network.state_dict()},
        torch.nn.DataParallel(network).state_dict(),
        {"model": network, "epoch": 3, **extras},
        {"model": torch.nn.DataParallel(network), **extras},
    ):
        torch.save(content, tmp_path / "model.pth")
        result = predict(tmp_path / "model.pth")
        assert np.array_equal(result.waypoints, expected.waypoints)
        assert np.array_equal(result.distances, expected.distances)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: b"", "empty"),
        (lambda _: b"<!DOCTYPE html><html>", "web page"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (lambda _: b"just some words", "no PyTorch or safetensors"),
        (lambda _: pickle.dumps({}), "bare pickle"),
        (lambda _: zipped("models/gnm.pth"), "unpack it first"),
        (lambda _: zipped("a/data.pkl", "a/constants.pkl"), "TorchScript"),
        (lambda _: SHIPPED_WEIGHTS.read_bytes(), "a lifter's weights"),
        (lambda _: SHIPPED_WEIGHTS.read_bytes()[:100_000], "truncated"),
        (lambda _: saved(torch.nn.Linear(2, 2)), "not those of GNM"),
        (lambda state: saved(state)[:50_000], "truncated"),
        (lambda state: saved({"state": state}), "optimiser"),
        (
            lambda state: saved({**state, "dist_predictor.0.bias": None}),
            "dist_predictor.0.bias is missing",
        ),
        (
            lambda state: saved({**state, "dist_predictor.0.weight": torch.ones(1, 7)}),
            "do not fit together",
        ),
        (lambda state: saved({**state, "dist_predictor.0.bias": torch.ones(1) / 0}), "not finite"),
        (lambda state: saved({**state, "big": torch.ones(1).expand(10**10)}), "limit"),
    ],
)
def test_a_wrong_file_is_named_for_what_it_is(make, cause, small_prior, tmp_path):
    (tmp_path / "gnm.pth").write_bytes(make(load_file(small_prior("small-vint"))))
    with pytest.raises(ValueError, match=f"gnm.pth as a prior: .*{cause}"):
        load_prior(tmp_path / "gnm.pth")


def test_surplus_tensors_are_named_and_passed_over(small_prior, tmp_path, caplog):
    state = load_file(small_prior("small-vint"))
    (tmp_path / "vint.pth").write_bytes(saved({**state, "extra": torch.ones(2)}))
    assert load_prior(tmp_path / "vint.pth").name == "ViNT"
    assert "such as extra" in caplog.text


def test_a_damaged_pickle_loads_or_is_refused_with_a_value_error(small_prior, tmp_path, rng):
    original = zipfile.ZipFile(io.BytesIO(saved(load_file(small_prior("small-vint")))))
    refused = 0
    for _ in range(25):
        with zipfile.ZipFile(tmp_path / "damaged.pth", "w") as archive:
            for name in original.namelist():
                content = bytearray(original.read(name))
                if name.endswith("data.pkl"):
                    content[rng.integers(len(content))] = rng.integers(256)
                archive.writestr(name, content)
        try:
            load_prior(tmp_path / "damaged.pth")
        except ValueError:
            refused += 1
    assert refused > 12


def test_predict_checks_its_arguments_and_crops_as_in_training(small_prior):
    vint, nomad = (load_prior(small_prior(name)) for name in ("small-vint", "small-nomad"))
    wide = np.pad(IMAGES[0], ((0, 0), (26, 26), (0, 0)))
    assert vint.predict([wide], IMAGES).distances == pytest.approx(
        vint.predict(IMAGES[:1], IMAGES).distances
    )
    assert nomad.predict(IMAGES, [], samples=5).waypoints.shape == (1, 5, 8, 2)
    for arguments, cause in (
        ((IMAGES, []), "needs a goal"),
        (([], IMAGES), "current image"),
        (([IMAGES[0] / 255], IMAGES), "uint8"),
        ((IMAGES, IMAGES, 0), "samples"),
    ):
        with pytest.raises(ValueError, match=cause):
            vint.predict(*arguments)
