"""The guard in closed loop. Most tests give it a blind lifter, so that it acts alone."""

import math

import numpy as np
import pytest
import real_frames
from scenes import ROBOT, STRAIGHT, block, frame_of, simulation_of, wall
from scipy.spatial import KDTree

from pathlift_core import GuardSettings, Mount, Pilot, Robot, Status
from pathlift_core.bench.methods import FixedScale
from pathlift_core.geometry.paths import from_origin, resample
from pathlift_core.geometry.poses import Pose, bearing_of, unit_vector
from pathlift_core.sim.sensors import DepthFaults, Lidar
from pathlift_core.types import PriorOutput

BLIND = FixedScale(1.8)
LONG = Robot(footprint="[[0.45, 0.2], [0.45, -0.2], [-0.25, -0.2], [-0.25, 0.2]]")


def head_for_the_goal(simulation, seconds=30, via=(0, 0), goal=(4, 0), **guard):
    """With a prior that points straight at it. Returns the true poses and the steps."""
    base, poses, steps = simulation.base, [], []
    pilot = Pilot(simulation.rig.robot, BLIND, guard=GuardSettings(**guard))
    while simulation.time < seconds and math.dist(base.true_pose.position, goal) > 0.4:
        via = via if via and math.dist(base.true_pose.position, via) > 0.3 else None
        if simulation.depth_due:
            prior = base.true_pose.to_body(np.array([goal if via is None else via]))
            steps.append(step := pilot.step(prior, simulation.depth(), base.odometry))
            poses.append(base.true_pose)
            base.command(step.linear, step.angular)
        simulation.tick()
        assert simulation.contact is None
    return np.array(poses), steps


def seasoned(robot=ROBOT, lifter=BLIND):
    """A pilot that has come up to the origin, and so has seen the floor around it."""
    pilot, back = Pilot(robot, lifter), Pose(-1.6)
    pilot.step(0 * STRAIGHT, frame_of(wall(5), pose=back), back)
    for x in np.linspace(-1.5, -0.1, 4):
        pilot.step(0 * STRAIGHT, frame_of(wall(5), pose=Pose(x)), Pose(x))
    return pilot


def doorway(x, y, width):
    return [block(x, y + side * (3 + width / 2), 0.1, 6, top=2) for side in (1, -1)]


def test_with_no_lifter_the_guard_finds_the_way_and_names_a_detour_only_where_it_takes_one():
    for things, status in (([], Status.DRIVING), ([block(1.5, 0)], Status.DETOURING)):
        pilot = Pilot(ROBOT)
        step = pilot.step(STRAIGHT, frame_of(*things, wall(5)), (0, 0, 0))
        assert step.status == status
        assert step.linear > 0
        assert step.path[-1, 0] > 1
        assert pilot.clearance(step.path) > GuardSettings().margin - 0.02
        assert not pilot.debug.lifted


def test_on_an_open_way_it_turns_at_once_when_the_prior_does():
    pilot, frame = Pilot(ROBOT), frame_of(wall(5))
    pilot.step(STRAIGHT, frame, (0, 0, 0))
    assert pilot.step(-np.array(STRAIGHT), frame, (0, 0, 0)).status == Status.TURNING


def test_a_clear_path_passes_unchanged():
    step = Pilot(ROBOT, BLIND).step(STRAIGHT, frame_of(block(1.2, 0.62), wall(5)), (0, 0, 0))
    assert step.status == Status.DRIVING
    assert step.path == pytest.approx(np.linspace((0, 0), (1.8, 0), 25)[1:])


@pytest.mark.parametrize(
    "things",
    [
        pytest.param([block(2, 0.05, 0.025, 0.025)], id="thin leg"),
        pytest.param([block(2, 0, top=0.1)], id="low box"),
        pytest.param([block(2, 0, 0.8, 0.8, 0.52, 0.55)], id="table top"),
        pytest.param(doorway(2, 0.5, 0.8), id="narrow door"),
    ],
)
@pytest.mark.parametrize("height", [0.25, 1.0])
def test_it_goes_round(things, height):
    simulation = simulation_of(*things, wall(5.5), mount=Mount(z=height))
    head_for_the_goal(simulation, 40)
    assert simulation.goal_distance <= 0.4


@pytest.mark.parametrize(
    "sensor", [Lidar(), DepthFaults(speckle=0.005, blotches=0.3, edge_loss=0.5)]
)
def test_it_goes_round_with_a_poor_sensor(sensor):
    simulation = simulation_of(block(2, 0), wall(5.5), sensor=sensor)
    head_for_the_goal(simulation)
    assert simulation.goal_distance <= 0.4


def test_it_picks_one_side_of_a_symmetric_obstacle_and_slows_beside_it():
    simulation = simulation_of(block(2.2, 0, 0.3, 1.0), wall(5.5))
    poses, steps = head_for_the_goal(simulation, 20)
    assert simulation.goal_distance <= 0.4
    approach = poses[poses[:, 0] < 1.7, 2]
    assert len(set(np.sign(approach[np.abs(approach) > 0.05]))) == 1
    narrow = simulation_of(*doorway(2.5, 0, 0.8), wall(5.5))
    poses, steps = head_for_the_goal(narrow)
    speeds = np.array([step.linear for step in steps])
    assert 0 < speeds[np.abs(poses[:, 0] - 2.4) < 0.1].max() < 0.25 < 0.39 < speeds.max()


def test_a_polygon_passes_where_its_circle_would_not():
    for robot, passes in ((LONG, True), (Robot(radius=LONG.outline.outer_radius), False)):
        simulation = simulation_of(*doorway(2, 0.1, 0.7), wall(5.5), robot=robot)
        head_for_the_goal(simulation, 22)
        assert (simulation.goal_distance <= 0.4) == passes


