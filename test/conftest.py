import importlib
import json
import os
from pathlib import Path

import numpy as np
import pytest

from pathlift_core import Lifter
from pathlift_core.parallel import use_one_thread

use_one_thread()
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

# Other people's recordings and maps. They are not part of the project, and only ever validate it.
DATA = Path(os.environ.get("PATHLIFT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def lifter():
    return Lifter.load()


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("no validation data: set PATHLIFT_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def manifest(data):
    return json.loads((data / "manifest.json").read_text())["items"]


@pytest.fixture(scope="session")
def require():
    """Import a ROS library, or skip with its name. PATHLIFT_REQUIRE_ROS=1 fails instead."""

    def require(library):
        if os.environ.get("PATHLIFT_REQUIRE_ROS") == "1":
            return importlib.import_module(library)
        return pytest.importorskip(library, reason=f"needs {library}")

    return require
