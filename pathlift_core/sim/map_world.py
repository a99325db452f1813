"""A world from a ROS map: a YAML file and the image that it names."""

from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import read_picture
from pathlift_core.io.ros_map import UNKNOWN_GREY, RosMap
from pathlift_core.sim.buildings import CEILING
from pathlift_core.sim.surface import Surface, moved
from pathlift_core.sim.world import World

MAP_SUFFIXES = (".yaml", ".yml")
_SQUARE = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]])
_OVERLAP = 0.001  # m, so that no ray slips between two strips of floor


def load_map(path: Path) -> World:
    """Whatever the map does not show to be free becomes wall."""
    description = RosMap.read(path)
    free = _free_cells(description, path.parent / description.image)
    if not free.any():
        raise ValueError(f"{path} has no free space: check its negate and free_thresh")

    cells = np.pad(free[::-1].T, 1)  # Now indexed [x, y], and closed all round.
    across_x = _boundaries(cells[1:] != cells[:-1])
    across_y = _boundaries((cells[:, 1:] != cells[:, :-1]).T)[..., ::-1]
    edges = description.resolution * np.concatenate([across_x, across_y])
    walls = _quads(edges[:, [0, 1, 1, 0]], np.array([0, 0, CEILING, CEILING]))
    extent = _SQUARE * free.shape[::-1] * description.resolution
    # Only free cells have a floor, or routes would be drawn behind the walls too.
    runs = description.resolution * (_boundaries(cells[1:-1]) + np.array([(0, 0), (1, 0)]))
    low, high = runs[:, 0] - _OVERLAP, runs[:, 1] + _OVERLAP
    strips = low[:, None] + _SQUARE * (high - low)[:, None]
    parts = [
        (walls, (0.9, 0.9, 0.85)),
        (_quads(strips, np.zeros(4)), (0.62, 0.55, 0.47)),
        (_quads(extent, np.full(4, CEILING)), (1.0, 1.0, 1.0)),
    ]
    origin = Pose(*description.origin)
    return World(Surface.join([Surface.patterned(moved(p, origin), c) for p, c in parts]))


def _free_cells(description: RosMap, image_path: Path) -> Array:
    pixels = read_picture(image_path, "RGBA")
    grey = pixels[..., :3].mean(axis=-1)
    opaque = pixels[..., 3] == 255
    if description.mode == "raw":
        return opaque & (grey / 100 < description.free_thresh)
    occupancy = grey / 255 if description.negate else 1 - grey / 255
    # A common free_thresh, 0.25, would otherwise turn all the unknown space into open floor.
    unknown = (grey == UNKNOWN_GREY) & (description.mode == "trinary")
    return opaque & ~unknown & (occupancy < description.free_thresh)


def _boundaries(changes: Array) -> Array:
    """Join each row's runs of True into (N, 2, 2) segments, in cells of the unpadded map."""
    ends = np.argwhere(np.diff(changes, axis=1))
    return ends.reshape(-1, 2, 2).astype(float)


def _quads(corners: Array, heights: Array) -> Array:
    """(N, 4, 2) corners at four heights, as triangles."""
    points = np.dstack([corners, np.broadcast_to(heights, corners.shape[:2])])
    return points[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
