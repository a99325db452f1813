"""Mission, planner, supervisor and tracker together, on drawn frames."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import STRAIGHT, block, frame_of, wall

from pathlift_core import Pilot, Robot, Status
from pathlift_core.control.supervisor import SupervisorSettings
from pathlift_core.stack import Stack
from pathlift_core.types import Observation, PriorOutput

OPEN = frame_of(wall(5))


def ahead(seen):
    return PriorOutput(STRAIGHT[None]), seen.odometry


def stack_of(supervision=None):
    stack = Stack(Pilot(Robot()), supervision)
    stack.follow(ahead)
    return stack


def step(stack, stamp, x, frame=OPEN):
    return stack.step(Observation(pose=(x, 0, 0), stamp=stamp, depth=frame))


@pytest.mark.parametrize("period", [0, 0.25, 6], ids=["no stamps", "4 Hz", "long pauses"])
def test_it_drives_with_no_resume_whatever_the_stamps(period):
    stack = stack_of()
    steps = [step(stack, period * count, 0.2 * count) for count in range(6)]
    assert all(one.code is Status.DRIVING and one.linear > 0 for one in steps)


@pytest.mark.parametrize(
    ("supervision", "code"), [(None, Status.DRIVING), (SupervisorSettings(), Status.HELD)]
)
def test_a_jump_clears_the_memory_and_holds_only_a_supervised_robot(supervision, code):
    stack = stack_of(supervision)
    step(stack, 1, 0, frame_of(block(1.5, 0.9), wall(5)))
    assert len(stack.pilot.debug.obstacles)
    assert step(stack, 1.25, 2.0).code is code
    assert not len(stack.pilot.debug.obstacles)
    stack.follow(ahead)
    assert step(stack, 1.5, 2.0).linear > 0


def test_a_long_loss_of_depth_holds_a_supervised_robot():
    stack = stack_of(SupervisorSettings())
    blank = replace(OPEN, depth=np.zeros_like(OPEN.depth))
    codes = [step(stack, 1 + n / 2, 0, blank if 0 < n < 8 else OPEN).code for n in range(9)]
    assert codes == [Status.DRIVING, *[Status.NO_DEPTH] * 7, Status.HELD]


def test_the_planner_is_told_of_a_lowered_speed():
    stack = stack_of()
    stack.pilot.tracker.robot = Robot(max_speed=0.1)
    speeds = [step(stack, n / 4, 0.025 * n).linear for n in range(1, 5)]
    assert (speeds[-1], stack.pilot.planner.speed_limit) == (pytest.approx(0.1), 0.1)


def test_a_priors_pace_is_the_share_of_the_top_speed_that_it_drives_at():
    stack = stack_of()
    stack.follow(lambda seen: (PriorOutput(STRAIGHT[None], pace=0.5), seen.odometry))
    speeds = [step(stack, n / 4, 0.05 * n).linear for n in range(1, 7)]
    assert max(speeds) == speeds[-1] == pytest.approx(Robot().max_speed / 2)
