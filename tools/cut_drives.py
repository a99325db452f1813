"""Cut the four real drives from public logs. docs/benchmark.md says where to get those."""

import argparse
import bz2
import gzip
import shutil
import subprocess
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from pathlift_core.bench.drive_files import RANGE_MAX, RealDrive
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.geometry.poses import Pose

_SMOOTHING = 10  # scans to either side; the logs stamp scans as they arrive, in bursts
_SPACING = (0.07, 0.1, 1.0)  # m, rad and s, any of which makes a new frame
_SHORTEST_PERIOD = 0.17  # s


class Source(NamedTuple):
    log: str
    reference: str
    passes: tuple[tuple[float, float], ...]  # m along the reference path; the first is taught


DRIVES = {
    "intel-laps": Source("intel.clf.bz2", "intel", ((0, 85), (85, 120), (120, 155))),
    "fr079": Source("fr079.clf.bz2", "freiburg-079", ((0, 130), (235, 267), (343, 370))),
    "csail": Source("mit-csail.clf.bz2", "csail", ((0, 162), (162, 205), (278, 335))),
    "killian-loops": Source(
        "mit-killian.rawlog", "infinite-corridor", ((0, 150), (730, 765), (765, 800))
    ),
}


class Log(NamedTuple):
    ranges: Array  # (N, B) mm; 0 meets nothing
    scanner: Array  # (N, 3) poses
    robot: Array  # (N, 3) poses
    stamps: Array  # (N,) s


def millimetres(ranges: Array) -> Array:
    return np.rint(1000 * np.where(ranges < RANGE_MAX, ranges, 0)).astype(np.uint16)


def read_carmen(path: Path) -> Log:
    """Its lines of: FLASER, count, ranges, the scanner's pose, the robot's, stamp, host, stamp."""
    with (bz2.open if path.suffix == ".bz2" else gzip.open)(path, "rt") as lines:
        rows = np.array([line.split()[2:-2] for line in lines if line.startswith("FLASER")], float)
    return Log(millimetres(rows[:, :-7]), rows[:, -7:-4], rows[:, -4:-1], rows[:, -1])


def read_rawlog(path: Path) -> Log:
    """A CARMEN log in MRPT's format, which has one odometry reading for each scan."""
    with TemporaryDirectory() as scratch:
        shutil.copy(path, Path(scratch, "log.rawlog"))  # MRPT writes beside it.
        for export in ("--export-2d-scans-txt", "--export-odometry-txt"):
            command = ["rawlog-edit", "--input", "log.rawlog", export]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        scans = np.loadtxt(Path(scratch, "log_FLASER.txt"), comments="%")
        poses = np.loadtxt(Path(scratch, "log_ODOMETRY.txt"), comments="%", usecols=(1, 2, 3))
    ranges, _ = np.hsplit(scans[:, 1:], 2)  # The second half says which are valid.
    return Log(millimetres(ranges), poses, poses, scans[:, 0])


def smoothed(stamps: Array) -> Array:
    """From 0, as a running mean."""
    padded = np.pad(stamps - stamps[0], _SMOOTHING, "reflect", reflect_type="odd")
    width = 2 * _SMOOTHING + 1
    return np.convolve(padded, np.ones(width) / width, "valid")


def known_poses(log: Log, corrected: Log, scanner_x: float) -> dict[int, Pose]:
    """The robot's, by scan number. A corrected log has only some scans, known by their ranges."""
    numbers = {ranges.tobytes(): number for number, ranges in enumerate(log.ranges)}
    return {
        numbers[ranges.tobytes()]: Pose(*pose).compose(Pose(-scanner_x))
        for ranges, pose in zip(corrected.ranges, corrected.scanner, strict=True)
        if ranges.tobytes() in numbers
    }


def reference_path(log: Log, known: dict[int, Pose]) -> dict[int, Pose]:
    """Odometry from each known pose is blended into that back from the next."""
    odometry = [Pose(*pose) for pose in log.robot]
    path = {}
    for before, after in pairwise(known):
        for scan in range(before + 1, after + 1):
            early, late = (
                known[end].compose(odometry[scan].relative_to(odometry[end]))
                for end in (before, after)
            )
            path[scan] = early.towards(late, (scan - before) / (after - before))
    return path


def spaced(scans: Iterable[int], odometry: Array, stamps: Array) -> Array:
    kept = [0]
    for scan in scans:
        step = Pose(*odometry[scan]).relative_to(Pose(*odometry[kept[-1]]))
        moved = (step.distance, abs(step.yaw), stamps[scan] - stamps[kept[-1]])
        if np.greater(moved, _SPACING).any() and moved[2] > _SHORTEST_PERIOD:
            kept.append(scan)
    return np.array(kept[1:])


def cut(log: Log, corrected: Log, stretches: tuple[tuple[float, float], ...]) -> RealDrive:
    scanner_x = round(Pose(*log.scanner[0]).relative_to(Pose(*log.robot[0])).x, 3)
    stamps = smoothed(log.stamps)
    known = dict(sorted(known_poses(log, corrected, scanner_x).items()))
    path = reference_path(log, known)
    scans = spaced(path, log.robot, stamps)
    reference = np.array([path[scan] for scan in scans])
    along = np.interp(scans, list(known), arc_lengths(np.array(list(known.values()))[:, :2]))
    passes = np.full(len(scans), -1)
    for number, (start, end) in enumerate(stretches):
        passes[(along >= start) & (along < end)] = number
    used = passes >= 0
    scans = scans[used]
    return RealDrive(
        log.ranges[scans], log.robot[scans], reference[used], stamps[scans], passes[used], scanner_x
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="mola_test_datasets/datasets/radish")
    parser.add_argument("references", type=Path, help="ple/data/carmen")
    parser.add_argument("out", type=Path, help="The folder for the drives")
    args = parser.parse_args()
    if not shutil.which("rawlog-edit"):
        parser.error("one log needs MRPT's rawlog-edit: apt install mrpt-apps")
    for name, source in DRIVES.items():
        read = read_rawlog if source.log.endswith(".rawlog") else read_carmen
        corrected = read_carmen(args.references / f"{source.reference}-corrected.log.gz")
        drive = cut(read(args.logs / source.log), corrected, source.passes)
        drive.save(args.out / f"{name}.npz")
        print(f"{name}: {len(drive.stamps)} frames")


if __name__ == "__main__":
    main()
