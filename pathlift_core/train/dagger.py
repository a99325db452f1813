"""Examples from the states that a lifter drives itself into (DAgger)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from numpy.random import Generator

from pathlift_core.control.tracker import CONTROL_PERIOD
from pathlift_core.geometry.paths import progress_along
from pathlift_core.lift.lifter import Lifter
from pathlift_core.pilot import Pilot
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.scenario import pose_along
from pathlift_core.train.examples import ROBOT, SceneSampler, View, scenarios
from pathlift_core.train.open_ground import open_ground
from pathlift_core.train.recipe import DataRecipe

_RUN_UP = (1.5, 2.5)  # m before an obstacle
_DRIVE_FRAMES = 34
_OPEN_FRAMES = 25  # for each building


def dagger_views(recipe: DataRecipe, rng: Generator) -> Iterator[View]:
    lifter = Lifter.load(recipe.driver)
    buildings = scenarios(recipe, rng)
    while True:
        yield from islice(open_ground(recipe.image_size, rng), _OPEN_FRAMES)
        sampler = next(buildings)
        scenario = sampler.scenario
        for obstacle in scenario.obstacles:
            for _ in range(2):
                start = max(0.0, progress_along(scenario.route, obstacle) - rng.uniform(*_RUN_UP))
                yield from _drive(lifter, sampler, start, rng)
            for _ in range(recipe.drawn_frames):  # As in a first training, so nothing is unlearned.
                yield sampler.view(*sampler.draw())


def _drive(lifter: Lifter, sampler: SceneSampler, start: float, rng: Generator) -> Iterator[View]:
    """With no guard, from `start` metres along the route, past an obstacle or into it."""
    scenario = sampler.scenario
    pilot = Pilot(ROBOT, lifter, guard=False)
    base = Base(ROBOT, pose_along(scenario.route, start), benchmark_errors(rng))
    prior = OraclePrior(scenario.route, rng, start)
    for count in range(_DRIVE_FRAMES):
        pose = base.true_pose
        prior_output = prior.guide(pose)
        pairs = sampler.pairs_at(pose)
        if prior_output.arrived or pairs is None:
            return
        view = sampler.view(pose, pairs)
        yield view
        frame = replace(view[0], stamp=count * PRIOR_PERIOD)
        step = pilot.step(prior_output, frame, pose)
        base.command(step.linear, step.angular)
        for _ in range(round(PRIOR_PERIOD / CONTROL_PERIOD)):
            base.advance(CONTROL_PERIOD)
