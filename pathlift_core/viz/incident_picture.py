"""An incident at a glance: what the cameras saw, what stood round the body, and where that was."""

import io
from typing import NamedTuple

import cv2
import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import read_picture
from pathlift_core.viz.drawing import INK, OBSTACLE, PAPER, captioned, draw_line

_SPAN = 12.0  # m of the map that are shown
_UNKNOWN_GREY = 215
_ARROW = np.array([(0, 0), (0.9, 0), (0.7, 0.15), (0.7, -0.15), (0.9, 0)])  # m


class MapPatch(NamedTuple):
    """As an OccupancyGrid, with the robot on it."""

    cells: Array  # int8; rows run along y
    origin: tuple[float, float]  # of the first cell's corner, m
    cell: float  # m
    robot: Pose


def incident_picture(
    frame_panels: Array, body: Array, jpeg: bytes | None, patch: MapPatch | None, title: str
) -> Array:
    """Under the title, the colour image and the map, as far as there are any; then the frame."""
    height, width = frame_panels.shape[0] - 24, frame_panels.shape[1]
    row = []
    if jpeg:
        image = read_picture(io.BytesIO(jpeg))
        zoom = min(height / image.shape[0], (width - height) / image.shape[1])
        panel = np.full((height, width - height, 3), PAPER, np.uint8)
        image = cv2.resize(image, None, fx=zoom, fy=zoom)[:height, : width - height]
        panel[: image.shape[0], : image.shape[1]] = image
        row.append(captioned(panel, ("colour", INK)))
    if patch:
        legend = (f"the map, {_SPAN:g} m wide, with x to the right", INK)
        row.append(captioned(_map_panel(patch, body, height), legend, ("robot", OBSTACLE)))
    if not row:
        return captioned(frame_panels, (title, INK))
    above = np.full_like(frame_panels, PAPER)
    above[:, : sum(panel.shape[1] for panel in row)] = np.hstack(row)
    return captioned(np.vstack([above, frame_panels]), (title, INK))


def _map_panel(patch: MapPatch, body: Array, size: int) -> Array:
    scale = size / _SPAN  # px a metre

    def pixels(points: Array) -> Array:
        return np.asarray(size / 2 + scale * (points - patch.robot.position) * (1, -1))

    greys = np.where(patch.cells < 0, _UNKNOWN_GREY, 255 - 2.55 * patch.cells).astype(np.uint8)
    left, top = pixels(np.add(patch.origin, patch.cell / 2))
    placing = np.array([[scale * patch.cell, 0, left], [0, -scale * patch.cell, top]])
    plan = cv2.warpAffine(greys, placing, (size, size), borderValue=(_UNKNOWN_GREY,))
    panel = cv2.cvtColor(plan, cv2.COLOR_GRAY2RGB)
    for line in (body, _ARROW):
        draw_line(panel, pixels(patch.robot.to_world(line)), OBSTACLE, 2)
    return panel
