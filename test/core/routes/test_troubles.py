"""Drives that tempt the robot to arrive at the wrong place, and to teach a wrong map."""

import math
from dataclasses import replace

import numpy as np
import pytest
from loop_scene import Drive, curved, simulation_at, teach
from scenes import block, world_of

from pathlift_core import Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.localisation.evidence import Sight, verdicts_of
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.sim.missions import RIG
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.troubled_drives import Slipping, WithWalker
from pathlift_core.sim.world import World

WALLS = [block(5, y, 24, 0.1, top=2.5) for y in (-1, 1)]
FLOOR = block(5, 0, 24, 12, -0.1, 0)
CORRIDOR = world_of(*WALLS, floor=FLOOR)  # Only its pattern tells how far along it one is.
WAY = [(0, 0), (5, 0)]


def room_at(x):
    """North of the corridor, with its door at that x."""
    sides = [block(x + dx, 2.3, 0.1, 2.6, top=2.5) for dx in (-1.2, 1.8)]
    return [*sides, block(x + 0.3, 3.6, 3, 0.1, top=2.5), block(x + 1.4, 3.1, 0.6, 0.8, top=1.2)]


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corridor")
    _, places = teach(folder, WAY, {"start": WAY[0], "end": WAY[1]}, CORRIDOR)
    return folder, places["end"]


def driven_by(kind, folder, **trouble):
    drive = Drive(RouteMap.load(folder), None, (0, 0, 0), world=CORRIDOR)
    scenario = Scenario.clear(CORRIDOR, curved(*WAY), RIG.robot)
    drive.simulation = kind(scenario, Pose(), 2, **trouble)
    drive.follower.go_to("end", "start")
    return drive


def test_someone_who_walks_ahead_is_no_landmark(corridor):
    folder, end = corridor
    walker = Person(np.array([1.8, 0]), [np.array([9.0, 0])], 0.3, 0.0, math.inf)
    driven_by(WithWalker, folder, walker=walker).assert_arrives(end)


def test_after_the_wheels_have_spun_it_still_arrives_at_the_place(corridor):
    folder, end = corridor
    drive = driven_by(Slipping, folder, after=2.5, spin=1.0)
    drive.assert_arrives(end)
    assert drive.simulation.spin_left <= 0


def test_images_correct_a_pose_that_is_sure_and_a_little_off(corridor):
    route = RouteMap.load(corridor[0])
    x = route.poses[4, 0] + 0.15
    sight = Sight(Snapshot.of(simulation_at((x, 0, 0), world=CORRIDOR).observe()))
    places = [MapPose(4, UncertainPose.within(Pose(0.3), 0.03, 0.02))]
    for _ in range(2):
        places.append(verdicts_of(FeatureEvidence(route), sight, places[-1:])[0].place)
    assert places[1].pose.deviation > 0.15  # It may not arrive meanwhile.
    assert places[2].pose.mean.x == pytest.approx(0, abs=0.06)


def test_told_that_it_is_in_the_twin_of_its_room_it_drives_out_to_see(tmp_path):
    fronts = [block(x, 1, length, 0.1, top=2.5) for x, length in ((-1.6, 2), (2, 2.8), (7.6, 6))]
    ends = [block(2, -1, 18, 0.1, top=2.5), block(-2.6, 0, 0.1, 2, top=2.5)]
    things = np.concatenate([FLOOR, *fronts, *ends, *room_at(0), *room_at(4)])
    world = World(Surface.plain(things, (0.7, 0.7, 0.7)))
    way = [(0, 2.4), (0, 0), (4, 0), (4, 2.4)]
    _, places = teach(tmp_path, way, {"a": way[0], "b": way[-1]}, world)
    drive = Drive(RouteMap.load(tmp_path), None, (0, 2.4, math.pi / 2), world=world)
    drive.follower.go_to("b", start="b")
    drive.assert_arrives(places["b"])


def test_a_rival_that_enters_an_untaught_copy_of_the_goals_room_is_not_forgotten(tmp_path):
    """It is told that it stands one room before where it does, in a row of like rooms."""
    fronts = [block(x, 1, 2.8, 0.1, top=2.5) for x in range(-10, 23, 4)]
    rooms = [wall for x in (0, 4, 8, 12) for wall in room_at(x)]
    floor, opposite = block(6, 0, 40, 12, -0.1, 0), block(6, -1, 40, 0.1, top=2.5)
    world = World(Surface.plain(np.concatenate([floor, opposite, *fronts, *rooms]), (0.7,) * 3))
    way = [(-1.5, 0), (4, 0), (4, 2.4)]
    _, places = teach(tmp_path, way, {"before": way[0], "room": way[-1]}, world)
    drive = Drive(RouteMap.load(tmp_path), None, (2.5, 0, 0), world=world)
    drive.follower.go_to("room", start="before")
    status = drive.run(40)
    assert math.dist(drive.trail[0][:2], drive.pose[:2]) > 2
    assert status != Status.ARRIVED or math.dist(drive.pose[:2], places["room"][:2]) < 0.5


def test_waiting_for_people_who_block_the_view_leaves_the_drive_in_one_piece(tmp_path):
    crowded = world_of(*WALLS, block(2.75, 0, 0.3, 1.2, top=1.8), floor=FLOOR)
    way = [(CORRIDOR, x) for x in np.arange(0, 4.1, 0.2)]
    simulation = simulation_at((0, 0, 0))
    with RouteRecorder(tmp_path) as recorder:
        for index, (world, x) in enumerate([*way[:11], *[(crowded, 2.0)] * 8, *way[10:]]):
            simulation.scenario = replace(simulation.scenario, world=world)
            simulation.base.true_pose = Pose(x)
            recorder.add(replace(simulation.observe(), pose=Pose(x), stamp=index / 4))
            simulation.tick()
    assert RouteMap.load(tmp_path).ways_from(0)[-1] == pytest.approx(4, abs=0.15)


def test_on_a_map_of_another_corridor_it_never_arrives(corridor):
    wider = world_of(*[block(5, y, 24, 0.1, top=2.5) for y in (-1.5, 1.5)], floor=FLOOR)
    drive = Drive(RouteMap.load(corridor[0]), None, (4.8, 0, 0), world=wider)
    drive.follower.go_to("end", "end")
    assert drive.run(20) != Status.ARRIVED
    assert drive.simulation.base.distance_driven < 2
