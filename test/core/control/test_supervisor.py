"""When the robot stops, without ROS. test/ros/nodes/test_faults.py checks it on real processes."""

import math
import pickle

import numpy as np
import pytest

from pathlift_core import Robot, Status
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.control.supervisor import PlanReport, Steering, Supervisor, SupervisorSettings
from pathlift_core.control.tracker import Tracker
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Mode, Plan, code_of, joined

TICK = 0.05  # s


class Loop:
    """A robot that obeys, with a lifter that always offers the way ahead. It starts at speed."""

    def __init__(self, **options):
        self.now, self.pose = 10.0, Pose()
        self.has_plans = self.has_poses = self.has_wheels = True
        self.report, self.steering = {"goal_stamp": 10.1, "memory_id": 1}, None
        plans, odometry = (
            InputMonitor(name, name, timeout, lambda: self.now)
            for name, timeout in (("plan", 1.0), ("odom", 0.4))
        )
        self.supervisor = Supervisor(
            Tracker(Robot()), SupervisorSettings(), plans, odometry, **options
        )
        self.supervisor.command(self.now)
        self.run(1)
        assert self.command.linear > 0.3 or options

    def run(self, seconds):
        """Returns the last code."""
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            if self.has_plans:
                path = self.pose.to_world(np.array([[0.0, 0], [2, 0]]))
                plan = Plan(Mode.DRIVE, Status.DRIVING, path, expiry=self.now + 0.45)
                report = PlanReport(**{"plan": plan, "stamp": self.now, **self.report})
                self.supervisor.on_plan(report, self.now)
            if self.has_poses:
                self.supervisor.on_pose(self.now, self.pose)
            self.command = self.supervisor.command(self.now, self.steering)
            if self.has_wheels:
                self.pose = self.pose.advanced(self.command.linear * TICK, 0)
        code = code_of(self.command.reason)
        assert (self.command.linear > 0) == (code is Status.DRIVING)
        return code


@pytest.mark.parametrize(
    ("lack", "code"), [("has_plans", Status.STALE_PLAN), ("has_poses", Status.INPUT_MISSING)]
)
@pytest.mark.parametrize(("gap", "after"), [(1.5, Status.DRIVING), (3, Status.HELD)])
def test_a_missing_input_stops_it_and_a_long_gap_needs_a_resume(lack, code, gap, after):
    loop = Loop()
    setattr(loop, lack, False)
    assert loop.run(0.5) is code
    loop.run(gap - 0.5)
    assert loop.supervisor.resume(loop.now)[0] is False
    setattr(loop, lack, True)
    assert loop.run(0.2) is after
    was_resumed, done = loop.supervisor.resume(loop.now)
    assert (was_resumed, "a long gap" in done) == (True, after is Status.HELD)
    assert loop.run(0.2) is Status.DRIVING


@pytest.mark.parametrize("jump", ["time", "odometry", "memory"])
def test_a_jump_holds_it_until_a_new_goal(jump):
    loop = Loop()
    loop.now += 30 * (jump == "time")
    loop.pose = loop.pose.advanced(jump == "odometry", 0)
    loop.report["memory_id"] += jump == "memory"
    assert loop.run(0.2) is Status.HELD
    assert jump in loop.command.reason
    loop.report["goal_stamp"] = loop.now
    assert loop.run(0.2) is Status.DRIVING


def test_wheels_that_do_not_turn_are_a_stall():
    loop = Loop()
    loop.has_wheels = False
    assert loop.run(0.6) is Status.STALLED


def test_a_dry_run_neither_stalls_nor_says_that_it_drives():
    loop = Loop(is_driving=False)
    assert loop.run(3) is Status.DRY_RUN
    assert "driving" not in loop.command.reason


def test_the_lifters_fault_keeps_its_words_and_its_code():
    loop = Loop()
    reason = Status.INPUT_LATE.worded("depth comes late")
    loop.report |= {"plan": Plan.stop(reason), "fault_since": loop.now}
    assert loop.run(TICK) is Status.INPUT_LATE
    assert loop.supervisor.resume(loop.now) == (
        False,
        "depth comes late: mend that, and then resume",
    )


def test_a_bad_pose_a_switch_and_a_silent_controller_stop_it_at_once():
    loop = Loop()
    loop.steering = Steering(None, Status.NO_NAV2)
    assert loop.run(TICK) is Status.NO_NAV2
    loop.pose = Pose(math.nan)
    assert loop.run(TICK) is Status.NO_POSE
    loop.supervisor.interlock.is_emergency = True
    assert loop.run(TICK) is Status.EMERGENCY_STOP


def test_a_code_goes_with_a_reason_and_never_with_its_words():
    reason = joined([Status.BLOCKED.worded("a box"), "late", "late"])
    assert (reason, code_of(pickle.loads(pickle.dumps(reason)))) == ("a box; late", Status.BLOCKED)
    assert code_of("arrived") is Status.OTHER
