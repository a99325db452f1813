import math

import numpy as np
import pytest
from scenes import CAMERA, MOUNT, block, frame_of, wall, world_of

from pathlift_core import DoubleSphereCamera, EquirectangularCamera, Mount, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.scenario import Split, make_scenario, way_round
from pathlift_core.sim.sensors import DepthFaults, Lidar, render_rgb
from pathlift_core.sim.simulation import Outcome, Rig, Simulation
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World

ROBOT = Robot(radius=0.3, height=0.6)
WIDE_CAMERAS = [
    DoubleSphereCamera(width=64, height=64, fx=14, fy=14, cx=32, cy=32, xi=-0.17, alpha=0.59),
    EquirectangularCamera(width=64, height=32),
]


@pytest.mark.parametrize("camera", WIDE_CAMERAS, ids=["fisheye", "panorama"])
def test_wide_cameras_see_the_true_geometry(camera, rng):
    x, _, z = frame_of(wall(2), camera=camera).points().T
    assert (np.minimum(np.abs(z), np.abs(x - 2)) < 1e-3).all()
    assert (z > 0.1).sum() > 50
    assert render_rgb(world_of(wall(2)), Pose(), camera, MOUNT, rng).std() > 20


def test_depth_faults_have_their_stated_size(rng):
    read = DepthFaults().apply(np.full((200, 200), 4, np.float32), rng)
    assert np.isnan(read).mean() == pytest.approx(0.03, abs=0.005)
    assert np.nanstd(read) == pytest.approx(0.003 * 4**2, rel=0.05)
    assert np.isnan(DepthFaults().apply(np.array([[0.1, 6.1]], np.float32), rng)).all()


def test_lidar_returns_lie_on_the_wall(rng):
    mount = Mount(z=0.5)
    points = mount.to_body(Lidar().scan(world_of(wall(2)), Pose(), mount, rng))
    assert np.median(points[points[:, 2] > 0.1, 0]) == pytest.approx(2, abs=0.005)


@pytest.mark.parametrize(
    ("thing", "touches"),
    [
        (block(0.305, 0, 0.02, 0.02), True),  # a thin leg, 5 mm inside the radius
        (block(0.315, 0, 0.02, 0.02), False),
        (block(0, 0, 2, 2, bottom=0.55, top=0.58), True),  # a table top at the robot's height
        (block(0, 0, 2, 2, bottom=0.65, top=0.68), False),
        (block(0.3, 0, top=0.1), True),  # a low box
        (block(0.3, 0, top=0.03), False),  # a mat
    ],
)
def test_contact_is_judged_on_the_true_geometry(thing, touches):
    assert FloorPlan(world_of(thing), ROBOT).touches(Pose()) == touches


def test_the_base_accelerates_drifts_and_stops_without_commands(rng):
    base = Base(ROBOT, Pose(), benchmark_errors(rng))
    speeds = []
    for _ in range(500):
        base.command(9.0, 0.0)
        base.advance(0.05)
        speeds.append(base.velocity[0])
    assert (speeds[0], speeds[-1]) == pytest.approx((0.03, 0.4))
    assert abs(base.odometry.yaw) == pytest.approx(0.01 * base.distance_driven)
    assert 0.3 < math.dist(base.odometry.position, base.true_pose.position) < 0.8
    for _ in range(19):
        base.advance(0.05)
    assert base.velocity == pytest.approx((0, 0))


@pytest.mark.parametrize("seed", range(4))
def test_scenarios_have_the_benchmarks_difficulty(seed):
    scenario = make_scenario(Split.TUNING.rng(seed), ROBOT)
    route, taught = scenario.route, scenario.taught_world
    assert 10 <= scenario.length <= 20
    assert 2 <= len(scenario.obstacles) <= 4
    assert np.linalg.norm(route[:, None] - taught.doors, axis=-1).min() < 0.3

    def touches(plan, way):
        return any(plan.touches(Pose(*place)) for place in way)

    assert not touches(FloorPlan(taught, ROBOT), route)
    assert touches(scenario.plan, route)
    assert not touches(scenario.plan, way_round(scenario.plan, route, ROBOT.radius + 0.1))


def test_a_seed_gives_one_world_and_each_split_its_own():
    first, again, other = (
        make_scenario(split.rng(0), ROBOT).route
        for split in (Split.TUNING, Split.TUNING, Split.TRAINING)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_robot_that_stands_still_never_arrives():
    simulation = Simulation(make_scenario(Split.TUNING.rng(0), ROBOT), Rig(ROBOT, MOUNT, CAMERA), 0)
    assert simulation.verdict(declared_arrival=True) == Outcome.WRONG_PLACE
    while (outcome := simulation.verdict(declared_arrival=False)) is None:
        simulation.tick()
    assert outcome == Outcome.TIMED_OUT
    assert simulation.time == pytest.approx(3 * simulation.scenario.length / 0.4, abs=0.1)


def test_far_from_the_route_only_real_things_are_touched():
    floor, post = box(Pose(), 30, 30, -0.1, 0), box(Pose(10, 0, 0), 0.2, 0.2, 0, 1)
    world = World(Surface.patterned(np.concatenate([floor, post]), (1, 1, 1)))
    plan = FloorPlan(world, Robot(radius=0.3), around=np.array([[0.0, 0], [1, 0]]))
    touched = [plan.touches(Pose(x, 0, 0)) for x in (4.9, 5.05, 8, 9.7, 12, 16)]
    assert touched == [False, False, False, True, False, True]
