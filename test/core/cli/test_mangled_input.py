"""Whatever is done to a good file or message, its parser gives a result or a ValueError."""

import io
import pickle
import struct
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from messages import compressed
from PIL import Image
from sample_files import CALIBRATION, KALIBR, MAP

from pathlift_core.cli.calibration_file import read_calibration
from pathlift_core.cli.waypoint_file import read_waypoints
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from
from pathlift_core.sim.barn_world import load_barn
from pathlift_core.sim.map_world import load_map
from pathlift_core.train.trajectory_folder import POSES, read_poses

TRIES = 300
PIECES = [bytes([byte]) for byte in b":-[]{}&*!,;.\n\t 09e\0\xff"] + [b"", b"1e999", b".nan", b"~"]
BARN = """<sdf><world><model name="unit_cylinder_0"><pose>-1 2 0 0 0 0</pose><link><collision>
<geometry><cylinder><radius>0.075</radius><length>1</length></cylinder></geometry>
</collision></link></model></world></sdf>"""


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "png")
    return content.getvalue()


def from_message(decode, label, path):
    return decode(compressed(label, path.read_bytes()))


PARSERS = {
    "calibration": (read_calibration, CALIBRATION.encode()),
    "kalibr": (read_calibration, KALIBR.encode()),
    "waypoints": (read_waypoints, b"Route\nx;y\n0,5;0\n1;-0,25\n"),
    "json": (read_waypoints, b"[[0.5, 0], [1, -0.25]]"),
    "map": (load_map, MAP.encode()),
    "world_0.world": (load_barn, BARN.encode()),
    POSES: (
        lambda path: read_poses(path.parent),
        pickle.dumps({"position": np.eye(2), "yaw": np.ones(2)}),
    ),
    "colour": (partial(from_message, rgb_from, "png"), png(np.full((4, 4, 3), 9, np.uint8))),
    "depth": (
        partial(from_message, depth_from, "32FC1; compressedDepth png"),
        struct.pack("<iff", 0, 9, 1) + png(np.full((4, 4), 900, np.uint16)),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PARSERS)
def test_it_is_read_or_refused(tmp_path, rng, name):
    (parse, content), path, accepted = PARSERS[name], tmp_path / name, 0
    Image.fromarray(np.pad(np.full((8, 8), 254, np.uint8), 1)).save(tmp_path / "map.png")
    np.save(tmp_path / "path_0.npy", np.array([[1, 1], [2, 5]]))
    path.write_bytes(content)
    parse(path)
    for _ in range(TRIES):
        pieces = [bytes([byte]) for byte in content]
        for place in rng.integers(len(pieces), size=rng.integers(1, 4)):
            pieces[place] = PIECES[rng.integers(len(PIECES))]
        path.write_bytes(b"".join(pieces))
        with suppress(ValueError):
            parse(path)
            accepted += 1
    assert accepted < TRIES
