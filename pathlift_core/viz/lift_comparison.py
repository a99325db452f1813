"""The paper's claim in a picture: a prior, that prior at a fixed scale, and its lift."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import canonicalise, from_origin, has_direction, resample
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS
from pathlift_core.viz.drawing import FAINT, INK, PATH, PRIOR, Colour, TopView, captioned

FIXED_SCALE = 1.8  # m, as far as a lifted path reaches on open floor
_FIXED: Colour = (40, 110, 220)
_TOUCHED: Colour = (230, 30, 30)
_SWEPT: Colour = (228, 228, 226)
_VIEW = 3.2  # m, up the page


def with_comparison(
    picture: Array, frame: DepthFrame, priors: Array, path: Array, radius: float, height: int = 0
) -> Array:
    """The picture, over three views from above, each `height` px high, or as high as it.

    Grey is the floor that the body sweeps.
    """
    size = (picture.shape[1] // 3, height or picture.shape[0])
    points = frame.points()
    heights = points[:, 2]
    obstacles = points[(heights > OBSTACLE_HEIGHTS[0]) & (heights < OBSTACLE_HEIGHTS[1]), :2]
    has_prior = len(priors) and has_direction(priors[0])
    prior = canonicalise(priors[0]) if has_prior else np.empty((0, 2))

    def canvas() -> TopView:
        return TopView(np.array([0.38 * _VIEW, 0]), _VIEW, size)

    def in_metres(title: str, way: Array, colour: Colour) -> Array:
        top, polyline = canvas(), from_origin(way)
        top.line(polyline, _SWEPT, round(2 * radius * size[1] / _VIEW))
        top.circle(np.zeros(2), radius, FAINT)
        top.line(polyline, colour, 3)
        places = resample(polyline, 0.05) if len(way) else polyline
        is_touched = (np.abs((obstacles @ (1, 1j))[:, None] - places @ (1, 1j)) < radius).any(1)
        for offset in 0.012 * np.indices((2, 2)).reshape(2, -1).T:  # One pixel would hardly show.
            top.dots(obstacles + offset, INK)
            top.dots(obstacles[is_touched] + offset, _TOUCHED)
        return captioned(top.image, (title, colour), ("touches" * int(is_touched.any()), _TOUCHED))

    bare = canvas()
    bare.line(from_origin(prior), PRIOR, 3)
    below = np.hstack(
        [
            captioned(bare.image, ("prior, with no unit", PRIOR)),
            in_metres(f"fixed scale, {FIXED_SCALE:g} m", FIXED_SCALE * prior, _FIXED),
            in_metres("lifted path", path, PATH),
        ]
    )
    return np.vstack([picture[:, : below.shape[1]], below])
