"""The open-loop sweeps of App. B and F, on single frames of the benchmark's worlds."""

from itertools import islice

import numpy as np

from pathlift_core.bench.report import Rows, cell
from pathlift_core.bench.statistics import mean, rate
from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.lift.candidates import Admissibility, select_target
from pathlift_core.lift.lifter import Lifter
from pathlift_core.sim.scenario import Split
from pathlift_core.train.examples import generate_views
from pathlift_core.train.recipe import DataRecipe

_INVALID_SHARES = (0, 0.5, 0.8, 0.95, 0.99, 1)
_TUBES = (0.15, 0.2, 0.3, 0.4, 0.5)  # m


def sweeps(lifter: Lifter, frames: int = 1000, learned: str = "") -> dict[str, Rows]:
    """ADE is the mean distance between two paths' waypoints. `learned` answers on the routes."""
    recipe = DataRecipe(prior=learned, prior_share=1)
    rng = Split.BENCHMARK.rng(0)
    errors = []
    changed = []
    offsets = []
    for frame, space, ((prior, expert), *_) in islice(generate_views(recipe, rng), frames):
        target = select_target(prior, expert, space, Admissibility())
        luck = rng.random(frame.depth.shape)
        holed = (np.where(luck < share, np.nan, frame.depth) for share in _INVALID_SHARES)
        paths = [
            lifter.lift(prior, DepthFrame(depth, frame.camera, frame.mount)) for depth in holed
        ]
        others = [select_target(prior, expert, space, Admissibility(tube=tube)) for tube in _TUBES]
        errors.append(_ade(paths, target))
        changed.append(_ade(others, target) > 0)
        offsets.append(_ade(others, expert))
    invalid = [["Pixels made invalid, %", "ADE to c*, m"]]
    for share, column in zip(_INVALID_SHARES, np.transpose(errors), strict=True):
        invalid.append([f"{100 * share:g}", cell(mean(column), 1, 3)])
    tubes = [["Tube, m", "c* changes, %", "ADE of c* to the expert, m"]]
    for tube, count, column in zip(
        _TUBES, np.sum(changed, axis=0), np.transpose(offsets), strict=True
    ):
        tubes.append(
            [f"{tube:g}", cell(rate(int(count), frames), 100, 1), cell(mean(column), 1, 3)]
        )
    return {"invalid_pixels": invalid, "tube": tubes}


def _ade(paths: list[Array], other: Array) -> Array:
    return np.linalg.norm(np.array(paths) - other, axis=-1).mean(axis=-1)
