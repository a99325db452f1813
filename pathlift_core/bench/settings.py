"""What a benchmark run drives in. Its fixed difficulty is here and in `sim`."""

import math
from dataclasses import replace
from functools import cache

from pydantic import Field, model_validator

from pathlift_core.bench.quick_prior import quick_prior
from pathlift_core.bench.runner import TrialSeeds
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.priors import Policy
from pathlift_core.priors.checked_policy import CheckedPolicy
from pathlift_core.priors.choice import PolicySettings
from pathlift_core.sim.barn_world import BARN_RADIUS
from pathlift_core.sim.depth_sources import DepthSourceSettings
from pathlift_core.sim.drive import image_guide, route_guide, wander_guide
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.simulation import POLICY_CAMERA, Rig, Simulation
from pathlift_core.sim.subgoals import straight_guide, subgoal_guide
from pathlift_core.sim.world_source import WorldSource, is_barn
from pathlift_core.stack import Guide

ROBOT = Robot(radius=0.3, height=1.1, max_speed=0.4, max_turn_rate=1.0)
CAMERA_HEIGHTS = (0.25, 1.0)  # m
ROUTE = "route"
STRAIGHT = "straight"
POLICY_TIMEOUT = 60.0  # s; simulated time waits for the policy
DEPTH_CAMERA = PinholeCamera.from_fov(112, 112, math.pi / 2)


class BenchSettings(TrialSeeds, WorldSource, DepthSourceSettings, LifterSettings):
    prior: str = Field(
        default=ROUTE, description="route (privileged), features, or a learned prior's file"
    )
    explore: bool = Field(
        default=False, description="With no goal, until contact; in place of route, a blind course"
    )
    policy: bool = Field(
        default=False,
        description="Measure the --prior: only it steers, to subgoals that the true pose picks",
    )
    free: bool = Field(default=False, description="Put no obstacles on the routes")
    sensor_height: float = Field(
        default=0.0, ge=0, le=1.1, description="In place of one drawn for each trial, m"
    )

    @model_validator(mode="after")
    def _has_subgoals(self) -> "BenchSettings":
        if self.policy and self.explore:
            raise ValueError("--policy drives to subgoals, and --explore has none")
        return self

    def simulation(self, trial: int) -> Simulation:
        rng = self.rng(trial)
        is_small = is_barn(self.file(trial))
        robot = ROBOT.model_copy(update={"radius": BARN_RADIUS}) if is_small else ROBOT
        scenario = self.scenario(rng, robot, trial)
        if self.free:
            scenario = Scenario.clear(scenario.taught_world, scenario.route, robot)
        drawn = rng.uniform(*CAMERA_HEIGHTS)
        rig = self.fitted(Rig(robot, Mount(z=self.sensor_height or drawn), DEPTH_CAMERA))
        if self.policy or (self.prior != ROUTE and not _navigator(self.prior).needs_calibration):
            rig = replace(rig, colour_camera=POLICY_CAMERA)
        return Simulation(scenario, rig, int(rng.integers(2**63)), self.people)

    def guide(self, simulation: Simulation, policy: Policy | None = None) -> Guide:
        """`policy` takes the place of the prior's own."""
        if self.prior == ROUTE:
            return wander_guide(simulation) if self.explore else route_guide(simulation)
        if self.prior == STRAIGHT:
            return straight_guide(simulation)
        if self.policy:
            timeout = POLICY_TIMEOUT if PolicySettings(prior=self.prior).is_external else None
            return subgoal_guide(simulation, CheckedPolicy(policy or _policy(self.prior), timeout))
        navigator = _navigator(self.prior)
        if policy:
            navigator = Navigator(navigator.settings, policy)
        return image_guide(simulation, navigator, self.explore)

    @property
    def prior_name(self) -> str:
        if self.prior == ROUTE:
            return "a blind course" if self.explore else "route (privileged)"
        return str((_policy if self.policy else _navigator)(self.prior))


def _policy(prior: str) -> Policy:
    policy = quick_prior(prior)
    if policy is None:
        raise ValueError(f"--policy needs a learned --prior, and {prior} is none")
    return policy


@cache
def _navigator(prior: str) -> Navigator:
    return Navigator(NavigatorSettings(prior=prior, policy_timeout=POLICY_TIMEOUT))
