"""Teaching and localisation on real robots' wheel odometry and laser scans, in open loop."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from pathlift_core.bench.drive_files import RealDrive, Sensor
from pathlift_core.bench.report import Report, Rows
from pathlift_core.bench.runner import Case, Done, Suite
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Localiser, RouteMap, RouteRecorder

TOLD = "told"
UNTOLD = "untold"
_SAME_PLACE = 0.5  # m
_ON_MAP = 1.0  # m from a keyframe
_RIGHT = 1.25  # m from the keyframe that a fix names
_MISPLACED = (2.0, 1.0)  # m from that keyframe, and m of error
_REFERENCE_ERROR = 0.25  # m
_REVISIT = 15.0  # m driven since the robot was last there
_LINKED = 7.0  # m along edges
_FALSE_JOIN = (3.0, 2.0)  # m along edges, and m by which the places are farther apart than that

Counts = Counter[str]  # They add up over passes and drives. Times are in µs of CPU.


class Answer(NamedTuple):
    """Where a localiser says that the robot is."""

    keyframe: int
    position: Array  # m, in the keyframe's body frame
    deviation: float  # m


class Replay(NamedTuple):
    mode: str  # TOLD or UNTOLD
    frames: Array
    start: int | None  # the keyframe that the localiser is told


def drive_files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.npz")) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{path} holds no drive (.npz)")
    return files


def suite(path: Path, sensor: Sensor) -> Suite:
    """Of a drive's file, or of a folder of them."""
    files = drive_files(path)
    for file in files:
        RealDrive.load(file)

    def conclude(results: list[Counts]) -> Report:
        scores = {file.stem: counts for file, counts in zip(files, results, strict=True)}
        return Report([table(scores)], {"drives": scores})

    cases = [Case("", index) for index in range(len(files))]
    run = partial(_run, sensor, files)
    return Suite(f"drives-{sensor}", {"sensor": sensor}, cases, run, conclude)


def _run(sensor: Sensor, files: list[Path], cases: list[Case]) -> list[Done]:
    return [Done(case, _score(sensor, files[case.trial])) for case in cases]


def replays(drive: RealDrive, keyframes: Array) -> Iterator[Replay]:
    """Each later pass twice, from where it first meets the map. `keyframes` are frame numbers."""
    places = drive.reference[:, :2]
    for frames in drive.frames_of_passes()[1:]:
        gaps = cdist(places[frames], places[keyframes])
        first = np.argmax(gaps.min(axis=1) < _SAME_PLACE)
        yield Replay(TOLD, frames[first:], int(gaps[first].argmin()))
        yield Replay(UNTOLD, frames[first:], None)


def judge_replay(
    drive: RealDrive, keyframes: Array, replay: Replay, answers: Sequence[Answer | None]
) -> Counts:
    counts: Counts = Counter({f"frames {replay.mode}": len(answers)})
    places = drive.reference[:, :2]
    for frame, answer in zip(replay.frames, answers, strict=True):
        gaps = np.linalg.norm(places[keyframes] - places[frame], axis=1)
        is_on_map = gaps.min() < _ON_MAP
        counts[f"on map {replay.mode}"] += int(is_on_map)
        if answer is None:
            continue
        truth = Pose(*drive.reference[keyframes[answer.keyframe]]).to_body(places[frame])
        error = math.dist(answer.position, truth)
        gap = gaps[answer.keyframe]
        counts["fixes"] += 1
        counts[f"right {replay.mode}"] += int(is_on_map and gap < _RIGHT)
        counts["misplaced"] += int(gap > _MISPLACED[0] and error > _MISPLACED[1])
        counts["honest"] += int(error < 3 * answer.deviation + _REFERENCE_ERROR)
    return counts


def judge_map(drive: RealDrive, keyframes: Array, ways: Array) -> Counts:
    """`ways` holds the length along edges between each two keyframes."""
    places = drive.reference[:, :2]
    apart = cdist(places[keyframes], places[keyframes])
    driven = arc_lengths(places)[keyframes]
    is_revisit = (apart < _SAME_PLACE) & (np.subtract.outer(driven, driven) > _REVISIT)
    is_false = (ways < _FALSE_JOIN[0]) & (apart > ways + _FALSE_JOIN[1])
    return Counter(
        {
            "maps": 1,
            "pieces": int(connected_components(np.isfinite(ways))[0]),
            "falsely joined": int(is_false.any()),
            "revisits": int(is_revisit.any(axis=1).sum()),
            "linked": int((is_revisit & (ways < _LINKED)).any(axis=1).sum()),
        }
    )


def _score(sensor: Sensor, path: Path) -> Counts:
    drive = RealDrive.load(path)
    taught = drive.frames_of_passes()[0]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "map")
        with RouteRecorder(folder) as recorder:
            for frame in taught:
                recorder.add(drive.observation(frame, sensor))
        route = RouteMap.load(folder)
        keyframes = taught[[np.abs(drive.stamps[taught] - at).argmin() for at in route.stamps]]
        ways = np.array([route.ways_from(keyframe) for keyframe in range(len(keyframes))])
        counts = judge_map(drive, keyframes, ways)
        for replay in replays(drive, keyframes):
            localiser = Localiser(RouteMap.load(folder), start=replay.start)
            answers: list[Answer | None] = []
            for frame in replay.frames:
                seen = drive.observation(frame, sensor)
                began = time.process_time_ns()
                fix = localiser.locate(seen)
                counts[f"time {replay.mode}"] += (time.process_time_ns() - began) // 1000
                if fix is None or fix.pose is None:
                    answers.append(None)
                else:
                    answers.append(Answer(fix.keyframe, np.array(fix.pose[:2]), fix.deviation))
            counts.update(judge_replay(drive, keyframes, replay, answers))
    return counts


def table(scores: dict[str, Counts]) -> Rows:
    """The maps' columns are left out where no map was judged."""
    total: Counts = sum(scores.values(), Counter())
    rows = [_cells(name, counts) for name, counts in [*scores.items(), ("all", total)]]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _cells(name: str, counts: Counts) -> dict[str, str]:
    def percent(part: str, whole: int, digits: int = 0) -> str:
        return f"{100 * counts[part] / whole:.{digits}f}" if whole else ""

    modes = (TOLD, UNTOLD)
    cells = {"Drive": name}
    cells |= {f"Right {m}, %": percent(f"right {m}", counts[f"on map {m}"]) for m in modes}
    cells["Misplaced, %"] = percent("misplaced", sum(counts[f"frames {m}"] for m in modes), 1)
    cells["Honest, %"] = percent("honest", counts["fixes"], 1)
    if counts["maps"]:
        cells["Linked"] = f"{counts['linked']} of {counts['revisits']}"
        cells["Pieces"] = str(counts["pieces"])
        cells["Falsely joined"] = str(counts["falsely joined"])
    for mode in modes:
        cells[f"CPU {mode}, ms"] = f"{counts[f'time {mode}'] / counts[f'frames {mode}'] / 1000:.1f}"
    return cells
