"""Practice behind the planner, its expert, and the body's size."""

from itertools import islice

import numpy as np
import pytest
import torch
from scenes import ROBOT, STRAIGHT, block, frame_of, scan_of, simulation_of, wall, world_of

from pathlift_core import Lifter, Mount, Pilot, Robot
from pathlift_core.geometry.paths import from_origin, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.lift.body_tokens import body_offsets
from pathlift_core.lift.export import load_network, save_network
from pathlift_core.lift.lifter import weights_path
from pathlift_core.lift.torch_runtime import TorchRuntime
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.train.examples import EXAMPLE
from pathlift_core.train.planner_expert import PlannerExpert
from pathlift_core.train.practice import practice_examples
from pathlift_core.train.recipe import DataRecipe

AHEAD = np.linspace((0, 0), (3, 0), 16)


def expert_path(*hidden, robot=ROBOT, line=AHEAD, bend=0.7):
    """And its least gap to the things, of which the scanner has shown none."""
    plan = simulation_of(*hidden, wall(6), robot=robot).scenario.plan
    seen = ObstacleMemory(robot).update(scan_of(world_of(wall(6)), Pose(), Mount(z=0.2), 0), Pose())
    expert = PlannerExpert(plan, robot, bend)
    path = expert.path(seen, expert.obstacles_near(Pose()), line)
    return path, min(plan.gap(place, 2) for place in resample(from_origin(path), 0.05))


@pytest.mark.parametrize("radius", [0.15, 0.35])
def test_the_expert_goes_round_an_unseen_box_by_the_bodys_own_width(radius):
    path, gap = expert_path(block(1.5, 0), robot=Robot(radius=radius))
    assert path[-1, 0] > 1.4
    assert radius + 0.05 < gap < radius + 0.3


def test_the_expert_stops_short_of_a_wall():
    path, gap = expert_path(wall(0.7))
    assert (path[-1, 0] < 0.35, gap > ROBOT.radius) == (True, True)


def test_the_expert_spreads_a_turn_and_ends_on_the_line():
    line = AHEAD @ np.array([(0.94, 0.34), (0, 0)])
    gentle, sharp = (expert_path(line=line, bend=bend)[0] for bend in (0.7, 0))
    assert 0 < gentle[3, 1] < 0.6 * sharp[3, 1]
    assert gentle[-1] == pytest.approx(sharp[-1], abs=0.06)


@pytest.mark.parametrize(
    "switches",
    [
        {"expert": "planner", "guarded_share": 1, "scan_share": 1, "line_share": 1},
        {"expert": "planner", "stereo_share": 1, "varied_prior_share": 1, "speed_share": 1},
        {"expert": "candidates", "prior": "small-vint"},
    ],
    ids=len,
)
def test_a_practising_robot_drives_and_is_shown_ways_that_are_clear(switches):
    recipe = DataRecipe(
        driver="memory", image_size=48, lidar_share=0, body_share=1, hall_share=1, **switches
    )
    examples = practice_examples(recipe, np.random.default_rng(3))
    driven = np.fromiter(islice(examples, 5, 30), EXAMPLE)
    assert len(np.unique(driven["body"], axis=0)) == 1
    assert driven["body"].all()
    assert driven["memory"].any()
    assert np.median(np.linalg.norm(driven["targets"][:, 0, -1], axis=1)) > 1.5
    cells = ((driven["targets"][:, 0] - (-1.2, -3.2)) / 0.08).astype(int)
    gaps = driven["clearance"][np.arange(25)[:, None], cells[..., 0], cells[..., 1]] / 100
    assert 0.3 + driven["body"][0, 0] - 0.06 < gaps.min() < 0.9


def test_the_body_begins_with_no_effect_and_reaches_the_network_from_the_pilot(tmp_path):
    old = Lifter.load("compact")
    config = load_network(weights_path("compact")).config.model_copy(update={"body": True})
    network = load_network(weights_path("compact"), config=config)
    frame, small, file = frame_of(block(1.5, 0.5)), Robot(radius=0.15), tmp_path / "w.safetensors"
    save_network(network, file)
    expected = old.lift(STRAIGHT, frame)
    assert np.array_equal(old.sized_for(small).lift(STRAIGHT, frame), expected)
    assert Lifter.load(file).sized_for(small).lift(STRAIGHT, frame) == pytest.approx(
        expected, abs=1e-5
    )

    with torch.no_grad():
        network.anchors[0].weight[:, -2:] = 0.1
    save_network(network, file)
    new = Lifter.load(file)
    path = new.sized_for(small).lift(STRAIGHT, frame)
    assert np.abs(path - new.lift(STRAIGHT, frame)).max() > 0.01
    eager = Lifter(TorchRuntime(file, "cpu"), small)
    assert eager.lift(STRAIGHT, frame) == pytest.approx(path, abs=1e-4)
    step = Pilot(small, new, guard=False).step(STRAIGHT, frame, Pose())
    assert step.path == pytest.approx(path, abs=1e-4)


def test_a_long_body_is_told_by_its_width():
    robot = Robot(footprint=[(0.5, 0.2), (-0.4, 0.2), (-0.4, -0.2), (0.5, -0.2)], height=0.7)
    assert body_offsets(robot) == pytest.approx((-0.1, -1.0))
