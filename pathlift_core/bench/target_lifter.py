"""Drives the network's training target c* itself, to show what any network could learn."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.lift.candidates import select_target
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.sim.simulation import Simulation
from pathlift_core.train.expert import EXPERT_REACH, Expert
from pathlift_core.train.recipe import DataRecipe


class TargetLifter:
    """Privileged: as in training, it has perfect depth and an expert who knows the floor plan."""

    has_memory = True

    def __init__(self, simulation: Simulation, recipe: DataRecipe) -> None:
        self._simulation = simulation
        self._limits = recipe.admissibility
        self._expert = Expert(simulation.scenario, recipe.caution)

    def lift(self, prior: Array, frame: DepthFrame, *, obstacles: Array | None = None) -> Array:
        space = FreeSpace(self._simulation.perfect_depth(), remembered=obstacles)
        expert = self._expert.path_from(self._simulation.base.true_pose)
        ways = [EXPERT_REACH * one if expert is None else expert for one in prior]
        pairs = zip(prior, ways, strict=True)
        return np.array([select_target(*pair, space, self._limits) for pair in pairs])
