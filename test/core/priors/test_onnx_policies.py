"""Small networks that follow FAINT's and LogoNav's contracts, and our own exported priors."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch

from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.priors import Subgoal, load_prior
from pathlift_core.priors.choice import PolicySettings, load_policy
from pathlift_core.types import Observation, Status

FAINT = "model: faint.onnx\nframes: 6\nsize: 224x224\nmean: 0.5\ndeviation: 0.5\n"
LOGONAV = "model: logonav.onnx\nframes: 6\nsize: [96, 96]\ngoal: pose\npose_unit: 0.25\n"


class Faint(torch.nn.Module):
    """A waypoint for each frame: x is its red, and y the goal's blue."""

    def forward(self, obs, goal):
        red = obs[:, :, 0].mean(dim=(2, 3))
        return torch.stack([red, goal[:, 2].mean() + 0 * red, red, red], dim=-1)


class LogoNav(torch.nn.Module):
    """Its first waypoint is the last frame's green, and the rest repeat the goal."""

    def forward(self, obs, goal):
        first = obs[:, 16].mean() + 0 * goal
        return torch.stack([first, goal, goal.roll(2, dims=1)], dim=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    for name, network, shapes in (
        ("faint", Faint(), [(1, 6, 3, 224, 224), (1, 3, 224, 224)]),
        ("logonav", LogoNav(), [(1, 18, 96, 96), (1, 4)]),
    ):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                network,
                tuple(map(torch.zeros, shapes)),
                folder / f"{name}.onnx",
                input_names=["obs", "goal"],
                output_names=["actions"],
                dynamo=False,
            )
    (folder / "junk.onnx").write_text("<html>")
    return folder


def policy_of(folder, text):
    (folder / "policy.yaml").write_bytes(text.encode())
    return load_policy(PolicySettings(prior=str(folder / "policy.yaml")))


def flat(*colour):
    return np.full((90, 160, 3), colour, np.uint8)


def observed(*images):
    return [Observation(image, None, None) for image in images]


@pytest.mark.parametrize(
    "text",
    [FAINT, "\ufeff# Mine\r\n\r\n" + FAINT.replace("frames", "Frames").replace("\n", "\r\n")],
)
def test_faints_frames_come_oldest_first_with_its_own_normalisation(folder, text):
    recent = observed(*(flat(51 * age, 9, 9) for age in range(6)))
    waypoints = policy_of(folder, text).act(recent, Subgoal(flat(0, 0, 255)))
    assert waypoints[0, :, 0] == pytest.approx(np.linspace(-1, 1, 6), abs=1e-3)
    assert waypoints[0, :, 1] == pytest.approx(1, abs=1e-3)


def test_channels_can_be_swapped_and_steps_summed(folder):
    policy = policy_of(folder, FAINT + "channels: BGR\nsteps: true\n")
    waypoints = policy.act(observed(flat(0, 0, 255)), Subgoal(flat(0, 0, 255)))
    assert waypoints[0, -1] == pytest.approx((6, -6), abs=1e-2)


def test_logonav_gets_stacked_channels_and_a_pose_in_its_unit(folder):
    recent = observed(flat(0, 0, 0), flat(0, 255, 0))
    waypoints = policy_of(folder, LOGONAV).act(recent, Subgoal(flat(0, 0, 0), Pose(1, -0.5, 0.3)))
    expected = [[(1 - 0.456) / 0.224] * 2, [4, -2], [np.cos(0.3), np.sin(0.3)]]
    assert waypoints[0] == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FAINT.replace("frames: 6", "frames: 4"), r"input obs is \[1, 6, 3, 224, 224\].*\[1, 4, 3"),
        (FAINT.replace("224x224", "96x96"), "input obs is"),
        (FAINT + "frames_input: images", "no input called images, only obs, goal"),
        (FAINT + "waypoints_output: path", "no output called path, only actions"),
        (FAINT + "goal: pose", r"input goal is \[1, 3, 224, 224\]"),
        (FAINT + "goal: none", "gives the input goal nothing"),
        (FAINT + "noise_input: noise", "no input called noise"),
        (FAINT + "distance_output: actions", r"input goal is .* gives it \[2, 3"),
        (LOGONAV.replace("goal: pose", "goal: image"), r"input goal is \[1, 4\]"),
        (FAINT.replace("faint", "junk"), "junk.onnx is no ONNX model"),
        (FAINT.replace("faint", "gone"), "gone.onnx is not a file"),
        (FAINT + "frame: 3", "frame: Extra inputs"),
        (FAINT + "version: 2", "version"),
        (FAINT.replace("deviation: 0.5", "deviation: 0"), "deviation"),
        ("frames: 3", "either an ONNX file as model, or a URL as server"),
        ("server: file:///etc/passwd", "server"),
        ("model: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_contract_that_does_not_fit_is_refused_at_once(folder, text, cause):
    with pytest.raises(ValueError, match=f"policy.yaml.*{cause}"):
        policy_of(folder, text)


def test_a_pose_goal_needs_a_route_map(folder):
    policy_of(folder, LOGONAV)
    navigator = Navigator(NavigatorSettings(prior=str(folder / "policy.yaml")))
    with pytest.raises(ValueError, match="only a route map gives"):
        navigator.mission(flat(1, 2, 3), observed(flat(1, 2, 3))[0])


def test_an_exported_prior_follows_a_topomap_as_its_network_does(pathlift, rng):
    assert pathlift("export small-vint")[0] == 0
    images = list(rng.integers(0, 256, (4, 120, 160, 3), np.uint8))
    outputs = []
    for prior in ("small-vint", "out/small-vint.yaml"):
        navigator = Navigator(NavigatorSettings(prior=prior, lost_frames=100, policy_timeout=60))
        navigator.use(images[1:])
        recent = observed(images[0])
        outputs.append(navigator.mission(images[-1], recent[0]).guide(recent))
    assert outputs[0].samples.shape == (1, 8, 2)
    assert outputs[1].samples == pytest.approx(outputs[0].samples, abs=1e-3)


def test_an_exported_nomad_explores_without_pytorch(pathlift, small_prior):
    path = small_prior("small-nomad")
    assert pathlift(f"export {path} --out robot")[0] == 0
    image = flat(10, 200, 30)
    policy = load_policy(PolicySettings(prior="robot/small-nomad.yaml"))
    expected = load_prior(path, "cpu").predict([image], [image]).distances
    assert policy.assess([image], [image])[1] == pytest.approx(expected, abs=1e-4)
    script = """
import sys
sys.modules["torch"] = None
import numpy as np
from pathlift_core import Pilot, Robot
from pathlift_core.navigator import Navigator, NavigatorSettings, Observation
Pilot(Robot())
settings = NavigatorSettings(prior="robot/small-nomad.yaml", samples=5, policy_timeout=60)
seen = Observation(np.zeros((48, 64, 3), np.uint8), None, None)
print(Navigator(settings).mission(None, seen).guide([seen]).samples.shape)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "(5, 8, 2)", done.stderr


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_network_that_gives_nan_stops_the_robot(folder):
    policy_of(folder, FAINT.replace("deviation: 0.5", "deviation: 1.0e-45"))
    navigator = Navigator(NavigatorSettings(prior=str(folder / "policy.yaml"), policy_timeout=60))
    output = navigator._policy.toward(Subgoal(flat(0, 0, 0)), observed(flat(0, 0, 0)))
    assert output.reason.code is Status.BAD_PRIOR
    assert output.reason_to_stop == "the policy faint.onnx has failed: its waypoints are not finite"
