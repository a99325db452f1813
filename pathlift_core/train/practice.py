"""Examples from the states that a lifter drives itself into (DAgger)."""

from collections.abc import Iterator
from itertools import islice

from numpy.random import Generator

from pathlift_core.control.tracker import CONTROL_PERIOD
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import progress_along
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.lift.lifter import Lifter
from pathlift_core.pilot import Pilot
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.priors.route import RoutePrior
from pathlift_core.sim.base import Base
from pathlift_core.sim.scenario import make_scenario, pose_along
from pathlift_core.train.cameras import observe
from pathlift_core.train.examples import ROBOT, Situations, View
from pathlift_core.train.open_ground import open_ground

_RUN_UP = (1.5, 2.5)  # m before an obstacle
_DRIVE_FRAMES = 34
_OTHER_FRAMES = 25  # for each obstacle, drawn as in a first training, so that nothing is unlearned
_OPEN_FRAMES = 25  # for each building


def practise(lifter: Lifter, size: int, rng: Generator) -> Iterator[View]:
    while True:
        yield from islice(open_ground(size, rng), _OPEN_FRAMES)
        situations = Situations(make_scenario(rng, ROBOT), rng)
        scenario = situations.scenario
        for obstacle in scenario.obstacles:
            for _ in range(2):
                start = max(0.0, progress_along(scenario.route, obstacle) - rng.uniform(*_RUN_UP))
                yield from _drive(lifter, situations, start, size, rng)
            for _ in range(_OTHER_FRAMES):
                pose, pairs = situations.draw()
                perfect, reported = observe(scenario.world, pose, size, rng)
                yield reported, FreeSpace(perfect), pairs


def _drive(
    lifter: Lifter, situations: Situations, start: float, size: int, rng: Generator
) -> Iterator[View]:
    """With no guard, from `start` metres along the route, past an obstacle or into it."""
    scenario, pilot = situations.scenario, Pilot(ROBOT, lifter, guard=False)
    base = Base(ROBOT, pose_along(scenario.route, start), rng)
    prior = RoutePrior(scenario.route, rng, start)
    for count in range(_DRIVE_FRAMES):
        pose = base.true_pose
        guidance, pairs = prior.guide(pose), situations.pairs_at(pose)
        if guidance.arrived or pairs is None:
            return
        perfect, reported = observe(scenario.world, pose, size, rng)
        yield reported, FreeSpace(perfect), pairs
        frame = DepthFrame(reported.depth, reported.camera, reported.mount, count * PRIOR_PERIOD)
        step = pilot.step(guidance, frame, pose)
        base.command(step.linear, step.angular)
        for _ in range(round(PRIOR_PERIOD / CONTROL_PERIOD)):
            base.advance(CONTROL_PERIOD)
