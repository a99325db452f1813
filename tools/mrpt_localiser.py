"""Score MRPT's `pf-localization` (Debian's mrpt-apps) on the real drives, as `pathlift bench` does.

Its map is privileged: an occupancy grid of the taught pass, made at the reference's poses.
"""

import argparse
import math
import re
import resource
import shutil
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from pathlift_core.bench import real_drives
from pathlift_core.bench.drive_files import RANGE_MAX, RealDrive
from pathlift_core.bench.real_drives import Answer, Counts, Replay
from pathlift_core.bench.report import as_markdown
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing

HINT_REACH = 0.5  # m in x and y, around the keyframe that it is told; it may face any way
ESTIMATE = re.compile(r"PDF estimation: [(\[]([-\d.e]+)[, ]+([-\d.e]+).*tr\(cov\): (\S+)")
SETTINGS = """
[LocalizationExperiment]
map_file = map.simplemap
rawlog_file = drive.rawlog
rawlog_offset = {skipped}
logOutput_dir = log
3DSceneFrequency = -1
particles_count = {particles}
init_PDF_mode = 0
init_PDF_min_x = {low[0]}
init_PDF_min_y = {low[1]}
init_PDF_max_x = {high[0]}
init_PDF_max_y = {high[1]}
[PF_options]
PF_algorithm = 0
resamplingMethod = 0
adaptiveSampleSize = 1
BETA = 0.5
sampleSize = 1
pfAuxFilterOptimal_MaximumSearchSamples = 10
[KLD_options]
KLD_binSize_XY = 0.1
KLD_binSize_PHI_deg = 10
KLD_delta = 0.01
KLD_epsilon = {kld_error}
KLD_minSampleSize = {fewest}
KLD_maxSampleSize = {particles}
[DummyOdometryParams]
minStdXY = {step_noise}
minStdPHI = {turn_noise}
[MetricMap]
occupancyGrid_count = 1
[MetricMap_occupancyGrid_00_creationOpts]
resolution = 0.06
[MetricMap_occupancyGrid_00_insertOpts]
maxDistanceInsertion = 15
maxOccupancyUpdateCertainty = 0.55
considerInvalidRangesAsFreeSpace = 1
[MetricMap_occupancyGrid_00_likelihoodOpts]
likelihoodMethod = 4
LF_decimation = 20
LF_stdHit = 0.2
LF_maxCorrsDistance = 0.3
LF_zHit = 0.95
LF_zRandom = 0.05
LF_maxRange = 80
"""


class Tuning(NamedTuple):
    """The defaults, like the rest of SETTINGS, are those of MRPT's localization_demo.ini."""

    particles_told: int = 40_000
    particles_untold: int = 40_000
    fewest: int = 150
    kld_error: float = 0.01
    step_noise: float = 0.1  # m
    turn_noise: float = 2.0  # degrees


# The best of four that were tried on these same drives: as accurate, and many times quicker.
TUNED = Tuning(10_000, 200_000, fewest=500, kld_error=0.1, step_noise=0.06, turn_noise=4.0)


