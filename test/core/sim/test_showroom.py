from argparse import ArgumentParser
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from pathlift_core import Robot
from pathlift_core.cli.demo import add_arguments, demo_settings
from pathlift_core.sim import people
from pathlift_core.sim.animation import Animation
from pathlift_core.sim.demo import DEMO_MOUNT, DemoSettings, teaching_drive
from pathlift_core.sim.scenario import MARGIN, pose_along, way_round
from pathlift_core.viz.floor_plan import Occupancy


@pytest.fixture
def simulation():
    return DemoSettings(showroom=True).simulation(Robot(), DEMO_MOUNT)


@pytest.mark.parametrize(
    ("line", "is_showroom"),
    [
        ("", True),
        ("--paper --people 2", True),
        ("--seed 0", False),
        ("--depth stereo", False),
        ("--seed 3 --showroom", True),
    ],
)
def test_the_demos_drive_in_the_showroom_unless_told_otherwise(line, is_showroom):
    parser = ArgumentParser()
    add_arguments(parser)
    assert demo_settings(parser.parse_args(line.split())).showroom == is_showroom


def test_parcels_block_the_route_and_someone_walks_clear_of_everything(simulation):
    scenario, radius = simulation.scenario, Robot().radius
    assert scenario.plan.clearance_at(scenario.route).min() < radius
    assert way_round(scenario.plan, scenario.route, radius + MARGIN) is not None

    (walker,) = simulation.people.everyone
    for _ in range(2):
        trail = []
        for along in np.arange(0, scenario.length, 0.02):
            simulation.put_down(pose_along(simulation.scenario.route, along))
            simulation.tick()
            trail.append(walker.position)
        assert not walker.stops
        assert np.linalg.norm(trail[-1] - trail[0]) > 3
        assert scenario.plan.clearance_at(np.array(trail)).min() > people.RADIUS
        simulation.turn_back()


def test_the_animation_shows_the_learned_floor_in_a_small_file(simulation, tmp_path):
    animation = Animation(simulation, tmp_path / "demo.gif")
    for _ in islice(teaching_drive(simulation, animation), 31):
        simulation.tick()
    assert not simulation.people.everyone
    animation.save()
    # The whole demo has some 320 pictures. The first is stored whole, and takes about 25 kB.
    assert (animation.path.stat().st_size - 25e3) / 2 < 5e6 / 320

    def dark_pixels(cells):
        animation.learn(Occupancy(np.full((40, 40), cells, np.int8), (1.0, 0.0), 0.05))
        animation.end("taught")
        animation.save()
        with Image.open(animation.path) as gif:
            gif.seek(gif.n_frames - 1)
            return (np.array(gif.convert("L")) < 100).sum()

    assert dark_pixels(100) - dark_pixels(0) == pytest.approx((2 * 31.5) ** 2, rel=0.15)  # 2 m wide
