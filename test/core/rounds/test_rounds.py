"""Rounds, on a fake robot that drives along a line at 1 m/s."""

import math
from concurrent.futures import Future
from datetime import datetime, timedelta

import numpy as np
import pytest

from pathlift_core import Status
from pathlift_core.rounds.battery import Battery
from pathlift_core.rounds.dispatcher import Dispatcher
from pathlift_core.rounds.photos import save_photo
from pathlift_core.rounds.round_file import Means, Round, Waypoint, read_round
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.rounds.tour import State
from pathlift_core.rounds.way_lengths import WayLengths
from pathlift_core.routes import RouteMap
from pathlift_core.routes.mission.spots import Spot

METRES = {"dock": 0, "desk": 100, "door": 200}
NIGHT = """version: 1
stops:
- place: desk
  photo: true
  call: /lamp/on
  wait: 30
- door
"""


class Robot:
    def __init__(self, folder, route, drain=0.0, **settings):
        self.folder, self.route, self.drain = folder, route, drain
        self.settings = RoundSettings(**settings)
        self.x, self.now, self.level, self.lowest = 0, 0, 1.0, 1.0
        self.goal, self.done, self.laps, self.consents = None, [], [], 0
        self.failures = {}  # by place or service: the next few
        self.restart()

    def restart(self):
        self.goal = None
        self.rounds = Dispatcher(
            self.settings,
            self.folder,
            self,
            lambda: Means(self.route),
            lambda tour: self.laps.append([miss.place for miss in tour.progress.missed]),
        )

    def start(self, text):
        self.rounds.save("night", text)
        self.rounds.start("Night")

    def run(self, seconds, until=None):
        for _ in range(seconds):
            self.now += 1
            step = int(np.sign(METRES[self.goal[0]] - self.x)) if self.goal else 0
            self.x += step
            self.level = min(self.level - self.drain * abs(step) + 0.005 * (self.x == 0), 1)
            self.lowest = min(self.lowest, self.level)
            self.rounds.battery.read(round(100 * self.level))
            self.rounds.battery.drive(abs(step))
            if self.goal and not step:
                failures = self.failures.get(self.goal[0])
                self.done.append(self.goal[0])
                self.stop(failures.pop() if failures else Status.ARRIVED)
            self.rounds.tick(self.now)
            if self.state is until:
                break
        return self.state

    @property
    def state(self):
        return self.rounds.tour and self.rounds.tour.state

    def take_over(self):
        self.consents += 1

    def go_to(self, goal, round_name):
        self.goal = (
            goal if isinstance(goal, str) else ("dock", "desk", "door")[int(goal.x)],
            Future(),
        )
        return self.goal[1]

    def stop(self, reason):
        if self.goal:
            self.goal[1].set_result(reason)
        self.goal = None

    def take_photo(self, place):
        return self.call("photo")

    def call(self, service):
        self.done.append(service)
        self.last_call, failures = Future(), self.failures.get(service)
        if not failures:
            self.last_call.set_result("")
        elif failure := failures.pop():
            self.last_call.set_exception(ValueError(failure))
        return self.last_call

    def way_length(self, start, end):
        return abs(METRES[end] - (self.x if start is None else METRES[start]))

    def time_of_day(self):
        return datetime(2030, 1, 1, 21, 50) + timedelta(seconds=self.now)


@pytest.fixture(scope="module")
def route(taught_room):
    return RouteMap.load(taught_room)


@pytest.fixture
def robot(tmp_path, route):
    return Robot(tmp_path, route)


def test_it_acts_and_waits_at_each_stop_and_rests_at_the_charger(tmp_path, route):
    robot = Robot(tmp_path, route, charger="dock")
    robot.start(NIGHT)
    assert robot.run(1000, State.DONE) is State.DONE
    assert robot.done == ["desk", "photo", "/lamp/on", "door", "dock"]
    assert (robot.now, robot.laps, robot.consents) == (pytest.approx(430, abs=5), [[]], 1)
    robot.restart()
    assert robot.state is None


