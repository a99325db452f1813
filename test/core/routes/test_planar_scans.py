"""Teaching and localising by a planar LiDAR alone, in open loop."""

import math

import numpy as np
import pytest
from loop_scene import CORNERS, HALL, curved
from scenes import SCANNER, block, scan_of, world_of

from pathlift_core import Mount
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Localiser, Observation, RouteMap, RouteRecorder
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.localisation.wheel_calibration import WheelCalibration
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.sim.scenario import pose_along

LINE = curved(*CORNERS)
LAP = [pose_along(LINE, along) for along in np.arange(0, arc_lengths(LINE)[-1], 0.1)]


def seen_along(poses, wheels=None, world=HALL, **scanner):
    for index, (pose, odometry) in enumerate(zip(poses, wheels or poses, strict=True)):
        stamp = 100 + index / 4
        yield Observation(
            pose=odometry, stamp=stamp, scan=scan_of(world, pose, stamp=stamp, **scanner)
        )


def taught(folder, observations):
    with RouteRecorder(folder) as recorder:
        for seen in observations:
            recorder.add(seen)
    return RouteMap.load(folder)


def true_poses(route, poses):
    return [poses[round(4 * (stamp - 100))] for stamp in route.stamps]


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("scans"), seen_along(LAP))


@pytest.mark.parametrize(
    "mount", [SCANNER, Mount(z=0.2, roll=math.pi), Mount(z=0.2, x=-0.2, yaw=math.pi)]
)
def test_a_scanner_mounted_any_way_finds_its_pose_in_the_map_frame(route, mount):
    localiser = Localiser(route)
    poses = [pose.compose(Pose(0, 0.2, 0.1)) for pose in LAP[40:70]]
    *_, fix = map(localiser.locate, seen_along(poses, mount=mount, span=4.0))
    assert fix.map_pose == pytest.approx(poses[-1].relative_to(LAP[0]), abs=0.06)
    assert fix.deviation < 0.05


@pytest.mark.parametrize("start", [-1, 1000, "attic", 1.5])
def test_a_start_that_is_not_on_the_map_is_refused(route, start):
    with pytest.raises(ValueError, match=r"no keyframe|no place|must be text"):
        Localiser(route, start=start)


def test_wheels_that_miss_a_turn_do_not_bend_the_map(tmp_path):
    wheels = LAP[:20] + [
        LAP[20].compose(Pose(yaw=0.2)).compose(p.relative_to(LAP[20])) for p in LAP[20:]
    ]
    route = taught(tmp_path, seen_along(LAP, wheels))
    truth = [pose.relative_to(LAP[0]) for pose in true_poses(route, LAP)]
    assert np.abs(route.poses - truth)[:, :2].max() < 0.1


def test_a_turn_that_the_wheels_made_up_is_reported_to_the_guard(route):
    slipped = LAP[20].compose(Pose(yaw=0.2))
    wheels = LAP[:20] + [slipped.compose(pose.relative_to(LAP[20])) for pose in LAP[20:30]]
    prior = MapPrior(route)
    prior.go_to("home")
    errors = [prior.guide([seen]).turn_error for seen in seen_along(LAP[:30], wheels)]
    assert (errors[20], sum(errors)) == pytest.approx((0.2, 0.2), abs=0.03)


def test_a_robot_that_is_carried_in_teaching_gets_no_way_through_the_wall(tmp_path):
    poses = LAP[:30] + LAP[78:]
    wheels = LAP[:30] + [LAP[30].compose(pose.relative_to(LAP[78])) for pose in LAP[78:]]
    route = taught(tmp_path, seen_along(poses, wheels, span=math.pi))
    truth = true_poses(route, poses)
    assert np.isfinite(route.ways_from(0)).all()
    for edge in route.graph.edges:
        assert truth[edge.end].relative_to(truth[edge.start]).distance < 1


