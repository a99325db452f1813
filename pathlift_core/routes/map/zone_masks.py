"""Nav2's keep-out and speed masks, as polygons."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.polygons import area_of, crosses_itself
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.ros_map import RosMap
from pathlift_core.routes.map.zone_file import MAX_NAMED_ZONES
from pathlift_core.routes.map.zones import MAX_CORNERS


def mask_polygons(path: Path, least: int) -> list[tuple[int, Array]]:
    """Each area that has one value, of at least that: the value, and its corners in metres."""
    mask = RosMap.read(path)
    values = mask.occupancy(path.parent)
    found = list(islice(_areas(values, least), MAX_NAMED_ZONES + 1))
    if len(found) > MAX_NAMED_ZONES:
        raise ValueError(f"{path} marks over {MAX_NAMED_ZONES} areas: are the walls in it too?")
    origin = Pose(*mask.origin)
    return [
        (value, origin.to_world(mask.resolution * (corners * (1, -1) + (0, len(values)))))
        for value, corners in found
    ]


def _areas(values: Array, least: int) -> Iterator[tuple[int, Array]]:
    """With (column, row) corners."""
    for value in np.unique(values[values >= least]).tolist():
        # A point of this grid is a corner of cells, so an outline goes round whole cells.
        grid = cv2.dilate(np.pad(values == value, (0, 1)).astype("u1"), np.ones((2, 2), "u1"))
        labels = ndimage.label(grid, np.ones((3, 3)))[0]
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            piece = (labels[rows, columns] == label).astype("u1")
            yield from ((value, one) for one in _outlines(piece, (columns.start, rows.start)))


def _outlines(grid: Array, offset: tuple[int, int]) -> Iterator[Array]:
    """A polygon has no holes, and only so many corners. Where it would, the grid is cut in two."""
    contours, tree = cv2.findContours(grid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    polygons = [_simplified(contour) for contour in contours]
    holes = [contour for index, contour in enumerate(contours) if tree[0, index, 3] >= 0]
    if not holes and all(len(polygon) <= MAX_CORNERS for polygon in polygons):
        yield from (polygon + offset for polygon in polygons if area_of(polygon))
        return
    left, top, width, height = cv2.boundingRect(holes[len(holes) // 2] if holes else grid)
    x, y = offset
    if height >= width:
        row = top + height // 2
        yield from _outlines(grid[: row + 1], offset)
        yield from _outlines(grid[row:], (x, y + row))
    else:
        column = left + width // 2
        yield from _outlines(grid[:, : column + 1], offset)
        yield from _outlines(grid[:, column:], (x + column, y))


def _simplified(contour: Array) -> Array:
    """Without the steps of a slanted side, unless that would spoil it."""
    exact = contour[:, 0].astype(float)
    polygon = cv2.approxPolyDP(contour, 0.9, closed=True)[:, 0].astype(float)
    is_sound = area_of(polygon) and len(polygon) <= MAX_CORNERS and not crosses_itself(polygon)
    return polygon if is_sound and len(exact) > 4 else exact