@pytest.mark.parametrize(
    ("rule", "failures", "done", "state"),
    [
        ("", [Status.BLOCKED], "desk door", State.DONE),
        ("retries: 1", [Status.BLOCKED], "desk desk /lamp door", State.DONE),
        ("on_failure: end", [Status.NO_WAY], "desk", State.DONE),
        ("on_failure: pause", [Status.LOST], "desk", State.PAUSED),
        ("retries: 1", [Status.GAVE_UP], "desk", State.PAUSED),
        ("retries: 1", [Status.CANCELLED], "desk", State.PAUSED),
    ],
)
def test_a_stop_that_fails_is_treated_as_its_file_says(robot, rule, failures, done, state):
    robot.failures["desk"] = list(failures)
    robot.start(f"version: 1\nstops:\n- place: desk\n  call: /lamp\n  {rule}\n- door")
    assert robot.run(500) is state
    assert " ".join(robot.done) == done
    if state is State.PAUSED:
        robot.rounds.resume()
        assert (robot.run(500), robot.laps) == (State.DONE, [[]])
    else:
        assert robot.laps == [[] if "retries" in rule else ["desk"]]


@pytest.mark.parametrize(("answer", "cause"), [("no bulb", "no bulb"), (None, "within 60 s")])
def test_a_call_that_is_refused_or_not_answered_fails_its_stop(robot, answer, cause):
    robot.failures["/lamp/on"] = [answer]
    robot.start(NIGHT)
    assert robot.run(500) is State.DONE
    (miss,) = robot.rounds.tour.progress.missed
    assert (miss.reason.endswith(cause), robot.last_call.done()) == (True, True)


def test_a_pause_stops_the_robot_and_a_resume_repeats_nothing(robot):
    robot.start(NIGHT)
    robot.run(50)
    robot.rounds.pause()
    assert (robot.run(100), robot.x) == (State.PAUSED, 50)
    robot.rounds.resume()
    robot.run(100, State.WAITING)
    robot.run(20)
    robot.rounds.interrupt("another goal was given")
    assert robot.run(100) is State.PAUSED
    robot.rounds.resume()
    robot.run(15)
    assert robot.x > 100
    robot.rounds.cancel()
    assert (robot.run(100), robot.goal) == (State.CANCELLED, None)
    assert robot.done == ["desk", "photo", "/lamp/on", "desk"]
    with pytest.raises(ValueError, match="no round is under way"):
        robot.rounds.resume()


def test_after_a_restart_it_is_offered_and_never_resumes_by_itself(robot):
    robot.start(NIGHT)
    robot.run(150)
    place = robot.x
    (robot.folder / "rounds/night.yaml").unlink()
    for _ in range(2):
        robot.restart()
        assert (robot.run(500), robot.x, robot.consents) == (State.OFFERED, place, 1)
    robot.rounds.resume()
    assert (robot.run(500), robot.done[3:]) == (State.DONE, ["door"])
    (robot.folder / "round.json").write_text('{"version": 2}')
    robot.restart()
    assert robot.state is None


@pytest.mark.parametrize(("when", "starts"), [("every: 400", [0, 400]), ("at: 22:00", [600])])
def test_it_repeats_on_time_and_releases_no_hold_by_itself(robot, when, starts):
    robot.start(f"version: 1\n{when}\nstops: [desk, dock]")
    for start in starts:
        if robot.state is not State.DRIVING:
            robot.run(1000, State.DRIVING)
        assert robot.now == pytest.approx(start, abs=1)
        robot.run(1000, State.SCHEDULED)
    assert (robot.run(150), robot.consents) == (State.SCHEDULED, 1)
    plan = robot.rounds.tour.plan
    robot.restart()
    robot.rounds.resume()
    assert robot.rounds.tour.plan == plan


def test_a_lap_with_no_stop_done_is_not_repeated(robot):
    robot.failures["dock"] = [Status.LOST] * 9
    robot.start("version: 1\nevery: 0\nstops: [dock]")
    assert (robot.run(100), robot.laps) == (State.PAUSED, [["dock"]])


def test_a_file_that_turns_bad_leaves_the_last_good_round(robot):
    robot.start("version: 1\nevery: 0\nlaps: 3\nstops: [desk]")
    file = robot.folder / "rounds/night.yaml"
    with pytest.raises(ValueError, match=r'^night.yaml, line 2: .*no place is called "attic"'):
        robot.rounds.save("night", "version: 1\nstops: [attic]")
    assert "desk" in file.read_text()
    file.write_text("version: 1\nstops: [attic]")
    with pytest.raises(ValueError, match="line 2"):
        robot.rounds.start("night")
    while len(robot.laps) < 1:
        robot.run(1)
    assert "line 2" in robot.rounds.fault
    file.write_text("version: 1\nevery: 0\nlaps: 3\nstops: [door]")
    assert (robot.run(500), robot.rounds.fault) == (State.DONE, "")
    assert robot.done == ["desk", "desk", "door"]
    with pytest.raises(ValueError, match="slash"):
        robot.rounds.save("a/b", NIGHT)


