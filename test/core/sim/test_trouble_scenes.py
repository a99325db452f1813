"""Each trouble really happens, to a robot that is driven by joystick."""

import math
from itertools import pairwise

import numpy as np
import pytest

from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.sim.joystick import Joystick
from pathlift_core.sim.look_alikes import generate_aisles, generate_twin_rooms
from pathlift_core.sim.missions import END, HOME, RIG
from pathlift_core.sim.sensors import render_depth, render_rgb
from pathlift_core.sim.surface import Surface, cylinder
from pathlift_core.sim.troubles import TWINS, teach_twins, trouble


@pytest.fixture(scope="module")
def teaching():
    rng = np.random.default_rng(1)
    return teach_twins(generate_twin_rooms(rng), rng)


def driven(simulation, until=lambda: False):
    """The true poses and odometry's, at each tick."""
    base = simulation.base
    joystick = Joystick(simulation.scenario.route, RIG.robot, np.random.default_rng(0), True)
    poses = [(base.true_pose, base.odometry)]
    while (command := joystick.command(base.true_pose)) and not (simulation.contact or until()):
        base.command(*command)
        simulation.tick()
        poses.append((base.true_pose, base.odometry))
    return zip(*poses, strict=True)


def steps(poses):
    return np.array([after.relative_to(before) for before, after in pairwise(poses)])


def image_of(world, pose):
    rng = np.random.default_rng(0)
    return render_rgb(world, pose, RIG.colour_camera, RIG.mount, rng).astype(int)


@pytest.mark.parametrize("generate", [generate_twin_rooms, generate_aisles])
def test_bays_look_alike_from_inside_and_not_from_the_corridor(generate, rng):
    world, _, pitch, depth = generate(rng)

    def changed(y, yaw):
        one, other = (image_of(world, Pose(x, y, yaw)) for x in (pitch, 2 * pitch))
        return (np.abs(one - other) > 10).mean()

    assert max(changed(depth / 2, yaw) for yaw in (0.1, 1.5, 3, -1.5)) < 0.002
    assert changed(-1, math.pi) > 0.02


def test_what_passes_looks_as_if_it_were_built_in(teaching):
    pose = teaching.poses[0]
    body = Surface.patterned(cylinder(pose.compose(Pose(0.5)), 0.2, 0.1, 1.7), (0.5, 0.6, 0.9))
    world = teaching.world
    passing, added = world.with_passing(body), world.with_added(body)
    assert np.array_equal(image_of(passing, pose), image_of(added, pose))
    depths = [render_depth(one, pose, RIG.depth_camera, RIG.mount) for one in (passing, added)]
    assert np.array_equal(*depths)
    assert depths[0][45, 80] == pytest.approx(0.4, abs=0.01)


def test_twins_start_in_the_other_room_with_each_kind_of_hint(teaching, rng):
    trials = [trouble(name, teaching, rng) for name in TWINS]
    assert [(t.start, t.correction) for t in trials] == [(None, None), (END, None), (END, HOME)]
    start, goal = trials[0].simulation.base.true_pose, teaching.poses[-1]
    assert abs(start.y - goal.y) < 0.4
    assert abs(start.x - goal.x) > 3.5
    assert 8 <= trials[0].simulation.scenario.length <= 25


def test_a_leader_is_slow_enough_to_be_run_into_and_clears_the_goal(teaching, rng):
    simulation = trouble("leader", teaching, rng).simulation
    first = simulation.walker.position
    driven(simulation)
    assert simulation.contact
    assert 0.19 < math.dist(first, simulation.walker.position) / simulation.time < 0.35
    assert math.dist(simulation.walker.stops[-1], teaching.line[-1]) > 1


def test_someone_comes_the_other_way(teaching, rng):
    simulation = trouble("oncoming", teaching, rng).simulation
    walker, base = simulation.walker, simulation.base
    first = walker.position
    driven(simulation, until=lambda: math.dist(walker.position, base.true_pose.position) < 1.2)
    now, before = base.true_pose.to_body(np.array([walker.position, first]))
    assert before[0] - 1 > now[0] > 0.8
    simulation.depth()
    assert walker.was_seen


def test_a_teacher_is_in_view_while_teaching_and_gone_afterwards(teaching, rng):
    trial = trouble("teacher", teaching, rng)
    ranges = []
    for tick, simulation in enumerate(trial.teaching._ticks()):
        if tick % 8 == 0:
            pose = simulation.base.true_pose
            bare = render_depth(teaching.world, pose, RIG.depth_camera, RIG.mount)[45]
            seen = simulation.perfect_depth().depth[45]
            ranges.append(seen[seen < bare].min(initial=np.inf) + 0.22)
    assert np.mean(np.abs(np.array(ranges) - 1.5) < 0.55) > 0.8
    assert trial.simulation.world() is teaching.world


def test_wheels_spin_near_the_goal(teaching, rng):
    truth, odometry = driven(trouble("slip", teaching, rng).simulation)
    spins = (np.abs(steps(truth)[:, 0]) < 1e-9) & (steps(odometry)[:, 0] > 0)
    assert 0.5 <= steps(odometry)[spins, 0].sum() <= 2.1
    assert 0.9 < steps(truth)[spins.argmax() :, 0].sum() < 6.1


def test_odometry_does_not_know_of_a_carry(teaching, rng):
    simulation = trouble("carried", teaching, rng).simulation
    truth, odometry = driven(simulation, until=lambda: simulation.to is None)
    assert 2 <= math.hypot(*steps(truth)[-1, :2]) <= 10
    assert 0 < steps(odometry)[-1, 0] < 0.03
    assert simulation.contact is None


@pytest.mark.parametrize("seed", range(4))
def test_the_same_marks_are_in_teaching_and_in_driving(teaching, seed):
    trial = trouble("fixed-marks", teaching, np.random.default_rng(seed))
    marked, clean = (next(one.observations()).image for one in (trial.teaching, teaching))
    changed = np.abs(marked.astype(int) - clean).max(axis=2) > 20
    assert changed.mean() > 0.02
    later = trial.simulation.image()
    assert np.corrcoef(marked[changed].ravel(), later[changed].ravel())[0, 1] > 0.3


def test_real_wheels_are_noisy_and_the_sensors_late(teaching, rng):
    simulation = trouble("real-wheels", teaching, rng).simulation
    truth, odometry = driven(simulation)
    errors = [
        wrap_angle(a - b)
        for a, b in zip(steps(odometry[::50])[:, 2], steps(truth[::50])[:, 2], strict=True)
    ]
    assert 0.03 < np.std(errors) < 0.2
    for _ in range(20):
        simulation.base.command(0.0, 1.0)
        simulation.tick()
        truth += (simulation.base.true_pose,)
    seen = simulation.depth().depth
    past = (render_depth(teaching.world, p, RIG.depth_camera, RIG.mount) for p in truth[:-7:-1])
    assert 1 <= np.argmin([np.nanmean(np.abs(depth - seen)) for depth in past]) <= 3
