"""What a practising robot is told: a route, through a prior with a scale and errors of its own."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import canonicalise, points_at
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.mission.route_line import RouteLine
from pathlift_core.sim.oracle_prior import HEADING_NOISE, LOOKAHEAD, OraclePrior
from pathlift_core.train.examples import noisy_priors
from pathlift_core.train.recipe import PRIORS_PER_FRAME, DataRecipe
from pathlift_core.types import PriorOutput

_LOOKAHEADS = (1.0, 3.0)  # m
_FIX_ERRORS = (0.03, 0.03, 0.02)  # deviations of a route map's fix: m, m and rad
_AHEAD = np.linspace(0, 3, 16)  # m along the route


class Course:
    def __init__(self, route: Array, recipe: DataRecipe, rng: Generator) -> None:
        self._route = route
        self._rng = rng
        self._is_metric = rng.random() < recipe.line_share
        self._errors = (LOOKAHEAD, HEADING_NOISE)
        if rng.random() < recipe.varied_prior_share:
            self._errors = (rng.uniform(*_LOOKAHEADS), rng.uniform(0, 1.8) * HEADING_NOISE)
        self._oracle = OraclePrior(route, rng, 0.0, *self._errors)

    @property
    def progress(self) -> float:
        return self._oracle.progress

    def guide(self, pose: Pose) -> PriorOutput:
        """Call once a period."""
        output = self._oracle.guide(pose)
        if output.arrived or not self._is_metric:
            return output
        return replace(output, samples=self._as_on_a_map(pose)[None], in_metres=True)

    def priors(self, pose: Pose) -> list[Array]:
        """Canonical ones that it might as well have given here."""
        if self._is_metric:
            return [canonicalise(self._as_on_a_map(pose)) for _ in range(PRIORS_PER_FRAME)]
        way = pose.to_body(self._route)
        return list(noisy_priors(way, self.progress, self._rng, *self._errors))

    def line(self, pose: Pose) -> Array:
        """The true polyline back to the route and along it, in the world."""
        offset = np.linalg.norm(points_at(self._route, self.progress) - pose.position)
        ahead = _AHEAD[min(0.5 + offset, 1.4) <= _AHEAD]
        return np.vstack([pose.position, points_at(self._route, self.progress + ahead)])

    def _as_on_a_map(self, pose: Pose) -> Array:
        believed = pose.compose(Pose(*self._rng.normal(0, _FIX_ERRORS)))
        ahead = believed.to_body(points_at(self._route, self.progress - 0.3 + _AHEAD))
        return RouteLine(ahead, [], 0.0, None).waypoints()