@pytest.mark.parametrize("told_range", [100_000, 800])
def test_it_charges_in_time_however_wrong_its_range_and_goes_on(tmp_path, route, told_range):
    """A charge lasts 1000 m."""
    robot = Robot(tmp_path, route, drain=0.001, charger="dock", range=told_range)
    robot.start("version: 1\nevery: 0\nlaps: 8\nstops: [door, desk]")
    assert robot.run(10_000, State.DONE) is State.DONE
    assert [place for place in robot.done if place != "dock"] == ["door", "desk"] * 8
    assert 2 <= robot.done.count("dock") <= 5
    assert (0 if told_range > 2000 else 0.19) < robot.lowest < 0.35


def test_a_stop_beyond_the_battery_is_missed_and_a_dead_charger_is_named(tmp_path, route):
    robot = Robot(tmp_path, route, drain=0.002, charger="dock", range=500)
    robot.run(1)
    robot.start("version: 1\nstops: [door, desk]")
    assert (robot.run(1000, State.DONE), robot.laps) == (State.DONE, [["door"]])
    robot.level = 0.3
    robot.run(1)
    robot.start("version: 1\nstops: [desk]")
    for _ in range(700):
        robot.level = 0.3
        robot.run(1)
    assert (robot.x, robot.rounds.tour.reason) == (0, "the charge does not rise at dock")


def test_a_battery_that_falls_silent_is_reckoned_by_distance():
    battery = Battery(RoundSettings(range=1000))
    assert battery.lasts(1e6)
    for level in (0.5, math.nan, -1):
        battery.read(level)
    for _ in range(201):
        battery.drive(1)
    assert (battery.level, battery.lasts(50), battery.lasts(100)) == (pytest.approx(0.3), 1, 0)


def test_waypoints_leave_the_saved_round_paused_and_are_not_kept(robot):
    robot.start(NIGHT)
    stops = [Waypoint(place=str(x), spot=Spot(x, 0)) for x in (1, 2)]
    tour = robot.rounds.follow("waypoints", Round(version=1, stops=stops, laps=2), first=1)
    assert (robot.run(1000), tour.state) == (State.PAUSED, State.DONE)
    assert robot.done == ["door", "desk", "door"]
    robot.restart()
    assert robot.rounds.tour.name == "night"


def test_way_lengths_are_the_maps(route):
    ways = WayLengths(route)
    assert ways.between("desk", Spot(4, 1, 0, True), None) == pytest.approx(2.5, abs=0.1)
    assert (ways.between(None, "desk", None), ways.between("attic", "desk", None)) == (0, 0)


def test_what_yaml_would_misread_stays_as_typed(tmp_path):
    path = tmp_path / "round.yaml"
    text = "\ufeffVersion: 1\r\nat: [7:05, 22:00]\r\nstops: [007, no, {Place: 1.50, photo: Yes}]"
    path.write_text(text, encoding="utf-8")
    plan = read_round(path)
    assert [stop.place for stop in plan.stops] == ["007", "no", "1.50"]
    assert ([f"{at:%H%M}" for at in plan.at], plan.stops[2].photo) == (["0705", "2200"], True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "line 1: version"),
        ("- door", "- attic", 'line 7: place: no place is called "attic"'),
        ("wait: 30", "wait: 1,5", "line 6: wait"),
        ("wait: 30", "wait: nan", "line 6: wait"),
        ("wait: 30", "wiat: 30", "line 6: wiat"),
        ("/lamp/on", "lamp on", "line 5: call: it must be a service's name"),
        ("- door", "- door\nat: 7 pm", "line 8: at: give a time as 07:30"),
        ("- door", "- door\nevery: 1\nat: 7:00", "line 9: at: give every or at"),
        ("- door", "- [door", "line 7"),
    ],
)
def test_a_bad_round_is_refused_with_its_line(pathlift, taught_room, tmp_path, old, new, cause):
    command, path = f"round night.yaml --map {taught_room}", tmp_path / "night.yaml"
    path.write_text(NIGHT)
    assert "1. desk: take a photo, call /lamp/on, wait 30 s" in pathlift(command)[1]
    path.write_text(NIGHT.replace(old, new))
    status, text = pathlift(command)
    assert (status, cause in text) == (2, True), text


def test_only_the_oldest_photos_make_room(tmp_path):
    (tmp_path / "mine.jpg").write_bytes(bytes(9000))
    image = np.zeros((8, 8, 3), np.uint8)
    paths = [save_photo(tmp_path, 1500, "../a desk", image) for _ in range(4)]
    assert set(tmp_path.iterdir()) == {tmp_path / "mine.jpg", *paths[2:]}
