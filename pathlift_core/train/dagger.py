"""Examples from the states that a lifter drives itself into (DAgger)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.control.tracker import CONTROL_PERIOD
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import progress_along
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.lifter import Lifter
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.pilot import Pilot
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.scenario import pose_along
from pathlift_core.stack import Stack
from pathlift_core.train.cameras import RandomSensor
from pathlift_core.train.examples import ROBOT, SceneSampler, View, scenarios
from pathlift_core.train.open_ground import open_ground
from pathlift_core.train.recipe import DataRecipe
from pathlift_core.types import Observation

_OPEN_FRAMES = 5  # for each building
_LONGEST_DRIVE = 260  # frames
_PATIENCE = 14  # frames in which the robot must gain a stride
_STRIDE = 0.3  # m


@dataclass
class _ShownMemory:
    """A lifter that is shown whatever `obstacles` holds at the time."""

    lifter: Lifter
    obstacles: Array | None = None

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        return self.lifter.lift(prior, frame, obstacles=self.obstacles)


def dagger_views(recipe: DataRecipe, rng: Generator) -> Iterator[View]:
    lifter = Lifter.load(recipe.driver)
    for sampler in scenarios(recipe, rng):
        yield from islice(open_ground(recipe.image_size, rng), _OPEN_FRAMES)
        yield from _drive(lifter, sampler, RandomSensor(recipe.image_size, rng), rng)
        for _ in range(recipe.drawn_frames):  # As in a first training, so nothing is unlearned.
            yield sampler.view(*sampler.draw())


def _drive(
    lifter: Lifter, sampler: SceneSampler, sensor: RandomSensor, rng: Generator
) -> Iterator[View]:
    """The whole route, with no guard. Half of the drives show the lifter its memory.

    After a contact or a stall, the robot is put back on the expert's way.
    """
    scenario = sampler.scenario
    uses_memory = rng.random() < 0.5
    driver = _ShownMemory(lifter)
    stack = Stack(Pilot(ROBOT, driver, guard=False))
    stack.follow(lambda seen: (prior_output, pose))
    memory = ObstacleMemory(ROBOT, GuardSettings(predict=False))
    base = Base(ROBOT, pose_along(scenario.route, 0), benchmark_errors(rng))
    prior = OraclePrior(scenario.route, rng)
    reached = 0.0  # m along the expert's way
    deadline = _PATIENCE
    for count in range(_LONGEST_DRIVE):
        pose = base.true_pose
        prior_output = prior.guide(pose)
        if prior_output.arrived:
            return
        progress = progress_along(sampler.detour, pose.position)
        if progress > reached + _STRIDE:
            reached = progress
            deadline = count + _PATIENCE
        pairs = sampler.pairs_at(pose)
        if pairs is None and prior_output.goal_proximity > 0.5:
            return
        if pairs is None or count > deadline:
            reached = max(reached, progress) + _STRIDE
            deadline = count + _PATIENCE
            base = Base(ROBOT, pose_along(sampler.detour, reached), benchmark_errors(rng))
            continue

        perfect, frame = sensor.observe(scenario.world, pose, count * PRIOR_PERIOD)
        memory.update(frame, pose)
        remembered = pose.to_body(memory.places)
        if rng.random() < _share_kept(scenario.plan.clearance_at(pose.advanced(0.6, 0).position)):
            yield frame, FreeSpace(perfect, remembered=remembered), pairs

        driver.obstacles = remembered if uses_memory else None
        step = stack.step(Observation(pose=pose, stamp=frame.stamp, depth=frame))
        base.command(step.linear, step.angular)
        for _ in range(round(PRIOR_PERIOD / CONTROL_PERIOD)):
            base.advance(CONTROL_PERIOD)


def _share_kept(clearance_ahead: Array) -> float:
    """Frames on open floor are many, alike and easy."""
    return float(np.interp(clearance_ahead, (0.6, 0.9), (1.0, 0.4)))
