"""A few tuning trials of each hazard suite, and the cases that the suites do not draw."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scenes import STRAIGHT, block, frame_of, wall

from pathlift_core import Mount, Pilot, Robot, Status
from pathlift_core.bench.hazards import HazardSettings, barn_score, drive_hazard
from pathlift_core.bench.methods import FixedScale
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim import hazards
from pathlift_core.sim.drive import Driver, route_guide
from pathlift_core.sim.hazard_simulation import HazardSimulation
from pathlift_core.sim.simulation import Outcome
from pathlift_core.sim.terrain import Terrain

TUNING = HazardSettings(tuning=True)


def drive(hazard, lifter):
    return drive_hazard("", 0, HazardSimulation(hazard, 0), lifter)


@pytest.mark.parametrize(
    ("name", "trial"),
    [
        ("drops", 13),
        ("ramps", 1),
        ("blind", 0),
        ("tall", 1),
        ("leaders", 0),
        ("walkers", 0),
        ("surfaces", 1),
    ],
)
def test_a_trial_passes(name, trial):
    result, trail = drive_hazard(name, trial, TUNING.simulation(name, trial), None)
    assert result.passed
    assert trail[:, 0].max() > 1


@pytest.mark.long
@pytest.mark.parametrize("trial", [0, 1])
@pytest.mark.parametrize(
    "name", ["drops", "ramps", "blind", "tall", "leaders", "surfaces", "new-goals"]
)
def test_the_first_trials_pass_whatever_they_draw(name, trial):
    assert drive_hazard(
        name, trial, HazardSettings(tuning=True, seed=1).simulation(name, trial), None
    )[0].passed


def test_the_end_of_a_wall_that_slides_out_of_view_is_nobody():
    simulation = HazardSettings(seed=6).simulation("corners", 2)
    driver = Driver(simulation, Pilot(simulation.rig.robot), route_guide(simulation))
    while simulation.time < 6:
        driver.tick()
        assert not driver.stack.pilot.debug.movers
    assert simulation.base.true_pose.x > 1.6


def test_a_shallow_edge_at_the_foot_of_the_view_is_not_forgotten():
    simulation = HazardSettings(seed=8).simulation("drops", 58)
    assert drive_hazard("drops", 58, simulation, None)[0].passed


def test_a_robot_that_drives_on_regardless_falls():
    simulation = TUNING.simulation("drops", 13)
    while simulation.verdict(False) is None:
        simulation.base.command(0.4, 0)
        simulation.tick()
    assert simulation.verdict(False) is Outcome.FELL


@pytest.mark.parametrize("tells_velocity", [False, True])
def test_it_stops_for_a_wall_from_full_speed(lifter, tells_velocity):
    robot = Robot(radius=0.25, max_speed=1.5)
    hazard = hazards.hazard_in([(0, 0), (11, 0)], hazards.room(-1, 8, 3), robot=robot)
    simulation = HazardSimulation(replace(hazard, tells_velocity=tells_velocity, extra_time=-8), 0)
    result, trail = drive_hazard("", 0, simulation, lifter)
    assert result.outcome is Outcome.TIMED_OUT
    assert np.diff(trail[:, 0]).max() > 0.1
    assert 7 < trail[:, 0].max() < 7.75


def test_a_long_robot_takes_a_corner_that_it_could_not_turn_round_in(lifter):
    walls = [
        [(-1, -0.5), (3.5, -0.5), (3.5, 4)],
        [(-1, 0.5), (2.5, 0.5), (2.5, 4)],
        [(0, 4), (5, 4)],
    ]
    hazard = hazards.hazard_in([(0, 0), (3, 0), (3, 2.5)], walls, robot=hazards.long_robot(0.45))
    assert drive(hazard, lifter)[0].outcome is Outcome.ARRIVED


def test_a_long_robot_reverses_out_of_a_deep_bay_only_if_it_may(lifter):
    bay = [(2, 0.47), (5.2, 0.47), (5.2, -0.47), (2, -0.47)]
    walls = [*hazards.room(-2, 9, 6), bay]
    hazard = hazards.hazard_in([(0, 0), (7.2, 0)], walls, robot=hazards.long_robot(0.45))
    assert drive(replace(hazard, reverse=5, extra_time=60), lifter)[0].outcome is Outcome.ARRIVED
    result, trail = drive(replace(hazard, extra_time=4), lifter)
    assert result.status.startswith(Status.BLOCKED)
    assert trail[-1, 0] > trail[:, 0].max() - 0.05 > 4


def test_a_ramp_that_is_shorter_than_the_blind_range_is_driven(lifter):
    terrain = Terrain.of(Pose(2.5), (0.7, 0.11))
    walls = hazards.room(-1, 7, 2)
    hazard = hazards.hazard_in([(0, 0), (5, 0)], walls, terrain=terrain, mount=Mount(z=0.6))
    assert drive(hazard, lifter)[0].outcome is Outcome.ARRIVED


@pytest.mark.parametrize("top", [0.28, 0.9])
def test_it_does_not_drive_at_a_box_that_is_too_near_to_be_measured(top):
    frame = frame_of(block(0.6, 0, 0.2, 0.5, top=top), wall(5))
    frame.depth[frame.depth < 0.6] = np.nan
    step = Pilot(Robot(radius=0.25), FixedScale(1.8)).step(STRAIGHT, frame, (0, 0, 0))
    assert (step.linear, step.code is Status.DRIVING) == (0, False)


@pytest.mark.parametrize(("creep", "code"), [(0.005, Status.BLOCKED), (0, Status.STALLED)])
def test_a_robot_that_gets_nowhere_says_why_and_keeps_trying(creep, code):
    pilot = Pilot(Robot(), FixedScale(1.8))
    frame = frame_of(wall(5))
    steps = [pilot.step(STRAIGHT, replace(frame, stamp=t), (creep * t, 0, 0)) for t in range(13)]
    assert [step.code for step in steps[9::3]] == [Status.DRIVING, code]
    assert ("no progress" in steps[-1].status, steps[-1].linear > 0) == (bool(creep), True)
    assert pilot.step(STRAIGHT, replace(frame, stamp=13), (0.4, 0, 0)).code is Status.DRIVING


def test_barns_score_is_clipped_as_in_the_challenge():
    scores = [barn_score(Outcome.ARRIVED, time, 10) for time in (6, 20, 100)]
    assert scores == [0.5, 0.25, 0.125]
    assert barn_score(Outcome.CONTACT, 20, 10) == 0


def test_the_command_writes_its_results_and_refuses_other_difficulty(pathlift):
    status, output = pathlift("bench --hazards Surfaces --trials 1 --tuning --workers 1")
    assert (status, "1 of 1" in output) == (0, True)
    (trial,) = json.loads(Path("out/bench/hazards.json").read_text())["trials"]
    assert math.isclose(trial["distance"], 7, abs_tol=1.5)
    assert "leave out --people" in pathlift("bench --hazards --people 2")[1]
    assert "BARN worlds" in pathlift("bench --hazards barn --out other")[1]
