"""Steps a Stack through a bag's frames, and writes a video and a table of what it would do."""

import csv
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.paths import arc_lengths, from_origin
from pathlift_core.perception.mount_check import MountCheck
from pathlift_core.pilot import Pilot
from pathlift_core.replay.bag import Bag, TopicCursor, stamp_of
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.priors import ReplayPrior
from pathlift_core.replay.sensors import Scanner
from pathlift_core.replay.sources import Source
from pathlift_core.replay.topics import Topics
from pathlift_core.replay.video import Video
from pathlift_core.stack import Stack
from pathlift_core.types import Observation, Status
from pathlift_core.viz.drawing import INK, captioned
from pathlift_core.viz.frame_picture import HEIGHT, frame_picture
from pathlift_core.viz.lift_comparison import with_comparison

VERSION = 1
VIDEO = "replay.mp4"
TABLE = "frames.csv"
_COLUMNS = ["version", "stamp", "status", "linear", "angular", "path_length", "valid_depth"]
_COLUMNS += ["x", "y", "yaw", "clearance", "reason"]
_log = logging.getLogger(__name__)


@dataclass
class Replay:
    bag: Bag
    topics: Topics
    source: Source
    odometry: BagOdometry
    guide: ReplayPrior
    pilot: Pilot
    scanner: Scanner | None = None
    scanned: Callable[[float], Array | None] = lambda stamp: None  # further body-frame obstacles
    compares: bool = False  # The video sets the lift beside a fixed scale.

    def __post_init__(self) -> None:
        self._colour: TopicCursor | None = None
        self._colour_fault = ""
        self._scan_fault = ""
        self._mount_check = MountCheck()
        self._mount_warning = ""
        self._stack = Stack(self.pilot, recorded=self.odometry.robot)
        self._stack.follow(lambda seen: self.guide(self._frame, self._pose))
        self.statuses: Counter[str] = Counter()
        self.last_status = ""

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Returns the video and the table. Whatever ends it early, it keeps what is done."""
        rate = np.clip(
            self.bag.count(self.topics.guard_topic) / max(self.bag.duration, 1e-3), 1, 60
        )
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as scratch:
            video = Video(Path(scratch, VIDEO), rate)
            with Path(scratch, TABLE).open("w", encoding="utf-8", newline="") as file:
                is_whole = self._play(csv.DictWriter(file, _COLUMNS), video)
            if not video.count:
                causes = "; ".join(self.statuses) or "it ended early"
                raise ValueError(f"no frame of {self.topics.guard_topic} could be used: {causes}")
            table = _keep(Path(scratch, TABLE), folder, is_whole)
            if not video.finish():
                raise OSError(
                    f"cannot write {folder / VIDEO} whole: is the disk full? Kept {table}"
                )
            return _keep(Path(scratch, VIDEO), folder, is_whole), table

    def _play(self, table: "csv.DictWriter[str]", video: Video) -> bool:
        """Says whether it reached the bag's end. A frame that cannot be used gets a row too."""
        topic = self.topics.guard_topic
        table.writeheader()
        try:
            for message in tqdm(
                self.bag.messages(topic), total=self.bag.count(topic), unit="frame"
            ):
                try:
                    row = self._step(self.source(message), video)
                except ValueError as error:
                    reason = Status.INPUT_BAD.name
                    row = {"stamp": stamp_of(message), "status": explain(error), "reason": reason}
                table.writerow({"version": VERSION, **row})
                self.last_status = row["status"]
                self.statuses[self.last_status] += 1
        except (KeyboardInterrupt, OSError) as error:
            _log.warning(f"ended early. {error}")
            return False
        finally:
            warnings = self._mount_warning, self._colour_fault, self._scan_fault
            for warning in filter(None, warnings):
                _log.warning(warning)
        return True

    def _step(self, frame: DepthFrame, video: Video) -> dict[str, Any]:
        pose = self.odometry.pose_at(frame.stamp)
        frame = replace(frame, attitude=self.odometry.attitude)
        if not self.odometry.is_known:
            self.pilot.reset()
        scan = self._scan_near(frame.stamp)
        depth = frame if self.topics.depth_topic or scan is None else None
        self._frame, self._pose = frame, pose
        seen = Observation(pose=pose, stamp=frame.stamp, depth=depth, scan=scan)
        step = self._stack.step(seen, obstacles=self.scanned(frame.stamp))
        prior_output = self._stack.prior_output
        self._mount_check.update(frame)
        self._mount_warning = self._mount_warning or self._mount_check.warning
        picture = frame_picture(frame, prior_output.samples, step.path, str(step.status))
        picture = np.hstack([*self._colour_panel(frame.stamp), picture])
        if self.compares:
            radius = self.pilot.robot.outline.outer_radius
            picture = with_comparison(picture, frame, prior_output.samples, step.path, radius)
        video.add(picture)
        numbers = {
            "linear": step.linear,
            "angular": step.angular,
            "path_length": arc_lengths(from_origin(step.path))[-1],
            "valid_depth": np.mean(readings(frame.depth) > 0),
            "clearance": self.pilot.clearance(step.path),
            **pose._asdict(),
        }
        row = {name: round(float(value), 3) for name, value in numbers.items()}
        return {"stamp": frame.stamp, "status": str(step.status), "reason": step.code.name, **row}

    def _scan_near(self, stamp: float) -> PlanarScan | None:
        if self.scanner is None:
            return None
        try:
            return self.scanner.near(stamp).at_its_end(self.odometry.pose_at)
        except ValueError as error:
            self._scan_fault = f"some frames lack {self.topics.scan_topic}: {explain(error)}"
            return None

    def _colour_panel(self, stamp: float) -> list[Array]:
        """None at all if it cannot be read: the video does without."""
        topic = self.topics.rgb_topic
        if not topic:
            return []
        try:
            self._colour = self._colour or TopicCursor(self.bag, topic)
            image = rgb_from(self._colour.nearest(stamp))
        except (ValueError, OSError, StopIteration) as error:
            self._colour_fault = f"the video lacks images of {topic}: {explain(error)}"
            return []
        size = (round(HEIGHT * image.shape[1] / image.shape[0]), HEIGHT)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return [captioned(image, (f"{stamp:.2f} s", INK))]


def _keep(file: Path, folder: Path, is_whole: bool) -> Path:
    """A part of a replay never replaces an earlier one."""
    target = folder / file.name
    if target.exists() and not is_whole:
        target = target.with_stem(f"{target.stem}.partial")
    return file.replace(target)
