"""A policy that an installed package offers, behind the map's localiser, the lift and the guard."""

import math
import sys

import numpy as np
import pytest
from loop_scene import simulation_at

from pathlift_core import Pilot, Status
from pathlift_core.navigator import Navigator, NavigatorSettings, PriorLoop
from pathlift_core.sim.missions import RIG

DOCK = (0.55, 0.05, 0.1)
PLUGIN = """
import numpy as np
from pathlift_core.priors import Policy

ASKED = []

class Homing(Policy):
    frame_count = 3

    def act(self, recent, subgoal):
        ASKED.append((recent, subgoal))
        return [subgoal.pose.position] if subgoal.pose else [(1, 0.25)]

class Posing(Homing):
    needs_goal_pose = True

class Fixed(Policy):
    answer = [(1, 1)]

    def act(self, recent, subgoal):
        if isinstance(self.answer, BaseException):
            raise self.answer
        return self.answer

class Broken(Policy):
    def __init__(self):
        raise RuntimeError("no CUDA")

class Stranger:
    pass
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "my_policies.py").write_text(PLUGIN)
    (info := tmp_path / "my_policies-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-policies\nVersion: 1\n")
    names = ("Homing", "Posing", "Fixed", "Broken", "Stranger")
    lines = [f"{name.lower()} = my_policies:{name}" for name in names]
    (info / "entry_points.txt").write_text("\n".join(["[pathlift.policies]", *lines]))
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("my_policies")
    del sys.modules["my_policies"]


def loop_of(prior, route):
    navigator = Navigator(NavigatorSettings(prior=prior, policy_timeout=60))
    navigator.use(route)
    return PriorLoop(navigator)


def drive(loop, simulation, pilot, seconds):
    for _ in range(4 * seconds):
        seen = simulation.observe()
        step = pilot.step(loop.step(seen)[0], seen.depth, seen.pose)
        simulation.base.command(step.linear, step.angular)
        for _ in range(5):
            simulation.tick()
        assert simulation.contact is None
        if step.code is Status.ARRIVED:
            break
    return step


@pytest.mark.parametrize(("name", "steers_home"), [("Homing", False), ("posing", True)])
def test_it_arrives_by_name_and_comes_home(plugin, taught_loop, lifter, name, steers_home):
    loop, simulation = loop_of(name, taught_loop.folder), simulation_at(DOCK)
    pilot = Pilot(RIG.robot, lifter)
    for place in ("east", "dock"):
        plugin.ASKED.clear()
        loop.go_to(place, "dock" if place == "east" else None)
        assert drive(loop, simulation, pilot, 40).code is Status.ARRIVED
        assert math.dist(simulation.base.true_pose[:2], taught_loop.places[place][:2]) < 0.25
        # No image shows the way back, so there the map steers for a policy that needs one.
        assert (len(plugin.ASKED) > 25) == (place == "east" or steers_home)
        for recent, subgoal in plugin.ASKED:
            assert (len(recent), subgoal.image.shape[2]) == (3, 3)
            assert subgoal.pose.distance < 2


def test_the_policy_and_not_the_map_chooses_the_direction(plugin, taught_loop, lifter):
    """The route runs straight ahead, and the floor to its left is clear."""
    asides = []
    for left in (0.0, 0.4):
        plugin.Fixed.answer = [(1, left)]
        loop, simulation = loop_of("fixed", taught_loop.folder), simulation_at((0.55, 0, 0))
        loop.go_to("east", "dock")
        while loop.step(simulation.observe())[0].reason is Status.SEARCHING:
            assert simulation.ticks < 40  # It stands while it finds itself.
            for _ in range(5):
                simulation.tick()
        drive(loop, simulation, Pilot(RIG.robot, lifter), 4)  # past the strip at its start
        output = loop.step(simulation.observe())[0]
        assert output.distance_left == pytest.approx(3.7, abs=0.6)
        assert output.samples.tolist() == [[[1, left]]]
        asides.append(simulation.base.true_pose.yaw)
    assert asides[1] > asides[0] + 0.02


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (KeyError("goal"), "'goal'"),
        (SystemExit(), "tried to end the program"),
        ("left", "must hold real numbers"),
        (None, "must hold real numbers"),
        ([1, 2, 3], "must have shape"),
        ([(math.inf, 0)], "not finite"),
        (np.ones((5000, 2)), "over 1000 waypoints"),
    ],
    ids=range(7),
)
def test_a_failing_policy_stops_the_robot(plugin, taught_loop, lifter, answer, cause):
    plugin.Fixed.answer = answer
    loop, simulation = loop_of("fixed", taught_loop.folder), simulation_at(DOCK)
    loop.go_to("east", "dock")
    step = drive(loop, simulation, Pilot(RIG.robot, lifter), 2)
    assert (step.code, simulation.base.distance_driven) == (Status.BAD_PRIOR, 0)
    assert step.status.startswith("the policy Fixed has failed")
    assert cause in step.status


@pytest.mark.parametrize("has_topomap", [True, False])
def test_with_images_alone_it_is_still_given_a_subgoal(plugin, has_topomap):
    images = [simulation_at((x, 0, 0)).observe().image for x in (0.5, 1.0, 1.5, 2.0)]
    loop = loop_of("homing", images if has_topomap else [])
    loop.go_to(images[-1 if has_topomap else 1])
    output = loop.step(simulation_at(DOCK).observe())[0]
    assert output.samples.tolist() == [[[1, 0.25]]]
    shown = plugin.ASKED[0][1].image.astype(int)
    assert np.argmin([np.abs(shown - image).mean() for image in images]) in (1, 2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"prior": "broken"}, "cannot be made: RuntimeError: no CUDA"),
        ({"prior": "stranger"}, "must be a subclass"),
        ({"prior": "homming"}, "neither map, .*homing"),
        ({"prior": "homing", "localiser": "policy"}, "has no distance head"),
    ],
)
def test_a_policy_that_cannot_be_used_is_refused(plugin, settings, cause):
    with pytest.raises(ValueError, match=cause):
        Navigator(NavigatorSettings(**settings))


@pytest.mark.parametrize("localiser", ["map", "policy"])
def test_a_distance_head_remains_an_option_on_a_route_map(taught_loop, localiser):
    navigator = Navigator(NavigatorSettings(prior="small-vint", localiser=localiser))
    navigator.use(taught_loop.folder)
    assert navigator.needs_odometry == (localiser == "map")
    seen = simulation_at(DOCK).observe()
    output = navigator.mission(navigator.last_image(), seen, "dock").guide([seen])
    assert 0 <= output.confidence <= 1
    assert navigator.loaded_map.route.has_poses == (localiser == "map")
