import numpy as np
import pytest

from pathlift_core import Robot
from pathlift_core.control.interlock import Interlock, InterlockSettings
from pathlift_core.control.plausibility import FreezeCheck, JumpCheck, StallCheck
from pathlift_core.geometry.poses import Pose


def started(**settings):
    interlock = Interlock(InterlockSettings(**settings))
    interlock.started = 10.0
    return interlock


def driving(**settings):
    interlock = started(**settings)
    interlock.note_goal(11.0, 11.0)
    interlock.note_memory(7)
    assert not interlock.hold
    return interlock


@pytest.mark.parametrize(("stamp", "now"), [(0, 11), (9.9, 10.1), (11, 20), (50, 11)])
def test_a_respawn_is_not_released_by_a_goal_from_another_time(stamp, now):
    interlock = started()
    interlock.note_goal(stamp, now)
    assert "the tracker's start" in interlock.hold


@pytest.mark.parametrize(("gap", "is_held"), [(2.25, False), (2.6, True)])
def test_only_a_long_gap_needs_a_resume(gap, is_held):
    for interlock in (driving(), automatic := driving(auto_resume=True)):
        interlock.note_fault("one thing", 20.0, 21.0)
        interlock.note_fault("another", 21.0, 20.0 + gap)
        interlock.note_fault("", 23.0, 23.0)
        interlock.note_goal(11.0, 23.0)
        assert bool(interlock.hold) == (is_held and interlock is not automatic)


def test_a_goal_that_is_given_during_a_fault_waits_only_briefly():
    interlock = started()
    interlock.note_goal(30.0, 30.0)
    interlock.note_fault("no camera", 0.0, 31.0)
    assert not interlock.hold
    interlock.note_fault("no camera", 0.0, 33.0)
    assert "no camera" in interlock.hold


def test_a_lost_memory_holds_the_robot():
    interlock = driving()
    interlock.note_memory(8)
    assert "memory" in interlock.hold
    interlock.resume(12.0)
    interlock.note_memory(8)
    assert not interlock.hold


def test_no_goal_or_resume_releases_a_switch():
    interlock = driving(deadman_timeout=0.3)
    interlock.is_emergency = interlock.is_paused = True
    interlock.resume(12.0)
    interlock.note_goal(12.0, 12.0)
    assert interlock.switch(12.0) == "emergency stop"
    interlock.is_emergency = False
    assert interlock.switch(12.0) == "paused"
    interlock.is_paused, interlock.heartbeat = False, 12.0
    assert [bool(interlock.switch(now)) for now in (11.0, 12.2, 12.4)] == [True, False, True]


def test_a_repeated_frame_is_frozen_only_once_the_robot_has_moved():
    check, there = FreezeCheck(), Pose(0.05, 0, 0)
    readings = [(b"a", Pose()), (b"a", Pose()), (b"a", there), (b"a", Pose()), (b"b", there)]
    assert [check.is_frozen(*one) for one in readings] == [False, False, True, True, False]


def test_no_drive_within_the_limits_is_a_jump_or_a_stall(rng):
    robot, pose, now = Robot(), Pose(), 0.0
    jumps, stall = JumpCheck(robot), StallCheck(robot, 0.4)
    for dt, speed, turn in rng.uniform((0.01, 0, -1), (0.4, 0.4, 1), (2000, 3)):
        now, pose = now + dt, pose.advanced(speed * dt, turn * dt)
        assert not jumps.has_jumped(now, pose)
        assert not stall.is_stalled(pose, (speed, turn), dt)
    assert jumps.has_jumped(now + 0.05, pose.advanced(0.3, 0))


@pytest.mark.parametrize(("was_moving", "delay"), [(True, 0.45), (False, 1.25)])
def test_a_stall_is_noticed_and_outlasts_the_stop(was_moving, delay):
    stall, pose = StallCheck(Robot(), 0.4), Pose(1, 0, 0)
    stall.is_stalled(pose, (0.3 * was_moving, 0), 0.05)
    verdicts = [stall.is_stalled(pose, (0.3, 0), 0.05) for _ in range(40)]
    assert 0.05 * (np.argmax(verdicts) + 1) == pytest.approx(delay, abs=0.051)
    assert stall.is_stalled(pose, (0, 0), 0.05)
    assert not stall.is_stalled(Pose(), (0, 0), 0.05)
