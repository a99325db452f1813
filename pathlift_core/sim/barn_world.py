"""A BARN world (Perille et al., 2020): `world_N.world`, and its reference path `path_N.npy`."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import check_size
from pathlift_core.sim.grid_planner import SPACING
from pathlift_core.sim.surface import Surface, box, cylinder
from pathlift_core.sim.world import World

BARN_SUFFIX = ".world"
BARN_RADIUS = 0.25  # m, of the robot
_MAX_BYTES = 20_000_000
# As the BARN Challenge places them, m:
_START = (-2.25, 3.0)
_GOAL = (-2.25, 13.0)
_FIRST_CELL = (-4.575, 5.075)
_CELL = 0.15


def load_barn(path: Path) -> tuple[World, Array]:
    """The world, and the route from the start along the reference path to the goal."""
    check_size(path, _MAX_BYTES)
    try:
        models = ElementTree.parse(path).findall("world/model[link]")
        posts = [_post(model) for model in models if model.find(".//cylinder") is not None]
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{path} is not a BARN world: {error}") from error
    if not posts:
        raise ValueError(f"{path} is not a BARN world: it holds no cylinders")
    floor = Surface.patterned(box(Pose(_START[0], 8), 16, 24, -0.1, 0), (0.6, 0.6, 0.6))
    surface = Surface.join([floor, Surface.patterned(np.concatenate(posts), (0.3, 0.5, 0.9))])
    route = np.vstack([_START, _FIRST_CELL + _CELL * _reference_cells(path), _GOAL])
    return World(surface), resample(route, SPACING)


def _post(model: ElementTree.Element) -> Array:
    x, y, z = map(float, model.findtext("pose", "").split()[:3])
    radius, length = (float(model.findtext(f".//cylinder/{n}", "")) for n in ("radius", "length"))
    return cylinder(Pose(x, y), 2 * radius, z - length / 2, z + length / 2)


def _reference_cells(world: Path) -> Array:
    name = world.with_suffix(".npy").name.replace("world", "path")
    places = [world.with_name(name), world.parent / "path_files" / name]
    path = next(filter(Path.exists, places), None)
    if path is None:
        raise ValueError(f"{world} has no reference path: put {name} beside it, or in path_files")
    check_size(path, _MAX_BYTES)
    try:
        cells = np.load(path, allow_pickle=False)
        if cells.ndim != 2 or cells.shape[1] != 2 or not (np.abs(cells) < 100).all():
            raise ValueError("it must hold (N, 2) cells")
    except (ValueError, TypeError, EOFError) as error:
        raise ValueError(f"{path} is not a BARN reference path: {error}") from error
    return cells
