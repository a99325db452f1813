"""Every goal ends, and a list of them is visited in turn."""

import pytest

from pathlift_core import Status
from pathlift_core.control.itinerary import Itinerary, TimeoutSettings, VisitRules
from pathlift_core.types import PriorOutput, code_of

ARRIVED = PriorOutput(arrived=True, progress=1.0, distance_left=0.1)
STUCK = PriorOutput(distance_left=5.0, progress=0.5)


class Round:
    def __init__(self, names="a", **rules):
        self.itinerary = Itinerary(names, VisitRules(**rules), TimeoutSettings())
        self.now = 0.0

    def run(self, seconds, output, robot=Status.DRIVING):
        """Until the leg is over. Returns the time that took."""
        began, leg = self.now, self.itinerary.leg
        while self.now - began < seconds and leg == self.itinerary.leg and not self.code:
            self.output = self.itinerary.on_output(output)
            self.now += 0.25
            self.itinerary.on_tick(self.now, robot)
        return self.now - began

    @property
    def code(self):
        return self.itinerary.ending and code_of(self.itinerary.ending.reason_to_stop)


@pytest.mark.parametrize(
    ("output", "robot", "seconds", "code"),
    [
        (PriorOutput(reason=Status.LOST), Status.LOST, 60, Status.LOST),
        (PriorOutput(reason=Status.SEARCHING), Status.TURNING, 60, Status.LOST),
        (PriorOutput(reason=Status.NO_WAY), Status.NO_WAY, 5, Status.NO_WAY),
        (STUCK, Status.LOOKING, 120, Status.BLOCKED),
        (STUCK, Status.HELD, 600, Status.GAVE_UP),
    ],
)
def test_each_way_of_getting_nowhere_ends_with_its_code(output, robot, seconds, code):
    drive = Round()
    assert drive.run(1000, output, Status.PAUSED) == 1000
    assert drive.run(1000, output, robot) == pytest.approx(seconds, abs=1)
    assert drive.code is code


def test_progress_puts_off_the_end_and_never_falls():
    drive = Round()
    for left in (9.0, 8.0, 7.0):
        drive.run(100, PriorOutput(distance_left=left, progress=0.75))
    drive.run(1, PriorOutput(reason=Status.SEARCHING))
    assert (drive.code, drive.output.progress) == (None, 0.75)


def test_going_to_and_fro_between_two_blocked_branches_ends():
    drive = Round()
    for left in [20.0, 15.0, 10.0] * 20:
        drive.run(10, PriorOutput(distance_left=left))
    assert drive.code is Status.BLOCKED


def test_an_explorer_goes_on_for_as_long_as_it_drives():
    drive = Round(explores=True)
    assert drive.run(500, PriorOutput()) == 500
    drive.run(500, PriorOutput(), Status.BLOCKED)
    assert drive.code is Status.BLOCKED


def test_a_list_waits_at_each_place_and_arrives_only_at_the_last():
    drive = Round("abc", wait=3)
    for name in "ab":
        assert drive.run(10, ARRIVED) == pytest.approx(3, abs=0.3)
        assert (drive.output.arrived, drive.output.reason) == (False, f"waiting at {name}")
    drive.run(10, ARRIVED)
    assert (drive.code, drive.output.arrived, drive.output.progress) == (Status.ARRIVED, True, 1)


@pytest.mark.parametrize(("skips", "code"), [(False, Status.BLOCKED), (True, Status.INCOMPLETE)])
def test_a_place_that_cannot_be_reached_ends_the_list_or_is_skipped(skips, code):
    drive = Round("abc", skips=skips)
    for output in (ARRIVED, STUCK, ARRIVED):
        drive.run(200, output)
    assert (drive.code, list(drive.itinerary.missed)) == (code, ["b"])


def test_a_patrol_goes_round_until_a_whole_lap_is_missed():
    drive, visited = Round("ab", patrol=True, skips=True), ""
    for output in (ARRIVED, STUCK, ARRIVED, ARRIVED, STUCK, STUCK):
        assert drive.code is None
        visited += drive.itinerary.name
        drive.run(200, output)
    assert (visited, drive.code) == ("ababab", Status.BLOCKED)


def test_it_drives_through_all_but_the_last_of_a_list_that_it_passes():
    drive = Round("ab", passes=True)
    near = PriorOutput(distance_left=0.5, goal_proximity=0.7)
    assert drive.run(5, STUCK) == 5
    assert (drive.run(5, near), drive.output.goal_proximity, drive.output.reason) == (0.25, 0, "")
    assert (drive.run(5, near), drive.output.goal_proximity, drive.code) == (5, 0.7, None)
