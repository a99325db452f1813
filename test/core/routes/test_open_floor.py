"""A hall whose walls lie beyond the range of depth, crossed on wheels that drift."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import block

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.localisation.evidence import Sight, verdicts_of
from pathlift_core.routes.localisation.feature_evidence import FeatureEvidence
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.sim.missions import RIG, MissionSimulation
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.surface import Surface
from pathlift_core.sim.troubled_drives import WithTeacher
from pathlift_core.sim.world import World

WALLS = [block(15, 0, 0.1, 18, top=5), *(block(6, y, 18, 0.1, top=5) for y in (-9, 9))]
FLOOR = Surface.plain(block(6, 0, 18, 18, -0.1, 0), (0.5, 0.5, 0.5))
HALL = World(Surface.join([FLOOR, Surface.patterned(np.concatenate(WALLS), (0.9, 0.9, 0.9))]))
LENGTH = 5.0  # m


def crossing(drift, y=0.2, kind=MissionSimulation):
    """Straight along x, while odometry turns by `drift` rad/m."""
    scenario = Scenario.clear(HALL, np.array([(0, 0), (LENGTH, 0)]), RIG.robot)
    simulation, odometry = kind(scenario, Pose(), 0), Pose()
    for x in np.arange(0, LENGTH + 0.01, 0.25):
        simulation.base.true_pose = Pose(x, y)
        yield replace(simulation.observe(), pose=odometry, stamp=1 + 2.5 * x)
        odometry = odometry.advanced(0.25, 0.25 * drift)
        simulation.tick()


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hall")
    with RouteRecorder(folder) as recorder:
        for seen in crossing(0.0, 0.0, WithTeacher):
            recorder.add(seen)
    return RouteMap.load(folder)


def test_far_walls_hold_the_heading_of_odometry():
    odometry = ScanOdometry()
    for seen in crossing(0.06):
        odometry.update(seen)
    assert seen.pose.yaw == pytest.approx(0.3)
    assert abs(odometry.pose.yaw) < 0.1


def test_they_speak_for_a_place_and_correct_its_heading(route):
    sight = Sight(Snapshot.of(next(crossing(0.0))))
    askew = MapPose(0, UncertainPose.within(Pose(0, 0.2, 0.2), 0.1, 0.1))
    (verdict,) = verdicts_of(FeatureEvidence(route), sight, [askew])
    assert verdict.log_ratio > 1
    assert verdict.place.pose.mean == pytest.approx(Pose(0, 0.2, 0), abs=0.04)


def test_a_teacher_who_walks_ahead_is_erased_where_the_robot_passed(route):
    seen = sum(len(route.scan(number).points.places) for number in range(6))
    left = np.count_nonzero(route.submap(0).points.places.real < LENGTH)
    assert seen > 80
    assert left < seen / 5
