"""The shipped learned prior, in a world that it was not trained in."""

import numpy as np

from pathlift_core import Robot
from pathlift_core.geometry.poses import bearing_of
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings
from pathlift_core.sim.scenario import pose_along
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.simulation import POLICY_CAMERA
from pathlift_core.types import Observation


def test_it_steers_back_toward_its_goal(rng):
    scenario = DemoSettings().simulation(Robot(), DEMO_MOUNT).scenario
    navigator, corrections = Navigator(NavigatorSettings(prior="small-vint")), []

    def view(pose):
        return render_rgb(scenario.taught_world, pose, POLICY_CAMERA, DEMO_MOUNT, rng)

    for along in np.linspace(0, scenario.length - 1, 12):
        goal, pose = (
            view(pose_along(scenario.route, along + 0.5)),
            pose_along(scenario.route, along),
        )
        answers = [
            navigator.mission(goal, seen).guide([seen])
            for turn in (-0.3, 0.3)
            for seen in [Observation(view(pose.advanced(0, turn)), None, None)]
        ]
        corrections.append(np.subtract(*(bearing_of(one.samples[0, -1]) for one in answers)))
    assert np.mean(np.array(corrections) > 0.1) > 0.7
