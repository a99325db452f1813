import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from scenes import CAMERA, MOUNT, STRAIGHT, frame_of, wall

from pathlift_core import DepthFrame, Lifter
from pathlift_core.geometry.paths import canonicalise
from pathlift_core.lift import tokens
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.export import load_network, save_network
from pathlift_core.lift.lifter import SHIPPED_WEIGHTS
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.lift.torch_runtime import TorchRuntime

TINY = NetworkConfig(width=16, heads=2, scene_layers=1, prior_layers=1, decoder_blocks=2)


def test_patch_tokens_hold_ranges_rays_and_anchors():
    patches = tokens.patch_tokens(frame_of(wall(2.0)))
    assert patches.shape == (256, 16)
    on_wall = patches[16 * 4 : 16 * 6]
    assert on_wall[:, tokens.ANCHOR][:, 0] == pytest.approx(2.0, abs=0.03)
    assert (on_wall[:, tokens.NEAR] < on_wall[:, tokens.FAR]).all()
    assert patches[:, tokens.MOMENT] == pytest.approx(
        np.cross(patches[:, tokens.ANCHOR], patches[:, tokens.RAY]), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["f2", ">f4", "f8"])
def test_any_kind_of_float_gives_the_same_tokens(kind):
    frame = frame_of(wall(7.5), camera=CAMERA.resized(320))
    other = DepthFrame(frame.depth.astype(kind), frame.camera, MOUNT)
    assert tokens.patch_tokens(other) == pytest.approx(tokens.patch_tokens(frame), abs=0.01)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_patches_without_readings_are_marked_and_finite(value):
    patches = tokens.patch_tokens(DepthFrame(np.full((120, 160), value, "f4"), CAMERA, MOUNT))
    assert np.isfinite(patches).all()
    assert (patches[:, tokens.QUANTILES] == tokens.INVALID).all()
    assert not patches[:, tokens.VALID_SHARE].any()


def test_the_paper_network_is_within_a_tenth_of_the_papers_size():
    size = sum(tensor.numel() for tensor in LiftNetwork(NetworkConfig()).parameters())
    assert size == pytest.approx(4.3e6, rel=0.1)


def test_each_waypoint_is_a_positive_multiple_of_the_prior_plus_a_sidestep():
    network = LiftNetwork(TINY)
    last = network.head[-1][-1]
    torch.nn.init.zeros_(last.weight)
    last.bias.data = torch.tensor([-3.0, 2.0])
    prior = tokens.prior_tokens(canonicalise(STRAIGHT))
    path = network(torch.zeros(1, 256, 16), torch.tensor(prior)[None, None])[-1, 0, 0].detach()
    assert path[:, 0].numpy() == pytest.approx(np.log1p(np.exp(-1.5)) * prior[:, 0])
    assert path[:, 1].numpy() == pytest.approx(0.5)


def test_weights_come_back_whole(tmp_path):
    network = LiftNetwork(TINY)
    save_network(network, tmp_path / "w.safetensors")
    loaded = load_network(tmp_path / "w.safetensors")
    assert loaded.config == TINY
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("count", "horizon"), [(1, 24), (3, 8)])
def test_onnx_runtime_agrees_with_pytorch(lifter, rng, count, horizon):
    priors, frame = rng.uniform(0.1, 1, (count, 6, 2)).cumsum(axis=1), frame_of(wall(1.5))
    eager = Lifter(TorchRuntime(SHIPPED_WEIGHTS, "cpu")).lift(priors, frame, horizon)
    assert lifter.lift(priors, frame, horizon) == pytest.approx(eager, abs=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_cuda_graph_agrees_and_follows_its_inputs(lifter, rng):
    graphed = Lifter.load(device="cuda")
    for count, distance in [(1, 1.5), (1, 4), (3, 4), (1, 1.5)]:
        priors, frame = rng.uniform(0.1, 1, (count, 6, 2)).cumsum(axis=1), frame_of(wall(distance))
        assert graphed.lift(priors, frame) == pytest.approx(lifter.lift(priors, frame), abs=1e-3)


def test_wrong_weights_files_say_what_is_wrong(tmp_path):
    path = tmp_path / "w.safetensors"
    save_network(LiftNetwork(TINY), path)
    tensors, whole = load_file(path), path.read_bytes()
    tensors = {name: tensor.clone() for name, tensor in tensors.items()}
    for write, cause in [
        (lambda: path.write_bytes(whole[:-9]), "cannot load"),
        (lambda: torch.save(tensors, path), "cannot load"),
        (lambda: save_file(tensors, path), "some other model"),
        (lambda: save_file(tensors, path, {"format": "pathlift-lifter", "version": "9"}), "is 9"),
    ]:
        write()
        with pytest.raises(ValueError, match=cause):
            Lifter.load(path)
