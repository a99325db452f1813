"""Stations: how they are stored, and how a robot enters and leaves one."""

import math
import shutil
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from local_maps import local_map_of
from scenes import block

from pathlift_core import GuardSettings, Pilot, Status
from pathlift_core.bench import stations as bench
from pathlift_core.bench.runner import Case
from pathlift_core.control.itinerary import TimeoutSettings, Watchdog
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.mission.replanner import Replanner
from pathlift_core.routes.mission.station import Station
from pathlift_core.safety.check import check
from pathlift_core.safety.lane import in_lane
from pathlift_core.sim.docks import BODIES, Dock
from pathlift_core.sim.drive import Driver
from pathlift_core.sim.sensors import DepthFaults
from pathlift_core.sim.surface import Surface
from pathlift_core.types import Approach, Mode, Plan

ROBOT = BODIES["rectangular"]
ENDINGS = (Status.ARRIVED, Status.NOT_DOCKED)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A bay, with its map and the station's true pose. Do not change the map."""

    @cache
    def taught(sensor="scanner", is_reverse=False):
        dock = Dock.drawn(np.random.default_rng(1), ROBOT, sensor, is_reverse, is_bay=True)
        dock = replace(dock, camera=Mount(z=0.4))
        folder = tmp_path_factory.mktemp("dock")
        pose = bench.teach(folder, dock.simulation(dock.start, 1))
        return SimpleNamespace(dock=dock, folder=folder, pose=pose)

    return taught


class Drive:
    """Switched on at a pose, or else where teaching began. Any contact fails the test."""

    def __init__(self, site, pose=None, goal="charger", start=None, things=()):
        dock = site.dock
        if things:
            added = Surface.plain(np.concatenate(things), (1, 1, 1))
            dock = replace(dock, world=dock.world.with_added(added))
        self.simulation = dock.simulation(pose or dock.start, 2)
        guide = bench.guide_to(goal, site.folder, start if pose else "home")
        self.driver = Driver(self.simulation, Pilot(dock.robot), guide)

    @property
    def pose(self):
        return self.simulation.base.true_pose

    def run(self, seconds, until=lambda code: code in ENDINGS):
        """Returns the last status."""
        for _ in range(round(20 * seconds)):
            self.driver.tick()
            assert not self.simulation.contact
            if until(self.driver.log[-1].code):
                break
        return self.driver.status


def sweep_of(things, taught, is_reverse=False, swerve=0.0):
    """How far the check lets the body go along a lane of 0.6 m, whose sides are at 0.22 m."""
    sign = -1 if is_reverse else 1
    poses = np.linspace((0, 0, 0), (sign * 0.6, 0, 0), 13)
    approach = Approach(poses, is_reverse, np.reshape(taught, (-1, 2)))
    local_map = in_lane(local_map_of(things), approach, ROBOT.outline, GuardSettings())
    path = np.linspace((0, 0), (sign * 0.75, swerve), 6)
    plan = Plan(Mode.DRIVE, Status.DOCKING, path, is_reverse=is_reverse)
    return abs(check(plan, local_map, ROBOT, GuardSettings()).path[-1:, 0].sum())


def test_the_check_lets_the_body_as_close_as_it_was_taught_and_excuses_nothing_new():
    side = np.linspace((0.5, 0.24), (0.92, 0.24), 20)
    bay = np.vstack([side, np.linspace((0.92, -0.2), (0.92, 0.2), 20)])
    assert 0.59 < sweep_of(bay, bay) < 0.63
    assert sweep_of(bay, bay, swerve=0.06) < 0.25
    for new in ((0.7, 0.0), (0.7, -0.21), (0.7, -0.24), (0.84, 0.0)):
        assert sweep_of([*bay, new], bay) < new[0] - 0.3
    behind = bay * (-1, 1)  # Nothing looked there in teaching.
    assert 0.59 < sweep_of(behind, [], is_reverse=True) < 0.63
    assert sweep_of([*behind, (-0.7, -0.15)], [], is_reverse=True) < 0.4


def test_the_benchmark_backs_a_rectangle_with_a_camera_into_a_bay_and_out():
    suite = bench.suite(bench.TrialSeeds(tuning=True), 1)
    ((_, result, _),) = suite.run([Case("rectangular-camera", 15)])
    assert (result.outcome.name, result.is_reverse, result.has_left) == ("ARRIVED", True, True)
    assert suite.conclude([result]).sections[0][1][:2] == ["rectangular-camera", "1 of 1"]


@pytest.mark.long
def test_switched_on_at_a_station_it_backs_out_and_goes_on(taught):
    site = taught("camera")
    drive = Drive(site, site.pose, "home")
    drive.run(25, lambda _: drive.pose.x < -1.8)
    log = drive.driver.log
    in_the_bay = np.array([(*m.true_pose, m.velocity[0]) for m in log if m.true_pose.x > -0.6])
    assert (np.abs(in_the_bay[:, 1:3]).max(axis=0) < (0.02, 0.05)).all()
    assert -0.16 < in_the_bay[:, 3].min() < in_the_bay[:, 3].max() <= 0
    assert drive.pose.x < -1.8


