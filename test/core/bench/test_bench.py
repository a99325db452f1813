import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scenes import ROBOT, STRAIGHT, block, frame_of, simulation_of, wall

from pathlift_core import Pilot
from pathlift_core.bench import open_loop, speed, variants
from pathlift_core.bench.methods import FixedScale, parse_method
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.bench.statistics import rate, summarise
from pathlift_core.bench.trial import nodes_reached, run_trial
from pathlift_core.cli.main import main
from pathlift_core.common.parallel import Workers
from pathlift_core.geometry.paths import canonicalise
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.simulation import Outcome, Simulation

POST = """<model name='post'><pose>{} 7 0 0 0 0</pose><link><collision><geometry><cylinder>
<radius>0.075</radius><length>1</length></cylinder></geometry></collision></link></model>"""


@pytest.fixture
def barn(tmp_path):
    """Two posts, a metre apart, either side of a straight reference path."""
    folder = tmp_path / "<b>arn"
    folder.mkdir()
    posts = POST.format(-2.825) + POST.format(-1.825)
    (folder / "world_3.world").write_text(f"<sdf><world>{posts}</world></sdf>")
    np.save(folder / "path_3.npy", [(15, row) for row in range(30)])
    return folder


def drive(simulation, driver, explore=False):
    return run_trial(0, "", simulation, driver, BenchSettings(explore=explore).guide(simulation))[0]


def test_a_killed_run_keeps_its_trials(pathlift):
    line = "bench --tuning --methods fixed-scale --workers 1 --trials"
    command = [Path(sys.executable).with_name("pathlift"), *line.split(), "1000"]
    with subprocess.Popen(command) as run:
        while not (kept := {p: p.stat().st_mtime_ns for p in Path().glob("out/*/*/*/[01].json")}):
            assert run.poll() is None
            time.sleep(0.1)
        run.kill()
    assert "2 paired trials" in pathlift(f"{line} 2")[1]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_the_speed_mode_times_every_stage_on_the_same_frames():
    stages = speed.SpeedBenchmark(BenchSettings())
    stages.measure(simulation_of(block(2.0, 0), length=1.2))
    frames = {name: len(times) for name, times in stages.times.items()}
    assert frames.pop(speed.SEARCHING) <= frames[speed.STEP]
    assert len(set(frames.values())) == 1
    assert len(rows := stages.table()) >= 12
    assert all(0 < float(row[1]) <= float(row[2]) for row in rows[1:])


