import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pathlift_core.bench import real_drives
from pathlift_core.bench.drive_files import RealDrive
from pathlift_core.bench.real_drives import Answer


def straight_drive():
    """20 m out and back in steps of 1 m, and then a pass that comes from 3 m beside the map."""
    x = np.r_[0:20, 19:-1:-1, 0, 0:4]
    y = np.r_[np.zeros(40), 3, np.zeros(4)]
    poses = np.column_stack([x, y, np.zeros(45)])
    ranges = np.full((45, 181), 2000, np.uint16)
    return RealDrive(ranges, poses, poses, np.arange(45.0), np.r_[[0] * 40, [1] * 5], 0.1)


def test_answers_are_judged():
    drive, keyframes = straight_drive(), np.arange(20)
    told, untold = real_drives.replays(drive, keyframes)
    assert (told.frames.tolist(), told.start, untold.start) == ([41, 42, 43, 44], 0, None)
    answers = [
        None,
        Answer(0, np.array([1, 0.1]), 0.0),  # right and honest
        Answer(2, np.array([0.5, 0]), 0.05),  # right, but too sure
        Answer(9, np.zeros(2), 3.0),  # misplaced, but honest
    ]
    counts = real_drives.judge_replay(drive, keyframes, told, answers)
    expected = {"frames told": 4, "on map told": 4, "right told": 2}
    assert counts == expected | {"fixes": 3, "misplaced": 1, "honest": 2}


def test_a_map_is_judged():
    drive, keyframes = straight_drive(), np.arange(40)

    def judged(ways):
        counts = real_drives.judge_map(drive, keyframes, ways)
        return [counts[name] for name in ("pieces", "falsely joined", "linked", "revisits")]

    chain = np.abs(np.subtract.outer(keyframes, keyframes)).astype(float)
    x = drive.reference[:40, 0]
    assert judged(chain) == [1, 0, 0, 12]
    assert judged(np.abs(np.subtract.outer(x, x))) == [1, 0, 12, 12]
    assert judged(np.minimum(chain, 1))[1] == 1
    assert judged(np.where(np.equal.outer(keyframes < 9, keyframes < 9), chain, np.inf))[0] == 2


def test_a_scan_is_drawn_as_walls_where_the_laser_met_them():
    drive = straight_drive()
    drive.ranges[0, 100:] = 0
    points = drive.observation(0, "depth").depth.points()
    walls = points[np.abs(points[:, 2] - 0.4) < 0.3, :2] - (0.1, 0)
    bearings = np.degrees(np.arctan2(walls[:, 1], walls[:, 0]))
    assert np.hypot(*walls.T) == pytest.approx(2, abs=0.01)
    assert (bearings.min(), bearings.max()) == pytest.approx((-43, 9), abs=1)
    scan = drive.observation(0, "scan").scan
    assert scan.points()[0] == pytest.approx((0.1, -2, 0.4))
    assert np.isinf(scan.ranges[100:]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"stamps": np.arange(3)}, "stamps"),
        ({"odometry": np.full((45, 3), np.nan)}, "odometry"),
        ({"passes": np.zeros(45)}, "later one"),
        ({"ranges": np.array([{}])}, "pickle"),
    ],
)
def test_a_bad_drive_is_refused(pathlift, change, cause):
    np.savez("bad.npz", **vars(straight_drive()) | change)
    status, error = pathlift("bench --drives bad.npz")
    assert (status, cause in error, Path("out").exists()) == (2, True, False)


def test_a_real_drive_is_taught_and_replayed(pathlift, data_folder):
    drive = RealDrive.load(data_folder("drives") / "intel-laps.npz")
    taught, _, _ = drive.frames_of_passes()
    frames = np.r_[taught[60:160:2], taught[81:141:2]]  # Alternate scans make the second pass.
    arrays = {name: array[frames] for name, array in vars(drive).items() if name != "scanner_x"}
    replace(drive, **arrays | {"passes": np.r_[[0] * 50, [1] * 30]}).save(Path("short.npz"))
    status, output = pathlift("bench --drives short.npz --sensor scan")
    counts = json.loads(Path("out/bench/drives-scan.json").read_text())["drives"]["short"]
    assert (status, counts["pieces"], counts["misplaced"], "short" in output) == (0, 1, 0, True)
    assert counts["right told"] > 15
