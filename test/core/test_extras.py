"""What needs no PyTorch runs without it, and what does names the extra."""

import subprocess
import sys

import pytest

from pathlift_core.io.hub import weights_file
from pathlift_core.priors.prior import ENCODER

WITHOUT_TORCH = """
import sys

class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "onnx", "pytorch_mppi", "huggingface_hub"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Missing())
import numpy as np
from pathlift_core import DepthFrame, Lifter, Mount, PinholeCamera
from pathlift_core.cli import demo, lift, map, replay, serve, teach
from pathlift_core.cli.main import main
from pathlift_core.priors import load_prior
from pathlift_core.routes import RouteMap

frame = DepthFrame(np.full((48, 64), 3.0), PinholeCamera.from_fov(64, 48, 1.5), Mount(z=0.4))
assert Lifter.load().lift([[1, 0]], frame)[-1, 0] > 0.3
for line in ("train", "export a.pth", "demo --prior small-vint"):
    assert main(line.split()) == 2
for call in (
    lambda: load_prior("a.pth"),
    lambda: Lifter.load(device="cuda"),
    lambda: RouteMap.from_images([np.zeros((48, 64, 3), "u1")], None, None, "a/b"),
):
    try:
        call()
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)
"""


def test_without_torch_the_lifter_runs_and_the_rest_names_the_extra():
    run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("its [torch] extra")) == (0, 6), run.stderr


@pytest.mark.parametrize("name", [ENCODER, "someone/model"])
def test_the_hub_is_asked_only_for_what_is_not_cached(tmp_path, monkeypatch, name):
    asked = []

    def download(name, file, revision):
        """Lays it out as the hub's client does."""
        asked.append(revision)
        model, commit = tmp_path / f"models--{name.replace('/', '--')}", revision or 40 * "a"
        for path, text in (
            (model / "refs/main", 40 * "a"),
            (model / "snapshots" / commit / file, ""),
        ):
            path.parent.mkdir(parents=True)
            path.write_text(text)
        return str(path)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert weights_file(name, "encoder") == weights_file(name, "encoder")
    assert [len(revision or "") for revision in asked] == [40 * (name == ENCODER)]