def test_the_lift_beats_a_fixed_scale_and_the_guard_removes_the_contacts(tmp_path, capsys):
    command = ["bench", "--tuning", "--out", str(tmp_path), "--workers", "2", "--trials"]
    assert main([*command, "2"]) == 0
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/*/*")}
    assert main([*command, "6"]) == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert "privileged" in capsys.readouterr().out

    results = json.loads((tmp_path / "results.json").read_text())
    guarded, lift, fixed = (method["outcomes"] for method in results["methods"].values())
    assert guarded["arrived"] == 6
    assert lift["arrived"] >= fixed["arrived"] + 2
    progress = {name: method["tr"]["mean"] for name, method in results["methods"].items()}
    assert progress["lift"] > 2 * progress["fixed-scale"]
    arrivals = [trial for trial in results["trials"] if trial["outcome"] == "arrived"]
    assert all(trial["distance"] > 8 and 0.4 < trial["spl"] <= 1 for trial in arrivals)
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/png") == 18 - len(arrivals)

    assert main([*command, "6", "--seed", "1"]) == 2
    assert "different seed" in capsys.readouterr().err


@pytest.mark.parametrize("settings", [{"depth": "stereo"}, {"prior": "small-vint"}], ids=str)
def test_a_trial_that_uses_colour_repeats_from_its_seed(settings, lifter):
    bench = BenchSettings(tuning=True, **settings)
    simulation, ends = bench.simulation(1), []
    simulation.verdict = lambda _: Outcome.TIMED_OUT if simulation.time > 3 else None
    for _ in range(2):
        simulation.reset()
        run_trial(1, "", simulation, Pilot(simulation.rig.robot, lifter), bench.guide(simulation))
        ends.append(simulation.base.true_pose)
    assert ends[0] == ends[1]
    assert simulation.base.distance_driven > 0.3


@pytest.mark.parametrize("method", ["dwa", "mppi", "lift-dwa", "lift-mppi"])
def test_the_local_planners_go_round_an_obstacle(method, tmp_path):
    simulation = simulation_of(block(2, 0.15), wall(5.5))
    driver = parse_method(method).contestant(simulation, BenchSettings(), "route", tmp_path).driver
    result = drive(simulation, driver)
    assert (result.outcome, result.distance > 3.4) == (Outcome.ARRIVED, True)


def test_the_metrics_of_a_straight_drive_and_of_a_crash():
    clear, crash = (
        drive(simulation_of(*things, wall(5.5)), Pilot(ROBOT, FixedScale(1.8), guard=False))
        for things in ([], [wall(2.5)])
    )
    assert (clear.spl, clear.tr) == (pytest.approx(1, abs=0.04), 1)
    assert (crash.outcome, crash.spl, crash.tr) == (Outcome.CONTACT, 0, pytest.approx(4 / 7))
    assert crash.distance == pytest.approx(2.2, abs=0.1)
    paired = summarise([clear] * 8 + [crash] * 2, [crash] * 9 + [clear])["paired"]
    assert (paired["wins"], paired["losses"], paired["p"]) == (8, 1, pytest.approx(20 / 512))
    assert rate(294, 300) == pytest.approx({"mean": 0.98, "low": 0.9571, "high": 0.9908}, abs=1e-4)


def test_a_node_counts_only_when_those_before_it_were_reached():
    route = np.linspace((0, 0), (10, 0), 101)
    assert nodes_reached(route, route[:51] + np.array([0.1, 1])) == pytest.approx(10 / 19)
    assert nodes_reached(route, route[50:]) == 0


def test_exploring_goes_farther_with_the_guard():
    room = [wall(2.5), wall(-2.5), block(0, 2.5, 6, 0.1, top=2), block(0, -2.5, 6, 0.1, top=2)]
    bare, guarded = (
        drive(simulation_of(*room, length=6), Pilot(ROBOT, FixedScale(1.8), guard=guard), True)
        for guard in (False, True)
    )
    assert (bare.outcome, guarded.outcome) == (Outcome.CONTACT, Outcome.TIMED_OUT)
    assert guarded.distance > bare.distance > 2


def test_it_gets_past_people_whom_a_blind_robot_hits():
    empty = simulation_of(wall(9), length=7)
    blind, guarded = (Simulation(empty.scenario, empty.rig, seed=1, people=2) for _ in range(2))
    assert drive(blind, Pilot(ROBOT, FixedScale(1.8), guard=False)).outcome == Outcome.SEEN_PERSON
    assert drive(guarded, Pilot(ROBOT, FixedScale(1.8))).outcome == Outcome.ARRIVED


def test_people_never_walk_into_a_robot_that_stands_in_their_way():
    empty = simulation_of(length=7)
    people = Simulation(empty.scenario, empty.rig, seed=0, people=1).people
    (person,) = people.everyone
    robot = Pose(*person.stops[0])
    for _ in range(200):
        people.advance(robot, 0.05)
    assert math.dist(person.position, robot.position) == pytest.approx(0.75, abs=0.035)


def test_a_barn_folder_is_driven_with_the_smaller_robot(barn, tmp_path):
    simulation = BenchSettings(world=str(barn)).simulation(0)
    assert simulation.rig.robot.radius == 0.25
    assert simulation.scenario.plan.gap(np.array([-2.325, 7]), 1) == pytest.approx(0.425, abs=0.003)
    assert simulation.scenario.length == pytest.approx(10, abs=0.02)
    command = f"bench --methods guard --trials 1 --workers 1 --world {barn} --out {tmp_path}/out"
    assert main(command.split()) == 0
    assert json.loads((tmp_path / "out/trials/guard/0.json").read_text())["outcome"] == "arrived"
    assert "<b>" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "path_3.npy").unlink(), "path_3.npy beside it"),
        (lambda folder: np.save(folder / "path_3.npy", [{}]), "not a BARN reference path"),
        (lambda folder: (folder / "world_3.world").write_text("<sdf>"), "not a BARN world"),
        (lambda folder: (folder / "world_3.world").unlink(), "holds no"),
    ],
)
def test_a_broken_barn_folder_is_refused(barn, damage, cause):
    damage(barn)
    with pytest.raises(ValueError, match=cause):
        BenchSettings(world=str(barn)).simulation(0)


@pytest.mark.parametrize(("text", "cause"), [("teb", "lift-guard"), ("dwa:scael=1", "scael")])
def test_an_unknown_method_or_key_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_method(text)


def test_each_variant_trains_and_has_its_own_limits(tmp_path):
    budget = variants.TrainingBudget(variant_steps=2, variant_frames=4)
    prior, near, far = canonicalise(STRAIGHT)[None], frame_of(wall(1.2)), frame_of(wall(5))
    for name in ("learned-scale", *variants.ABLATIONS):
        variants.prepare(name, budget, tmp_path, Workers(workers=1))
        lifter = variants.VariantLifter(name, tmp_path)
        path = lifter.lift(prior, near)[0]
        assert np.array_equal(path, lifter.lift(prior, far)[0]) == (name == "no-depth")
        assert path[:, 1].any() != (name in ("learned-scale", "radial-only"))
        assert np.allclose(np.diff(path[:, 0], 2), 0, atol=1e-6) == (name == "learned-scale")


def test_the_sweeps_show_that_depth_and_the_tube_matter(compact):
    tables = open_loop.sweeps(compact, frames=200)
    invalid, tube = ([float(row[-1].split()[0]) for row in rows[1:]] for rows in tables.values())
    assert invalid[-1] > 1.3 * max(invalid[:4])  # Up to 95 % of the pixels may go.
    assert (np.diff(tube) < 0).all()
    assert tube[0] > 1.2 * tube[-1]
