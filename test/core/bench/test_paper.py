"""The suite that measures a policy, and the paper's tables."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scenes import ROBOT, block, simulation_of, wall

from pathlift_core import Pilot, Status
from pathlift_core.bench import paper
from pathlift_core.bench.methods import FixedScale, parse_method
from pathlift_core.bench.quick_prior import quick_prior
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.bench.statistics import summarise
from pathlift_core.bench.trial import run_trial
from pathlift_core.priors import Policy, load_prior
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.simulation import Outcome, Simulation


class ToThePose(Policy):
    needs_goal_pose = True

    def act(self, recent, subgoal):
        assert subgoal.image.shape == recent[-1].image.shape
        assert subgoal.pose.distance < 1.7
        return subgoal.pose.position[None]


@pytest.mark.parametrize("prior", ["straight", "route", "a policy"])
def test_only_the_policy_takes_the_robot_round_a_bend(prior):
    empty = simulation_of(wall(8))
    scenario = Scenario.clear(empty.scenario.world, np.array([(0, 0), (1.0, 0), (1, 2.5)]), ROBOT)
    rig = replace(empty.rig, colour_camera=empty.rig.colour_camera.resized(32))
    simulation = Simulation(scenario, rig, seed=0)
    guide = BenchSettings(policy=True, prior=prior).guide(simulation, ToThePose())
    result = run_trial(0, "", simulation, Pilot(ROBOT), guide, patience=1)[0]
    assert result.distance > 2
    assert (result.outcome is Outcome.ARRIVED) == (prior != "straight")
    assert (result.status == Status.LOST) == (prior == "straight")


def test_the_lifters_share_of_the_driving_is_counted():
    def drive(pilot, *things):
        simulation = simulation_of(*things, wall(7), length=3)
        return run_trial(0, "", simulation, pilot, BenchSettings().guide(simulation))[0]

    alone = drive(Pilot(ROBOT))
    assert alone.lifted == 0
    assert drive(Pilot(ROBOT, FixedScale(1.8), guard=False)).lifted == 1
    assert 0.1 < drive(Pilot(ROBOT, FixedScale(1.8)), block(1.6, 0)).lifted < 0.8

    # Trials that all agree still leave doubt.
    difference = summarise([alone] * 200, [alone] * 200)["paired"]["sr_difference"]
    assert difference == pytest.approx({"mean": 0, "low": -0.0137, "high": 0.0137}, abs=1e-4)


def test_tuning_keeps_the_best_value_of_each_setting_in_turn():
    def summary(method):
        tuning = parse_method(method).tuning
        arrivals = (tuning.half_width == 0.3) * (1 + (tuning.map_weight == 0.1))
        return {"sr": {"mean": arrivals}, "tr": {"mean": tuning.gain}, "spl": {"mean": 0}}

    best = paper.tuned("metricnav", lambda methods: [{one: summary(one) for one in methods}])
    assert best == "metricnav:half_width=0.3:map_weight=0.1:gain=2"


def test_a_table_is_tuned_on_other_trials_and_resumes(pathlift, monkeypatch):
    rows = {"fixed-scale@small-vint": "12.34", "lift@small-vint": "56.78"}
    monkeypatch.setitem(paper.TABLES, "1", paper.TABLES["1"]._replace(rows=rows))
    monkeypatch.setitem(paper._KNOBS, "fixed-scale", {"scale": (0.6,)})
    short = simulation_of(wall(5), length=0.7)
    short.rig = replace(short.rig, colour_camera=short.rig.colour_camera.resized(32))
    monkeypatch.setattr(BenchSettings, "simulation", lambda settings, trial: short)
    line = "bench --paper 1 --prior small-vint --trials 1 --tuning-trials 1 --workers 1 --tuning"
    status, output = pathlift(line)
    assert (status, output.count("| 56.78"), "1 free routes" in output) == (0, 2, True)
    assert Path("out/bench/tables-1.md").read_text() == output
    seeds = {
        path.parent.name: json.loads(path.read_text())["seed"]
        for path in Path("out/bench").glob("*free*/bench.json")
    }
    assert seeds == {"table-1-free": 0, "table-1-free-tuning": 1}
    kept = {path: path.stat().st_mtime_ns for path in Path("out").glob("*/*/trials/*/*.json")}
    assert len(kept) == 8
    assert pathlift(line)[1] == output
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_the_quick_prior_samples_as_the_plain_one(small_prior, rng):
    file, image = small_prior("small-nomad"), rng.integers(0, 255, (24, 32, 3), np.uint8)
    quick, plain = (
        policy.predict([image], [image, image[::-1]], 3).waypoints
        for policy in (quick_prior(str(file)), load_prior(file))
    )
    assert quick == pytest.approx(plain, abs=1e-3)


def test_every_row_names_a_method():
    assert all(parse_method(row) for table in paper.TABLES.values() for row in table.rows)
