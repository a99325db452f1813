"""A learned prior's own answers, as priors to train the lifter on (§3.3)."""

from functools import cache

from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import canonicalise
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.learned.policy import NetworkPolicy
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.simulation import KEYFRAME_SPACING, POLICY_CAMERA
from pathlift_core.train.demonstrations import ROBOT, random_mount
from pathlift_core.train.recipe import PRIORS_PER_FRAME


class LearnedPriors:
    """In one scenario, through one colour camera."""

    def __init__(self, policy: NetworkPolicy, scenario: Scenario, rng: Generator) -> None:
        self._policy = policy
        self._scenario = scenario
        self._rng = rng
        self._mount = random_mount(rng)
        self._node = cache(self._taught_image)
        policy.reset(int(rng.integers(2**63)))

    def at(self, pose: Pose, progress: float) -> list[Array]:
        """Canonical priors toward the next few nodes, for a robot that has come straight here."""
        step = PRIOR_PERIOD * ROBOT.max_speed
        world = self._scenario.world
        past = (pose.advanced(-back * step, 0) for back in range(self._policy.frame_count)[::-1])
        frames = [render_rgb(world, then, POLICY_CAMERA, self._mount, self._rng) for then in past]
        nearest = round(progress / KEYFRAME_SPACING.node_distance)
        goals = [self._node(nearest + 1 + ahead) for ahead in range(PRIORS_PER_FRAME)]
        waypoints = self._policy.predict(frames, goals, samples=1).waypoints
        return [canonicalise(samples[0].astype(float)) for samples in waypoints]

    def _taught_image(self, node: int) -> Array:
        scenario = self._scenario
        pose = pose_along(
            scenario.route, min(node * KEYFRAME_SPACING.node_distance, scenario.length)
        )
        return render_rgb(scenario.taught_world, pose, POLICY_CAMERA, self._mount, self._rng)
