"""The goal log is bounded, outlasts damage, and is summed up."""

from pathlib import Path

from map_files import room_for

from pathlift_core import Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.rounds.diary import Diary, Odometer
from pathlift_core.rounds.goal_log import GoalEntry, LapEntry, append, read_log
from pathlift_core.rounds.tour import Miss
from pathlift_core.routes import RouteMap
from pathlift_core.routes.mission.location import Location


def test_the_report_says_where_it_was_blocked_and_unsure(pathlift, taught_room):
    route, folder = RouteMap.load(taught_room), Path("log")
    assert "holds no goal log" in pathlift("report log")[1]
    diary, odometer, now = Diary(lambda entry: append(folder, entry, 1e6)), Odometer(), 0
    for blocked_at, ending in ((3.9, Status.ARRIVED), (3.5, Status.BLOCKED)):
        diary.begin("door\x1b", "night")
        for x, code, is_sure, seconds in (
            (0, Status.DRIVING, True, 1),
            (1.5, Status.DRIVING, True, 1),
            (3, Status.SEARCHING, False, 5),
            (blocked_at, Status.BLOCKED, True, 20),
        ):
            diary.drive(odometer.step(Pose(x)))
            location = Location(route, now, UncertainPose(Pose(x)), Pose(), 0, 1, is_sure)
            for _ in range(seconds):
                diary.tick(now := now + 1, code, location)
        diary.end(ending)
    diary.note_incident("incidents/shut")
    miss = Miss(stop=1, place="door", code="BLOCKED", reason="it is shut")
    for missed in ([], [miss]):
        append(
            folder, LapEntry(round="night", stops=2, reached=2 - len(missed), missed=missed), 1e6
        )

    lines = [line.strip() for line in pathlift("report log --hours 1")[1].splitlines()]
    assert lines[1:-2] == [
        *("Driven: 7 m, in 0.9 min", "Goals: 1 ARRIVED, 1 BLOCKED", ""),
        *("Rounds", "night: 2 laps, 1 with every stop done", "missed door 1 time: it is shut", ""),
        *("Often blocked", '(3.9, 0.0), 0.1 m from "door": 2 times, 40 s', ""),
        *("Often unsure", '(1.5, 0.0), 0.0 m from "desk": 2 times, 10 s', ""),
        "The last failures and incidents",
    ]
    assert lines[-2].endswith('to door\ufffd, 0.5 m from "door": the way is blocked')
    assert lines[-1] == "see incidents/shut"
    assert pathlift("report log --hours 1e-12")[1].startswith("Nothing")


def test_the_log_keeps_the_newest_and_loses_only_a_line_to_a_full_disk(tmp_path, caplog, capsys):
    for number in range(100):
        append(tmp_path, GoalEntry(goal=str(number)), 4000)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 4000
    with room_for((tmp_path / "goals.jsonl").stat().st_size + 20):
        append(tmp_path, GoalEntry(goal="cut"), 1e6)
    append(tmp_path, GoalEntry(goal="100"), 1e6)
    goals = [int(entry.goal) for entry in read_log(tmp_path)]
    assert (goals, len(goals) > 8) == (list(range(goals[0], 101)), True)
    # Where launch is installed, it stops loggers from passing their records on.
    assert "1 lines cannot be read" in caplog.text + capsys.readouterr().err
