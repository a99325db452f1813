"""c* as a method, MetricNet, MetricNav, and the prior on a frozen encoder."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scenes import ROBOT, block, frame_of, simulation_of, wall

from pathlift_core import Mount, Pilot
from pathlift_core.bench import metricnav, metricnet
from pathlift_core.bench.methods import FixedScale, parse_method
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.bench.trial import run_trial
from pathlift_core.common.parallel import Workers
from pathlift_core.geometry.poses import unit_vector
from pathlift_core.priors import Subgoal, load_prior
from pathlift_core.priors.learned.generative import waypoints_of
from pathlift_core.sim.simulation import Outcome

TUNING = metricnav.MetricSettings()


def drive(simulation, driver):
    return run_trial(0, "", simulation, driver, BenchSettings().guide(simulation))[0]


@pytest.mark.parametrize("method", ["target", "target-memory"])
def test_the_target_itself_goes_round_an_obstacle(method, tmp_path):
    simulation = simulation_of(block(2, 0.15), wall(5.5))
    contestant = parse_method(method).contestant(simulation, BenchSettings(), "route", tmp_path)
    result = drive(simulation, contestant.driver)
    assert (result.outcome, result.distance > 3.4) == (Outcome.ARRIVED, True)


@pytest.mark.parametrize(("top", "in_view"), [(2.0, True), (0.2, False)])
def test_a_contact_says_whether_the_last_frame_showed_it(top, in_view):
    simulation = simulation_of(block(2, 0, 0.2, 2, top=top), wall(5.5))
    simulation.rig = replace(simulation.rig, mount=Mount(z=0.9))
    result = drive(simulation, Pilot(ROBOT, FixedScale(1.8), guard=False))
    assert (result.outcome, result.hit_in_view, result.searched) == (Outcome.CONTACT, in_view, 0)


def test_the_guards_searches_are_counted():
    free, obstructed = (
        drive(simulation_of(*things, wall(7)), Pilot(ROBOT, FixedScale(1.8)))
        for things in ([], [block(2, 0)])
    )
    assert free.searched < 0.05
    assert 0.2 < obstructed.searched < 0.8


def test_metricnav_aims_with_the_largest_cluster(rng):
    bearings = np.concatenate([rng.normal(0.6, 0.02, 25), [-0.7] * 8, [0.0] * 7])
    samples = np.array([np.outer(np.arange(1, 9), unit_vector(bearing)) for bearing in bearings])
    assert metricnav.consensus(samples) == pytest.approx(unit_vector(0.6), abs=0.02)


@pytest.mark.parametrize("side", [1, -1])
def test_metricnavs_guidance_leads_away_from_an_obstacle_and_toward_the_goal(side):
    def shift(things, goal, steps_left=0):
        field = torch.tensor(metricnav.signed_distances(frame_of(*things)))
        guide = metricnav.guidance(field, torch.tensor(goal), torch.full((1, 1, 1), 0.15), TUNING)
        return float(waypoints_of(guide(torch.zeros(1, 8, 2), steps_left))[0, -1, 1])

    assert shift([block(1.2, 0.4 * side)], [1.0, 0]) * side < -0.2
    assert shift([], [0.7, 0.7 * side]) * side > 0.2
    assert shift([], [0.7, 0.7 * side], steps_left=3) == 0


def test_the_frozen_prior_exports_and_drives_both_rivals(pathlift, untrained_encoder, monkeypatch):
    encoder = untrained_encoder
    line = f"train --prior resnet-nomad --encoder {encoder} --buildings 1 --steps 3 --workers 1"
    assert pathlift(f"{line} --batch-frames 4 --out prior --dataset variants/views")[0] == 0
    assert not any(name.startswith("frozen") for name in load_file("prior/prior.safetensors"))
    policy = load_prior("prior/prior.safetensors", "cpu", encoder=encoder)
    simulation = simulation_of(block(2, 0.15), wall(5.5))
    seen = simulation.observe()
    assert policy.act([seen], Subgoal(seen.image)).shape == (8, 8, 2)
    assert pathlift(f"export prior/prior.safetensors --encoder {encoder}")[0] == 0

    monkeypatch.setattr(metricnet, "ENCODER", str(encoder))
    folder = metricnet.Path("variants")
    metricnet.prepare(12, 80, folder, Workers(workers=1))
    assert json.loads((folder / "metricnet" / "run.json").read_text())["steps"] == 12
    for kind in (metricnav.MetricNetPolicy, metricnav.MetricNavPolicy):
        rival = kind(policy, metricnet.ScalePredictor(folder), simulation, TUNING)
        (path,) = rival.act([seen], Subgoal(seen.image))
        length = np.linalg.norm(np.diff(path, axis=0, prepend=0), axis=1).sum()
        assert 0.6 < length < 2.0
        assert rival.lift(np.array([1.0, 0]), seen.depth)[0] == pytest.approx(np.hypot(*path[-1]))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bench --methods metricnav", "need a generative --prior"),
        ("bench --missions free --methods metricnet --prior small-vint", "need a generative"),
        ("bench --methods lift-memory --weights compact", "--weights memory"),
        ("bench --policy --prior features", "needs a learned --prior"),
        ("bench --methods guard@straight", "needs --policy"),
        ("bench --paper 1 --prior small-vint", "need a generative"),
        ("bench --paper --methods lift", "leave out --methods"),
        ("export resnet-nomad --encoder .", "holds no model.safetensors"),
    ],
)
def test_a_method_that_cannot_run_is_refused_before_any_work(pathlift, tmp_path, line, cause):
    status, error = pathlift(line)
    assert (status, cause in error, list(tmp_path.glob("out/*"))) == (2, True, [])