@pytest.mark.parametrize(
    ("sensor", "is_reverse"),
    [("scanner", False), pytest.param("camera", True, marks=pytest.mark.long)],
)
def test_a_foot_in_the_approach_stops_it(taught, sensor, is_reverse):
    foot = block(-0.1, 0.22, 0.1, 0.25, top=0.25)
    drive = Drive(taught(sensor, is_reverse), things=[foot])
    drive.run(30, lambda code: code is Status.DOCKING)
    assert drive.run(13, lambda code: code is Status.BLOCKED) == Status.BLOCKED
    drive.run(2)
    assert (-1.5 < drive.pose.x < -0.5, drive.simulation.base.velocity[0]) == (True, 0)


def test_it_tries_again_and_then_fails_where_it_cannot_vouch_for_the_tolerance(
    taught, pathlift, monkeypatch
):
    monkeypatch.setattr("pathlift_core.routes.mission.station_visits._TRIES", 2)
    site = copy(taught())
    site.folder = shutil.copytree(site.folder, Path("map"))
    pathlift("map station map charger 0.01")
    monkeypatch.setattr("pathlift_core.routes.mission.docking._DEVIATIONS", 4.0)
    drive = Drive(site, site.pose)
    assert "in 2 tries: it ended 0." in drive.run(60)
    assert min(moment.true_pose.x for moment in drive.driver.log) < -0.8
    watchdog = Watchdog(TimeoutSettings(), explores=False)
    watchdog.note(drive.driver.stack.prior_output)
    assert watchdog.advance(0.1, Status.NOT_DOCKED).code is Status.NOT_DOCKED


def test_a_camera_that_is_blind_at_the_end_says_so_and_leaves_on_a_hint(tmp_path, monkeypatch):
    def as_gazebo(faults, depth, rng, apply=DepthFaults.apply):
        return np.where(depth < faults.min_range, -np.inf, apply(faults, depth, rng))

    monkeypatch.setattr(DepthFaults, "apply", as_gazebo)
    dock = Dock.drawn(np.random.default_rng(3), ROBOT, "camera", False, is_bay=False)
    dock = replace(dock, camera=Mount(x=0.28, z=0.3))
    pose = bench.teach(tmp_path, dock.simulation(dock.start, 1))
    site = SimpleNamespace(dock=dock, folder=tmp_path)
    assert Station(RouteMap.load(tmp_path), "charger").marks[0].is_blank
    drive = Drive(site)
    assert "arrived" in drive.run(45)
    assert "by odometry alone for the last 0." in drive.driver.status
    assert drive.pose.relative_to(pose).distance < 0.03
    for start, has_left in ((None, False), ("charger", True)):
        drive = Drive(site, pose, "home", start)
        drive.run(4)
        assert (drive.pose.x < -0.2) == has_left


def out_and_in(site, folder):
    """Teaching begins at the charger, backs out, and drives in and out once more."""
    simulation = site.dock.simulation(site.pose, 1)
    with RouteRecorder(folder) as recorder:
        for name, speed in (("first", -0.4), ("", 0.4), ("second", -0.4)):
            for _ in range(20):
                recorder.add(simulation.observe())
                name = name and recorder.name(name, 0.05)
                simulation.base.move(speed / 4, 0.0)
                simulation.tick()
    return RouteMap.load(folder)


def test_the_way_out_serves_as_an_approach_and_no_way_leads_through_a_station(taught, tmp_path):
    route = out_and_in(taught(), tmp_path)
    for name in ("first", "second"):
        way = Station(route, name).way_in
        assert not way.is_reverse
        assert way.poses[0] == pytest.approx((-1.15, 0, 0), abs=0.25)
    second = route.places["second"]
    assert second not in Replanner(route, len(route) - 1).way_from(second - 3)


def test_a_tolerance_is_set_kept_and_undone(taught, pathlift):
    shutil.copytree(taught().folder, "map")

    def stations():
        return RouteMap.load("map").stations

    assert "charger (a station, within 3 cm and 3°)" in pathlift("map list map")[1]
    assert pathlift("map station map CHARGER 0.05 --turn 0.1")[0] == 0
    pathlift("map rename map charger dock")
    assert stations() == {"dock": Tolerance(distance=0.05, turn=0.1)}
    for bad in ("dock 3", "dock nan", "dock -0.1", "dock 0 --turn 0.1", "kitchen 0.03"):
        assert pathlift(f"map station map {bad}")[0] == 2
    pathlift("map station map dock 0")
    assert (stations(), "dock" in RouteMap.load("map").places) == ({}, True)
    pathlift("map undo map")

    simulation = taught().dock.simulation(Pose(-2, yaw=math.pi), 1)
    with RouteRecorder("map") as recorder:
        recorder.add(simulation.observe())
        recorder.name("Dock")
    assert stations()["Dock"].distance == 0.05
    assert '"Dock" cannot be a station' in pathlift("map check map")[1]
    assert "cannot be a station" in pathlift("map station map dock 0.04")[1]
