"""The last seconds before a stop are kept within limits, and replay comes to the same decision."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import ROBOT, STRAIGHT, block, frame_of, simulation_of

from pathlift_core import GuardSettings, Status
from pathlift_core.control.tracker import Tracker
from pathlift_core.geometry.poses import Pose
from pathlift_core.planner import Planner
from pathlift_core.replay.incident import (
    Decision,
    Incident,
    IncidentBuffer,
    Moment,
    StopDetector,
    prune,
)
from pathlift_core.replay.incident_bag import write_incident
from pathlift_core.types import Plan, PriorOutput, code_of
from pathlift_core.viz.drawing import OBSTACLE
from pathlift_core.viz.incident_picture import MapPatch, incident_picture

AHEAD = PriorOutput(STRAIGHT[None])


def test_replay_reproduces_each_decision_with_the_recorded_settings(pathlift, lifter):
    """The wall is too near only for this robot, and the post shows only to a scanner."""
    robot, guard = ROBOT.model_copy(update={"radius": 0.4}), GuardSettings(margin=0.15)
    simulation = simulation_of(*(block(2.5, y, 0.1, 6, top=2) for y in (3.6, -3.6)), robot=robot)
    planner, tracker, buffer = (
        Planner(robot, lifter, guard=guard),
        Tracker(robot),
        IncidentBuffer(1e9),
    )
    base = simulation.base
    while simulation.time < 12:
        if simulation.depth_due:
            frame, pose = simulation.depth(), base.odometry
            post = np.append(base.true_pose.to_body(np.array([2.5, 0])), 0.3)
            planner.remember("scan", post[None], np.array([0, 0, 0.3]), pose)
            prior = PriorOutput(base.true_pose.to_body(np.array([[[6.0, 0]]])))
            plan = planner.plan(prior, frame, pose, pose)
            buffer.add(Moment(frame, pose, prior, pose, planner.scanned(), plan))
            base.command(*tracker.command(plan, pose, frame.stamp)[:2])
        simulation.tick()
    moments, pictures = buffer.contents()
    settings = {"robot": robot, "planner": planner.settings, "guard": guard, "weights": ""}
    decisions = [Decision.of(moment) for moment in moments]
    incident = Incident(reason="stuck", code="BLOCKED", decisions=decisions, **settings)
    write_incident(Path("incident"), incident, moments, pictures)

    assert "This is an incident: stuck" in pathlift("replay incident")[1]
    with Path("out/replay/frames.csv").open() as table:
        replayed = [row["reason"] for row in csv.DictReader(table)]
    decided = [code_of(moment.plan.reason).name for moment in moments]
    assert {"DRIVING", "BLOCKED"} <= set(decided)
    assert np.mean(np.equal(replayed, decided)) > 0.9
    assert replayed[-1] == decided[-1]


def test_the_buffer_is_bounded_in_time_and_in_bytes():
    frame = frame_of()
    for disk, count in ((1e9, 151), (40 * frame.depth.size, 11)):
        buffer = IncidentBuffer(disk)
        for tick in range(1202):
            stamped = type(frame)(frame.depth, frame.camera, frame.mount, tick / 30)
            buffer.add(Moment(stamped, Pose(), AHEAD, Pose(), [], Plan.stop(Status.BLOCKED)))
        moments = buffer.contents()[0]
        assert count <= len(moments) <= count + 1
        assert moments[-1].frame.stamp == 1201 / 30


def test_only_a_lasting_stop_of_a_robot_that_was_moving_is_an_incident():
    detector, now = StopDetector(), 0.0
    found = []
    for code, seconds in (
        (Status.INPUT_MISSING, 9),
        (Status.DRIVING, 1),
        (Status.BLOCKED, 1),
        (Status.DRIVING, 1),
        (Status.PAUSED, 9),
        (Status.BLOCKED, 1),
        (Status.LOOKING, 1),
        (Status.LOST, 9),
    ):
        for _ in range(4 * seconds):
            now += 0.25
            found += [code] * detector.is_incident(now, code, code is Status.DRIVING, Pose())
    assert found == [Status.LOST]


def test_one_shut_door_is_one_incident_however_often_it_is_tried():
    detector, found = StopDetector(), []
    for now, x in ((0, 5), (20, 4), (60, 20), (100, 5.5), (900, 5), (5000, 5)):
        detector.is_incident(now, Status.ESCAPING, True, Pose(x - 1))
        stands = [detector.is_incident(now + s, Status.BLOCKED, False, Pose(x)) for s in range(9)]
        found += [now] * sum(stands)
    assert found == [0, 60, 5000]


def test_the_picture_shows_the_colour_image_and_the_robot_on_the_map():
    jpeg, cells = io.BytesIO(), np.zeros((100, 200), np.int8)
    Image.new("RGB", (64, 48), (0, 0, 255)).save(jpeg, "JPEG")
    cells[70:80, 130:140] = 100  # 3.5 m to the robot's right in the picture, and 2.5 m above it
    panels, patch = np.zeros((264, 560, 3), np.uint8), MapPatch(cells, (-5, 0), 0.1, Pose(5, 5))
    picture = incident_picture(panels, ROBOT.outline.border, jpeg.getvalue(), patch, "Goal: lab")
    colour, plan = picture[48:288, :320], picture[48:288, 320:]
    assert colour[120, 160] == pytest.approx((0, 0, 255), abs=5)
    assert (plan[70, 190].max(), plan[170, 190].min(), tuple(plan[120, 125])) == (0, 255, OBSTACLE)


def test_only_the_oldest_incidents_are_deleted(tmp_path):
    for age, name in enumerate(["new", "middle", "old", "mine"]):
        file = tmp_path / name / ("notes.txt" if name == "mine" else "incident.json")
        file.parent.mkdir()
        file.write_bytes(bytes(400))
        os.utime(file, (1000 - age,) * 2)
    prune(tmp_path, 1000)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["middle", "mine", "new"]
