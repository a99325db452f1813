import json
import math

import numpy as np
import pytest

from pathlift_core.bench import endurance
from pathlift_core.bench.endurance import LegResult, PatrolResult
from pathlift_core.cli.main import main
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim import campus
from pathlift_core.sim.campus import Campus
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.missions import RIG
from pathlift_core.sim.patrol import Kit, PatrolSimulation, teaching_drive
from pathlift_core.sim.people import Person
from pathlift_core.sim.plain_buildings import generate_plain_building
from pathlift_core.sim.simulation import Outcome
from pathlift_core.sim.site import Premises


@pytest.mark.long
def test_a_small_campus_is_taught_patrolled_and_resumed(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(campus, "_LENGTHS", (8.5, 9.0))
    command = "bench --endurance --tuning --blocks 1 --patrol-length 25 --trials 1 --workers 1"
    assert main([*command.split(), "--out", str(tmp_path)]) == 0
    legs = json.loads((tmp_path / "endurance.json").read_text())["trials"][0]["legs"]
    assert [leg["outcome"] for leg in legs] == ["arrived"] * 2
    assert all(leg["distance"] > 0.7 * leg["shortest"] > 2 for leg in legs)

    table = capsys.readouterr().out
    monkeypatch.setattr(endurance, "PatrolSimulation", None)
    assert main([*command.split(), "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out == table


def test_the_default_campus_is_a_kilometre_with_twenty_places(rng):
    grounds = Campus(rng, endurance.EnduranceSettings().blocks)
    assert grounds.length > 1000
    assert len(grounds.places) == 20


def test_changes_shut_doors_and_leave_a_way_to_every_place(rng):
    grounds = Campus(rng, 3)
    start, *goals = grounds.places
    open_ways = [len(resample(grounds.way(start, goal), 1)) for goal in goals]
    longer = 0
    for _ in range(20):
        grounds.change(rng, grounds.position_of(start))
        ways = [len(resample(grounds.way(start, goal), 1)) for goal in goals]
        longer += np.greater(ways, np.add(open_ways, 1)).sum()
    assert longer
    plan = FloorPlan(grounds.world(), RIG.robot)
    assert plan.clearance_at(np.array([grounds.position_of(name) for name in goals])).min() > 0.3


def test_half_of_ten_patrols_have_a_scanner_and_four_are_in_other_buildings():
    settings = endurance.EnduranceSettings(world="maps")
    postings = [settings.posting(patrol) for patrol in range(10)]
    assert sum(posting.has_camera for posting in postings) == 5
    assert [one.building for one in postings if one.building is not None] == [0, 1, 2, 3]


def test_a_building_is_taught_to_each_of_its_places(rng):
    site = Premises(generate_plain_building(rng), rng)
    named = {
        name: simulation.base.true_pose.position
        for simulation, name in teaching_drive(site, 0)
        if name
    }
    assert named.keys() == site.places.keys()
    assert all(math.dist(named[name], site.position_of(name)) < 0.2 for name in named)


@pytest.mark.parametrize("is_driving", [False, True])
def test_a_contact_with_a_walker_ends_a_leg_only_if_it_is_the_robots_fault(rng, is_driving):
    grounds = Campus(rng, 1)
    start = next(iter(grounds.places))
    simulation = PatrolSimulation(grounds, Kit(has_camera=False), start, rng)
    pose = Pose(*grounds.position_of(start), grounds.places[start].start.yaw)
    simulation.put_down(pose)
    ends = pose.to_world(np.array([[2.0, 0], [-2, 0]]))
    simulation.people.everyone = [Person(ends[0], [ends[1]], 0.8, 0, math.inf, yields=False)]
    for _ in range(60):
        simulation.base.command(0.3 * is_driving, 0)
        if simulation.depth_due:
            simulation.observe()
        simulation.tick()
    expected = (Outcome.SEEN_PERSON, 0) if is_driving else (None, 1)
    assert (simulation.contact, simulation.bumps) == expected


def test_every_leg_that_does_not_arrive_counts_as_an_intervention():
    outcomes = [Outcome.ARRIVED] * 7 + [Outcome.WRONG_PLACE, Outcome.SEEN_PERSON, Outcome.TIMED_OUT]
    numbers = {"time": 3600, "distance": 1000, "shortest": 900, "miss": 0, "slowest_tick": 1}
    legs = [LegResult(start="a", goal="b", outcome=one, status="", **numbers) for one in outcomes]
    row = endurance.table([PatrolResult(patrol=0, legs=legs)])[-1]
    assert row == ["all", "10.00", "10.0", "10", "3", "1.5 [0.3, 4.4]", "1", "1", "0"]