def test_among_like_bays_a_drive_that_began_at_a_place_is_joined_there(tmp_path):
    """Shifted by a bay it fits as well, and both fit best some way from where it began."""
    walls = [block(5, y, 40, 0.1, top=2.5) for y in (-1, 1)]
    bays = world_of(*walls, *(block(x, 0.9, 1.0, 0.5, top=2.5) for x in range(-9, 21, 3)))
    poses = [Pose(x) for x in np.arange(0, 9, 0.25)]
    for is_first in (True, False):
        with RouteRecorder(tmp_path) as recorder:
            for index, seen in enumerate(seen_along(poses, world=bays, span=1.5, range_max=5.0)):
                recorder.add(seen)
                if is_first and index == 0:
                    recorder.name("dock")
    route = RouteMap.load(tmp_path)
    assert np.abs(route.poses - true_poses(route, poses)).max() < 0.15


@pytest.mark.parametrize("lag", [0.0, 0.125])
def test_the_sensors_lag_is_learned(lag):
    def pose_at(time):
        return Pose(2 + 0.05 * time, 0, math.sin(time))

    odometry = ScanOdometry()
    times = np.arange(0, 20, 0.25)
    for seen in seen_along([pose_at(t - lag) for t in times], [pose_at(t) for t in times]):
        odometry.update(seen)
    assert odometry.wheels.lag == pytest.approx(lag, abs=0.03)


def test_what_a_scanner_sees_from_afar_is_news_less_often():
    corridor = world_of(*(block(6, y, 40, 0.1, top=2.5) for y in (-1, 1)))
    poses = [Pose(x) for x in np.arange(0, 12, 0.1)]

    def views(reach):
        _, *steps = map(ScanOdometry().update, seen_along(poses, world=corridor, range_max=reach))
        return sum(step.novelty for step in steps if step.is_key)

    assert 1 < views(8.0) < 2 < views(2.5)


def test_noise_in_the_wheels_is_not_learned_as_a_wrong_radius():
    """Few surfaces hold the distance, so the scans have most say in a step that reads long."""
    rng = np.random.default_rng(0)
    wheels = WheelCalibration()
    step = Pose(0.1)
    learned = []
    for noise in rng.normal(0, 0.016, 3000):
        corrected = wheels.corrected(Pose(step.x + noise), np.zeros(3))
        variance = wheels.noise(corrected)[0, 0]
        share = variance / (variance + 0.03**2)
        matched = Pose(corrected.x + share * (step.x - corrected.x))
        wheels.update(corrected, matched, np.array([share, 0, 0]))
        learned.append(wheels.corrected(step, np.zeros(3)).x)
    assert np.mean(learned[1000:]) == pytest.approx(step.x, rel=0.025)


@pytest.mark.parametrize(("first", "width"), [(19, 0.5), (28, 0.3)])
def test_a_corridor_is_not_joined_to_its_twin_that_was_driven_before(tmp_path, first, width):
    """Out by one and back by the other. Four pieces of furniture differ, near or long ago."""
    walls = [block(19, y, 42, 0.1) for y in (-1, 5)] + [block(x, 2, 0.1, 6) for x in (-2, 40)]
    walls += [block(18, y, 40, 0.1) for y in (1, 3)] + [block(38, 2, 0.1, 2)]
    alike = [block(x, y + 0.8, 0.6, 0.4) for x in (1, 4, 6, 13, 24, 33) for y in (0, 4)]
    sides = enumerate((0.75, 3.25, -0.75, 4.75))
    unlike = [block(first + 3 * index, y, 0.6, width) for index, y in sides]
    world = world_of(*walls, *alike, *unlike, floor=block(19, 2, 44, 8, -0.1, 0))
    line = curved((0, 0), (39, 0), (39, 4), (0, 4))
    poses = [pose_along(line, along) for along in np.arange(0, arc_lengths(line)[-1], 0.26)]
    route = taught(tmp_path, seen_along(poses, world=world))
    assert route.ways_from(0)[-1] == pytest.approx(arc_lengths(line)[-1], abs=1)
