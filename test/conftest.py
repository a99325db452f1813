import functools
import importlib.util
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from pathlift_core import Lifter
from pathlift_core.cli.main import main
from pathlift_core.common.threads import limit_threads
from pathlift_core.priors.learned.loading import build_network, save_network
from pathlift_core.priors.learned.resnet import ResNet
from pathlift_core.priors.learned.shapes import TensorShapes
from pathlift_core.train.small_priors import SMALL_PRIORS

pytest.register_assert_rewrite("fault_rig", "loop_scene")
limit_threads(1)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as Humble always does

# Other people's recordings and maps. They are not part of the project, and only ever validate it.
DATA = Path(os.environ.get("PATHLIFT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def ros_home(tmp_path_factory, monkeypatch):
    """Keeps the nodes' logs and incidents out of the user's home."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path_factory.getbasetemp() / "ros"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def lifter():
    return Lifter.load()


@pytest.fixture(scope="session")
def compact():
    """The weights that learned the paper's targets, from one frame and for one body."""
    return Lifter.load("compact")


@pytest.fixture(scope="session")
def small_prior(tmp_path_factory):
    """An untrained prior's file, by name."""

    @functools.cache
    def small_prior(name):
        torch.manual_seed(0)
        path = tmp_path_factory.mktemp("prior") / f"{name}.safetensors"
        save_network(build_network(TensorShapes(SMALL_PRIORS[name])), path, "")
        return path

    return small_prior


@pytest.fixture(scope="session")
def untrained_encoder(tmp_path_factory):
    """A ResNet's folder, so that nothing is downloaded."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("encoder")
    save_file(ResNet().state_dict(), folder / "model.safetensors")
    return folder


def validation_folder(folder):
    """Skips the test if it is missing. PATHLIFT_REQUIRE_DATA=1 fails it instead."""
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("PATHLIFT_REQUIRE_DATA") == "1" else pytest.skip
        give_up(f"no validation data in {folder}: set PATHLIFT_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def data_folder():
    """From a path that is relative to the validation data, to that folder."""
    return lambda path: validation_folder((DATA / path).resolve())


@pytest.fixture(scope="session")
def data():
    return validation_folder(DATA)


@pytest.fixture(scope="session")
def manifest(data):
    return json.loads((data / "manifest.json").read_text())["items"]


def is_installed(package):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return any(Path(prefix, "share", package, "package.xml").exists() for prefix in prefixes)


@pytest.fixture(scope="session")
def require():
    """Import a ROS library, or skip with its name. PATHLIFT_REQUIRE_ROS=1 fails instead.

    A package of programs need only be installed.
    """

    def require(library):
        if importlib.util.find_spec(library) is None and is_installed(library):
            return None
        if os.environ.get("PATHLIFT_REQUIRE_ROS") == "1":
            return importlib.import_module(library)
        return pytest.importorskip(library, reason=f"needs {library}")

    return require


@pytest.fixture
def pathlift(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, for its status and its results or its error."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status, output = main(line.split()), capsys.readouterr()
        return status, output.err if status == 2 else output.out

    return run


@pytest.fixture(scope="session")
def taught_loop(tmp_path_factory):
    """A route map's folder, and the true poses of its keyframes and places. Do not change it."""
    import loop_scene

    folder = tmp_path_factory.mktemp("loop")
    keyframes, places = loop_scene.teach(folder, loop_scene.CORNERS, loop_scene.PLACES)
    return SimpleNamespace(folder=folder, keyframes=keyframes, places=places)


@pytest.fixture(scope="session")
def taught_room(tmp_path_factory):
    """The folder of a small map that a scanner was taught. Do not change it."""
    import scanner_room

    return scanner_room.teach(tmp_path_factory.mktemp("room"))
