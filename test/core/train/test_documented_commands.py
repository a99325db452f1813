"""The commands of docs/training.md, in their order, each with flags added that make it tiny."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from bags import colour_and_depth, record
from PIL import Image
from scenes import STRAIGHT, frame_of

from pathlift_core import Lifter
from pathlift_core.train.trajectory_folder import write_trajectory

PAGE = Path(__file__).parents[3] / "docs" / "training.md"
TINY = "--steps 1 --batch-frames 2 --data-frames 8 --drives 1 --buildings 1 --workers 1"


def commands(heading):
    """test_distributed.py runs torchrun and Ray themselves."""
    section = PAGE.read_text(encoding="utf-8").split(heading)[1].split("\n## ")[0]
    blocks = "".join(re.findall(r"```bash\n(.*?)```", section, re.S)).replace("\\\n", "")
    lines = re.findall(r"^[^#\n]*pathlift ([^#\n]+)", blocks, re.M)
    assert lines
    return [line.replace("--ray auto", "") for line in lines]


def trained(pathlift, line, more=""):
    """The weights' file, and the held-out errors."""
    status, output = pathlift(f"{line} {TINY} {more}")
    assert status == 0, (line, output)
    weights = Path(re.search(r"Done. Weights: (\S+)", output)[1])
    assert Image.open(re.search(r"Plot: (\S+)", output)[1]).width >= 400
    errors = json.loads(weights.with_name("held_out.json").read_text())["errors"]
    for name, curve in errors.items():
        assert f"{name}: {curve['0']:.3f} at step 0, {curve['1']:.3f} at step 1" in output
        assert 0 < curve["0"] != curve["1"]
    return weights, errors


def test_every_section_with_commands_is_tested():
    parts = PAGE.read_text(encoding="utf-8").split("\n## ")
    headings = [part.splitlines()[0] for part in parts if "```bash" in part]
    assert headings == [
        "# Training",
        "Behind the planner",
        "Your own bags",
        "More machines",
        "Priors",
        "The shipped weights",  # test_lifter.py compares these with the files' own recipes.
    ]


def test_the_lifters_train(pathlift):
    lines = (
        commands("# Training") + commands("## Behind the planner") + commands("## More machines")
    )
    for weights in {trained(pathlift, line)[0] for line in lines}:
        assert Lifter.load(weights).lift(STRAIGHT, frame_of()).shape == (24, 2)


def test_bags_are_collected_and_trained_on(pathlift, small_prior):
    shutil.copy(small_prior("small-nomad"), "nomad.pth")
    for day in ("monday", "tuesday"):
        record(colour_and_depth, day, frames=11)
    *collecting, training = commands("## Your own bags")
    for line in collecting:
        assert pathlift(line)[0] == 0, line
    assert "metres from the target, recorded" in trained(pathlift, training)[1]


def test_the_priors_train(pathlift, small_prior, untrained_encoder):
    shutil.copy(small_prior("small-nomad"), "nomad.pth")
    poses = np.outer(np.arange(30), (0.1, 0, 0))
    images = (np.full((24, 32, 3), 8 * n, np.uint8) for n in range(30))
    write_trajectory(Path("my_drives", "first"), poses, images)
    for line in commands("## Priors"):
        trained(pathlift, line, f"--encoder {untrained_encoder}")