def run(folder: Path, *command: str) -> tuple[str, float]:
    """Its output, and its CPU time in seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {(done.stdout + done.stderr)[-2000:]}")
    return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def convert(folder: Path, drive: RealDrive, frames: Array, poses: Array, target: str) -> None:
    """Write these frames as a CARMEN log, for MRPT to make a .simplemap or a .rawlog of."""
    beams = drive.ranges.shape[1]
    aperture = (beams - 1) * drive.beam_spacing
    scanner = Pose(drive.scanner_x, 0, (aperture - math.pi) / 2)  # MRPT centres the beams.
    with (folder / "carmen.log").open("w") as log:
        for frame in frames:
            robot = Pose(*poses[frame])
            ranges = np.where(drive.ranges[frame], drive.ranges[frame] / 1000, RANGE_MAX)
            sensor = (0, -aperture / 2, aperture, drive.beam_spacing, RANGE_MAX, 0.01, 0, beams)
            rest = (0, *robot.compose(scanner), *robot, 0, 0, 0, 0, 0, drive.stamps[frame])
            print("ROBOTLASER1", *sensor, *ranges, *rest, "robot", 0, file=log)
    run(folder, f"carmen2{Path(target).suffix[1:]}", "-qw", "-i", "carmen.log", "-o", target)


def localise(folder: Path, tuning: Tuning, replay: Replay, places: Array) -> tuple[Array, float]:
    """(N, 3): x, y and the particles' deviation at each frame. And the filter's CPU time, s.

    The particles start on free cells: round the keyframe that it is told, or round all `places`.
    """
    is_told = replay.start is not None
    area = places if replay.start is None else places[[replay.start]]
    settings = partial(
        SETTINGS.format,
        particles=tuning.particles_told if is_told else tuning.particles_untold,
        low=area.min(axis=0) - HINT_REACH,
        high=area.max(axis=0) + HINT_REACH,
        **tuning._asdict(),
    )
    (folder / "filter.ini").write_text(settings(skipped=0))
    (folder / "idle.ini").write_text(settings(skipped=10**9))  # It only loads the map and the log.
    output, seconds = run(folder, "pf-localization", "filter.ini")
    estimates = np.array(ESTIMATE.findall(output), float)
    if len(estimates) != len(replay.frames):
        raise SystemExit(f"MRPT answered {len(estimates)} of {len(replay.frames)} frames")
    return estimates, seconds - run(folder, "pf-localization", "idle.ini")[1]


def keyframes_of(drive: RealDrive) -> Array:
    """MRPT has none, so its position is said to name the nearest of these."""
    first, *others = drive.frames_of_passes()[0]
    frames = [first]
    for frame in others:
        if KeyframeSpacing().is_due(*(Pose(*drive.reference[n]) for n in (frames[-1], frame))):
            frames.append(frame)
    return np.array(frames)


def answer_of(estimate: Array, keyframe_poses: Array) -> Answer:
    keyframe = int(np.linalg.norm(keyframe_poses[:, :2] - estimate[:2], axis=1).argmin())
    return Answer(keyframe, Pose(*keyframe_poses[keyframe]).to_body(estimate[:2]), estimate[2])


def score(drive: RealDrive, tuning: Tuning, sure_within: float, repeats: int) -> Counts:
    keyframes = keyframes_of(drive)
    poses = drive.reference[keyframes]
    counts: Counts = Counter()

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        convert(folder, drive, drive.frames_of_passes()[0], drive.reference, "map.simplemap")
        for replay in real_drives.replays(drive, keyframes):
            convert(folder, drive, replay.frames, drive.odometry, "drive.rawlog")
            for _ in range(repeats):
                estimates, seconds = localise(folder, tuning, replay, poses[:, :2])
                answers = [answer_of(e, poses) if e[2] < sure_within else None for e in estimates]
                counts.update(real_drives.judge_replay(drive, keyframes, replay, answers))
                counts[f"time {replay.mode}"] += round(1e6 * seconds)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drives", type=Path, help="A drive, or a folder of them")
    parser.add_argument("--repeats", type=int, default=3, help="MRPT seeds itself at random")
    parser.add_argument(
        "--sure-within", type=float, default=0.5, help="A wider spread of particles is no fix, m"
    )
    parser.add_argument("--demo", action="store_true", help="Use the settings of MRPT's own demo")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not shutil.which("pf-localization"):
        parser.error("there is no pf-localization: apt install mrpt-apps")
    tuning = Tuning() if args.demo else TUNED
    scores = {
        file.stem: score(RealDrive.load(file), tuning, args.sure_within, args.repeats)
        for file in tqdm(real_drives.drive_files(args.drives), "Localising", unit="drive")
    }
    print(as_markdown(real_drives.table(scores)))


if __name__ == "__main__":
    main()