def test_a_polygon_does_not_swing_into_what_is_beside_it_or_was_never_seen():
    frame, beside = frame_of(wall(5)), [(0.38, 0.27)]
    left, right = (PriorOutput(np.array([[(0, y)]]), 1, turn_only=True) for y in (1, -1))
    assert seasoned(LONG).step(left, frame, (0, 0, 0), obstacles=beside).status == Status.BLOCKED
    assert seasoned(LONG).step(right, frame, (0, 0, 0), obstacles=beside).angular < 0
    assert Pilot(LONG).step(right, frame, (0, 0, 0)).status == Status.BLOCKED


@pytest.mark.parametrize(("ending", "creep"), [("wall", 0), ("drop", 0), ("void", 0.1)])
def test_it_stops_at_a_dead_end_and_says_why(ending, creep):
    landing = block(0, 0, 5, 16, -0.1, 0)
    things = {"wall": [wall(2.5)], "drop": [block(5, 0, 9, 16, -0.4, -0.18)], "void": []}[ending]
    sides = [block(-0.5, side, 6, 0.1, top=2) for side in (0.9, -0.9)]
    poses, steps = head_for_the_goal(
        simulation_of(*things, *sides, floor=landing), 30, escape=False
    )
    assert 1.0 < poses[:, 0].max() < 2.2
    assert 0.25 * sum(step.linear for step in steps[-40:]) <= creep
    assert [step.status for step in steps[-40:]].count(Status.BLOCKED) > 12


def test_it_leaves_a_dead_end_that_is_deeper_than_its_search():
    bay = [block(2.75, side, 3.5, 0.1, top=2) for side in (0.8, -0.8)]
    simulation = simulation_of(*bay, block(4.5, 0, 0.1, 1.7, top=2), wall(7.8), length=6.5)
    poses, steps = head_for_the_goal(simulation, 90, goal=(6.5, 0))
    assert simulation.goal_distance <= 0.4
    assert poses[np.abs(poses[:, 1]) > 0.8, 0].min() < 1
    assert {Status.BLOCKED, Status.ESCAPING} <= {step.code for step in steps}


def test_the_strip_at_the_start_is_crossed_slowly():
    poses, steps = head_for_the_goal(simulation_of(wall(5.5), mount=Mount(z=1.0)))
    speeds = np.array([step.linear for step in steps])
    assert speeds[poses[:, 0] < 0.85].max() < 0.17 < 0.39 < speeds.max()


@pytest.mark.parametrize("side", [1, -1])
def test_it_does_not_turn_blindly_into_a_box_behind_a_door(side):
    hidden = block(2.45, side * 0.85, 0.25, 0.25, top=0.15)
    room = [*doorway(2, 0, 1.0), wall(3.9), block(3, side * 4, 2, 0.1, top=2)]
    simulation = simulation_of(hidden, *room, mount=Mount(z=1.0))
    _, steps = head_for_the_goal(simulation, 50, via=(2.4, 0), goal=(2.6, side * 2.6))
    assert math.dist(simulation.base.true_pose.position, (2.6, side * 2.6)) <= 0.4
    assert Status.LOOKING in {step.status for step in steps}


def test_it_chooses_the_clear_one_among_samples():
    samples = np.array([[unit_vector(heading)] for heading in (0.0, 0.1, -0.3)])
    step = seasoned().step(samples, frame_of(block(1.4, 0.2), wall(5)), (0, 0, 0))
    assert (step.status, bearing_of(step.path[-1])) == (Status.DRIVING, pytest.approx(-0.3))


def test_further_obstacles_count_at_the_bodys_height_and_for_one_step():
    pilot, frame = Pilot(ROBOT, BLIND), frame_of(wall(5))
    for height, status in ((0.3, Status.DETOURING), (0.9, Status.DRIVING), (0.02, Status.DRIVING)):
        assert pilot.step(STRAIGHT, frame, (0, 0, 0), obstacles=[(1.2, 0, height)]).status == status


def test_every_returned_path_is_clear_of_random_clutter(rng):
    moved, pilot, frame = 0, seasoned(), frame_of(wall(5))
    for _ in range(40):
        points = rng.uniform((-1, -2), (3, 2), (rng.integers(1, 25), 2))
        points = points[np.linalg.norm(points, axis=1) > 0.38]
        pilot.planner.cancel()
        step = pilot.step(
            unit_vector(rng.uniform(-0.6, 0.6))[None], frame, (0, 0, 0), obstacles=points
        )
        if len(step.path) and len(points):
            moved += 1
            gap = KDTree(points).query(resample(from_origin(step.path), 0.01))[0].min()
            assert gap > ROBOT.radius + 0.03
    assert moved >= 25


def test_on_real_frames_every_path_is_clear_and_it_moves_where_the_way_is_open(
    lifter, data, manifest
):
    faults, counts = [], np.zeros(3, int)
    for real in real_frames.load(data, manifest):
        for heading in real_frames.HEADINGS:
            robot = Robot(radius=0.25, height=real.frame.mount.z)
            step = Pilot(robot, lifter).step(unit_vector(heading)[None], real.frame, (0, 0, 0))
            is_open, moves = real.is_open(heading), bool(step.linear or step.angular)
            counts += (len(step.path) > 0, is_open, is_open and step.linear > 0)
            if (len(step.path) and real.clearance(step.path) < 0.25) or (is_open and not moves):
                faults.append((real.name, round(math.degrees(heading)), str(step.status)))
    print("{} paths; of {} open ways, {} driven at once".format(*counts))
    assert faults == []
