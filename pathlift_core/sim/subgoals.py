"""A route on which only the policy steers, to measure that policy.

The true pose chooses each subgoal and declares arrival. Nothing turns the robot back to the route.
"""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import points_at
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.checked_policy import CheckedPolicy
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.interface import Subgoal
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.drive import BlindGuide
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.simulation import KEYFRAME_SPACING, Simulation
from pathlift_core.stack import Guide
from pathlift_core.types import Observation, PriorOutput, Status

_NODES_AHEAD = 3  # to the subgoal
_ASTRAY = 2.0  # m from the route, at which a robot has lost it; a way round lies within 1.1 m


class _Referee:
    """Knows how far along the route the robot is, and ends the drive of one that has left it."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.oracle = OraclePrior(simulation.scenario.route, np.random.default_rng(0))

    def judged(self, ask: Callable[[], PriorOutput]) -> PriorOutput:
        here = self._simulation.base.true_pose
        verdict = self.oracle.guide(here)
        if verdict.arrived:
            return verdict
        due = points_at(self._simulation.scenario.route, self.oracle.progress)
        if math.dist(due, here.position) > _ASTRAY:
            return PriorOutput(reason=Status.LOST)
        return replace(ask(), goal_proximity=verdict.goal_proximity)


def straight_guide(simulation: Simulation) -> Guide:
    """The floor: a policy that always answers "straight ahead"."""
    referee = _Referee(simulation)
    return BlindGuide(lambda: referee.judged(lambda: PriorOutput(np.array([[[1.0, 0.0]]]))))


def subgoal_guide(simulation: Simulation, policy: CheckedPolicy) -> Guide:
    scenario, rig = simulation.scenario, simulation.rig
    referee = _Referee(simulation)
    context = FrameBuffer[Observation](PRIOR_PERIOD, policy.policy.frame_count)
    nodes = _nodes(scenario)
    answer = PriorOutput(), Pose()

    @cache
    def taught(node: int) -> tuple[Array, Pose]:
        pose = pose_along(scenario.route, nodes[node])
        rng = np.random.default_rng([simulation.seed, node])
        return render_rgb(scenario.taught_world, pose, rig.colour_camera, rig.mount, rng), pose

    def ask() -> PriorOutput:
        passed = bisect(nodes, referee.oracle.progress) - 1
        image, pose = taught(min(passed + _NODES_AHEAD, len(nodes) - 1))
        there = pose.relative_to(simulation.base.true_pose)
        subgoal = Subgoal(image, there if policy.policy.needs_goal_pose else None)
        return policy.toward(subgoal, context.frames())

    def guide(seen: Observation) -> tuple[PriorOutput, Pose]:
        nonlocal answer
        if context.add(seen.stamp, seen):
            answer = referee.judged(ask), seen.odometry or Pose()
        return answer

    return guide


def _nodes(scenario: Scenario) -> list[float]:
    """Metres along the route to each image that the recorder would take."""
    nodes, last = [], None
    for along in np.arange(0, scenario.length, 0.05).tolist():
        if KEYFRAME_SPACING.is_due(last, pose := pose_along(scenario.route, along)):
            nodes.append(along)
            last = pose
    return [*nodes, scenario.length]
