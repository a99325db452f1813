"""The tracker on bases that answer late, slowly, or not at all."""

import math

import numpy as np
import pytest

from pathlift_core import Robot, Status
from pathlift_core.control.tracker import Tracker
from pathlift_core.geometry.paths import nearest_on_segments, resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.base import Base, Motors
from pathlift_core.sim.simulation import TICK
from pathlift_core.types import Mode, Plan

ROBOT = Robot()
ZIGZAG = resample(np.array([(0, 0), (1, 0), (1.6, 0.6), (2.4, 0.2), (2.6, 1.2)]), 0.05)
BASES = {
    "exact": Motors(),
    "slow": Motors(lag=0.6),
    "sticky": Motors((0.08, 0.3)),
    "sticky axes": Motors((0.08, 0.3), is_per_axis=True),
}


class Loop:
    def __init__(self, motors, delay=0.2, period=TICK):
        self.base = Base(ROBOT, Pose(), np.zeros(3), round(delay / TICK), motors)
        self.tracker, self.every, self.ticks = Tracker(ROBOT), round(period / TICK), 0

    def follow(self, plan, seconds):
        """Returns the poses and the commands."""
        poses, commands = [], []
        for _ in range(round(seconds / TICK)):
            if self.ticks % self.every == 0:
                commands.append(self.tracker.command(plan, self.base.odometry, self.ticks * TICK))
                self.base.command(*commands[-1][:2])
            self.base.advance(TICK)
            self.ticks += 1
            poses.append(self.base.true_pose)
        return np.array(poses), commands

    def turn_to(self, heading, seconds):
        return self.follow(Plan(Mode.TURN, Status.TURNING, heading=heading), seconds)[0][:, 2]


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize(("delay", "period"), [(0.2, 0.05), (0, 0.2), (0.3, 0.1)])
def test_a_turn_ends_at_its_heading_and_does_not_swing_past_it(base, delay, period):
    loop = Loop(BASES[base], delay, period)
    for start, heading in ((0, 1.0), (1.0, 0.9), (0.9, -0.6), (-0.6, -0.3)):
        past = (loop.turn_to(heading, 6) - heading) * np.sign(heading - start)
        assert past.max() < 0.04
        assert abs(past[-1]) < 0.04
        assert abs(loop.base.velocity[1]) < 0.01


@pytest.mark.parametrize("base", BASES)
def test_it_keeps_within_the_leeway_and_the_robots_limits(base):
    plan = Plan(Mode.DRIVE, Status.DRIVING, ZIGZAG, np.full(len(ZIGZAG), 0.05))
    poses, commands = Loop(BASES[base]).follow(plan, 25)
    strayed = [nearest_on_segments(ZIGZAG[:-1], ZIGZAG[1:], at[:2])[1].min() for at in poses[::3]]
    assert max(strayed) < 0.05 + 0.015  # It strays a little more while it learns.
    assert math.dist(poses[-1, :2], ZIGZAG[-1]) < 0.06
    assert (np.abs([c[:2] for c in commands]) <= (ROBOT.max_speed, ROBOT.max_turn_rate)).all()


def test_a_crawl_is_raised_until_the_base_answers_and_no_further():
    plan = Plan(Mode.DRIVE, Status.DRIVING, np.array([(0.0, 0), (3, 0)]), max_speed=0.06)
    poses, commands = Loop(Motors((0.09, 0))).follow(plan, 8)
    assert poses[-1, 0] > 0.4
    assert max(command.linear for command in commands) < 0.115


@pytest.mark.parametrize(("band", "reason"), [(0, Status.BLOCKED), (9, Status.STALLED)])
def test_a_base_that_does_not_move_is_blamed_in_place_of_the_way(band, reason):
    plan = Plan(Mode.TURN, Status.BLOCKED, heading=0.08)
    assert Loop(Motors((band, band))).follow(plan, 5)[1][-1].reason is reason


@pytest.mark.parametrize("base", ["sticky", "sticky axes"])
def test_it_drives_a_way_so_short_that_the_speed_for_it_lies_in_the_dead_band(base):
    loop = Loop(BASES[base], period=0.1)
    plan = Plan(Mode.DRIVE, Status.DRIVING, np.array([(0, 0), (0.026, 0)]), np.full(2, 0.05))
    assert 0.01 < loop.follow(plan, 15)[0][-1, 0] < 0.035


def test_a_long_body_takes_a_bend_that_no_arc_fits():
    loop = Loop(Motors())
    corners = ((0.45, 0.25), (-0.45, 0.25), (-0.45, -0.25), (0.45, -0.25))
    loop.tracker = Tracker(Robot(footprint=corners))
    path = np.array([(0, 0), (0.064, -0.008), (0.136, 0.015)])
    plan = Plan(Mode.DRIVE, Status.DRIVING, path, np.array([0.064, 0.055, 0.147]))
    assert math.dist(loop.follow(plan, 8)[0][-1, :2], path[-1]) < 0.02
