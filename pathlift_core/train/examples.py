"""Training examples: a depth frame, priors, and the target c* of each."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import (
    HORIZON,
    arc_lengths,
    canonicalise,
    points_at,
    progress_along,
)
from pathlift_core.geometry.poses import Pose, rotate, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift import free_space, tokens
from pathlift_core.lift.body_tokens import BODY_SIZE, USUAL_BODY
from pathlift_core.lift.candidates import Admissibility, select_target
from pathlift_core.lift.memory_tokens import SECTORS, nearest_by_sector
from pathlift_core.priors import load_prior
from pathlift_core.priors.choice import prior_file
from pathlift_core.priors.prior import bend_toward
from pathlift_core.sim.floor_plan import CELL
from pathlift_core.sim.oracle_prior import HEADING_NOISE, LOOKAHEAD
from pathlift_core.sim.scenario import Scenario, make_scenario, pose_along
from pathlift_core.train.cameras import RandomSensor
from pathlift_core.train.expert import EXPERT_REACH, Expert
from pathlift_core.train.learned_priors import LearnedPriors
from pathlift_core.train.recipe import PRIORS_PER_FRAME, DataRecipe

EXAMPLE = np.dtype(
    [
        ("patches", np.float16, (tokens.GRID**2, tokens.PATCH_TOKEN_SIZE)),
        ("priors", np.float32, (PRIORS_PER_FRAME, HORIZON, 2)),
        ("targets", np.float32, (PRIORS_PER_FRAME, HORIZON, 2)),
        ("clearance", np.uint8, tuple(side // 2 for side in free_space.SHAPE)),  # cm
        ("memory", np.float16, (SECTORS, 2)),
        ("body", np.float32, (BODY_SIZE,)),  # m beyond the usual
    ]
)
_FRAMES_PER_SCENARIO = 100
_STRAY_SHARE = 0.35

_Pairs = list[tuple[Array, Array]]  # (canonical prior, expert)
_Situation = tuple[Pose, _Pairs]
View = tuple[DepthFrame, free_space.FreeSpace, _Pairs]
Example = tuple[Array, ...]  # the fields of EXAMPLE


def example_of(
    frame: DepthFrame, space: free_space.FreeSpace, pairs: _Pairs, limits: Admissibility
) -> Example:
    """With c* for its targets, and the usual body."""
    priors = [prior for prior, _ in pairs]
    targets = [select_target(*pair, space, limits) for pair in pairs]
    return packed(frame, priors, targets, space, space.remembered, np.zeros(BODY_SIZE))


def packed(
    frame: DepthFrame,
    priors: list[Array],
    targets: list[Array],
    space: free_space.FreeSpace,
    remembered: Array,
    body: Array,
) -> Example:
    blocks = space.clearance.reshape(free_space.SHAPE[0] // 2, 2, -1, 2)
    clearance = np.rint(100 * blocks.mean(axis=(1, 3)))
    paths = np.array(priors), np.array(targets)
    return tokens.patch_tokens(frame), *paths, clearance, nearest_by_sector(remembered), body


def generate_views(recipe: DataRecipe, rng: Generator) -> Iterator[View]:
    """What a faulty sensor reports, what a perfect one would show, and (prior, expert) pairs."""
    for sampler in samplers(recipe, rng, lambda: (make_scenario(rng, USUAL_BODY), USUAL_BODY)):
        for _ in range(_FRAMES_PER_SCENARIO):
            yield sampler.view(*sampler.draw())


def samplers(
    recipe: DataRecipe, rng: Generator, new_scenario: Callable[[], tuple[Scenario, Robot]]
) -> Iterator["SceneSampler"]:
    policy = load_prior(prior_file(recipe.prior), "cpu") if recipe.prior else None
    while True:
        scenario, robot = new_scenario()
        learned = LearnedPriors(policy, scenario, rng) if policy else None
        yield SceneSampler(scenario, robot, recipe, learned, rng)


class SceneSampler:
    """Where a robot may find itself, what its prior says there, and what an expert would do."""

    def __init__(
        self,
        scenario: Scenario,
        robot: Robot,
        recipe: DataRecipe,
        learned: LearnedPriors | None,
        rng: Generator,
    ) -> None:
        self.scenario = scenario
        self.robot = robot
        self._recipe = recipe
        self.learned = learned
        self._rng = rng
        plan = scenario.plan
        self.expert = Expert(scenario, recipe.caution, robot.radius)
        self.detour = self.expert.way_round
        self._stray_places = plan.corner + np.argwhere(plan.clearance > robot.radius + 0.03) * CELL

    def view(self, pose: Pose, pairs: _Pairs) -> View:
        sensor, world = RandomSensor(self._recipe, self._rng), self.scenario.world
        perfect = sensor.perfect(world, pose)
        return sensor.frame(world, pose, perfect=perfect), free_space.FreeSpace(perfect), pairs

    def anywhere(self) -> Pose:
        x, y = self._rng.choice(self._stray_places)
        return Pose(x, y, self._rng.uniform(-math.pi, math.pi))

    def draw(self) -> _Situation:
        if self._rng.random() < _STRAY_SHARE:
            return self.anywhere(), trusted_priors(self._rng)
        while (situation := self._on_route()) is None:
            pass
        return situation

    def _on_route(self) -> _Situation | None:
        """The expert knows the way round; the prior only knows the route."""
        rng = self._rng
        route = self.scenario.route
        followed = self.detour if rng.random() < 0.65 else route
        distance = rng.uniform(0, arc_lengths(followed)[-1])
        if rng.random() < 0.5:
            obstacle = rng.choice(self.scenario.obstacles)
            distance = max(0.0, progress_along(followed, obstacle) - rng.uniform(-0.4, 2.2))
        ideal = pose_along(followed, distance)
        x, y = ideal.to_world(np.array([0, rng.normal(0, 0.18)]))
        pose = Pose(x, y, ideal.yaw + rng.normal(0, 0.6 if rng.random() < 0.2 else 0.25))
        expert = self.expert.path_from(pose)
        if expert is None or self.scenario.plan.touches(pose):
            return None
        progress = progress_along(route, pose.position)
        if self.learned and rng.random() < self._recipe.prior_share:
            return pose, [(prior, expert) for prior in self.learned.at(pose, progress)]
        return pose, [(prior, expert) for prior in noisy_priors(pose.to_body(route), progress, rng)]


def noisy_priors(
    way: Array,
    progress: float,
    rng: Generator,
    lookahead: float = LOOKAHEAD,
    noise: float = HEADING_NOISE,
) -> Iterator[Array]:
    """Canonical priors that bend toward a body-frame polyline, ahead of `progress` metres."""
    for _ in range(PRIORS_PER_FRAME):
        target = points_at(way, progress + lookahead * rng.uniform(0.75, 1.2))
        yield canonicalise(rotate(_shaped(target, rng), rng.normal(0, noise)))


def trusted_priors(rng: Generator) -> _Pairs:
    """Priors that head any way, with an expert who simply follows them."""
    pairs = []
    for _ in range(PRIORS_PER_FRAME):
        bearing = rng.uniform(-math.pi, math.pi) if rng.random() < 0.1 else rng.normal(0, 0.4)
        prior = canonicalise(_shaped(unit_vector(bearing), rng))
        pairs.append((prior, EXPERT_REACH * prior))
    return pairs


def _shaped(target: Array, rng: Generator) -> Array:
    """A line, a curve or a wavering curve to the target, as different policies draw them."""
    waypoints = bend_toward(target, lead=max(0.0, rng.uniform(-0.25, 0.55)))
    if rng.random() < 0.2:
        waypoints += rng.normal(0, 0.015 * np.linalg.norm(target), (8, 2)).cumsum(axis=0)
    return waypoints
