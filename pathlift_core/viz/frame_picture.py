"""One depth frame with its prior and path: through the camera, and from above."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import canonicalise, from_origin, has_direction
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS
from pathlift_core.viz import drawing
from pathlift_core.viz.drawing import FAINT, INK, OBSTACLE, PATH, PRIOR, Colour, captioned

HEIGHT = 400  # px, without the caption
_FLOOR = (222, 222, 222)


def frame_picture(
    frame: DepthFrame, priors: Array, path: Array, caption: str = "depth", body: Array | None = None
) -> Array:
    """`body` is the robot's outline, as a closed polyline."""
    frame = frame.upright()
    view = drawing.camera_panel(drawing.shade_depth(frame), frame.camera, frame.mount, path, HEIGHT)
    top = drawing.TopView(np.array([1.6, 0]), 4.0, (HEIGHT, HEIGHT))
    points = frame.points()
    points = points[points[:, 2] < OBSTACLE_HEIGHTS[1]]
    top.dots(points[:, :2], _FLOOR)
    top.dots(points[points[:, 2] > OBSTACLE_HEIGHTS[0], :2], INK)
    for metres in (1, 2, 3):
        top.circle(np.zeros(2), metres, FAINT)
    for prior in filter(has_direction, priors):
        top.line(from_origin(canonicalise(prior)), PRIOR)
    top.line(from_origin(path), PATH, 3)
    legend: tuple[tuple[str, Colour], ...] = (
        ("prior", PRIOR),
        ("path", PATH),
        ("obstacles", INK),
        ("1 m rings", FAINT),
    )
    if body is not None:
        top.line(body, OBSTACLE)
        legend += (("body", OBSTACLE),)
    return np.hstack([captioned(view, (caption, INK)), captioned(top.image, *legend)])
