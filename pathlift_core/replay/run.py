"""Steps a Pilot through a bag's frames, and writes a video and a table of what it would do."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.depth.decoding import rgb_from
from pathlift_core.depth.floor import MountCheck
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.paths import arc_lengths, from_origin
from pathlift_core.io.files import atomic_write
from pathlift_core.pilot import Pilot
from pathlift_core.replay.bag import Bag, TopicCursor, stamp_of
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.priors import ReplayPrior
from pathlift_core.replay.sources import Source
from pathlift_core.replay.topics import Topics
from pathlift_core.viz.drawing import INK, captioned
from pathlift_core.viz.frame_picture import HEIGHT, frame_picture

VERSION = 1
VIDEO = "replay.mp4"
TABLE = "frames.csv"
_COLUMNS = ("version", "stamp", "status", "linear", "angular", "path_length", "valid_depth")
_COLUMNS_OF_POSE = ("x", "y", "yaw")


@dataclass
class Replay:
    bag: Bag
    topics: Topics
    source: Source
    odometry: BagOdometry
    guide: ReplayPrior
    pilot: Pilot

    def __post_init__(self) -> None:
        self._colour = (
            TopicCursor(self.bag, self.topics.rgb_topic) if self.topics.rgb_topic else None
        )
        self._mount_check = MountCheck()
        self.statuses: Counter[str] = Counter()
        self.warning = ""

    def write(self, folder: Path) -> None:
        """A frame that cannot be used gets a row that says why. Ctrl-C keeps what is done."""
        topic = self.topics.depth_topic
        cause = ""
        rate = np.clip(self.bag.count(topic) / max(self.bag.duration, 1e-3), 1, 60)
        with _table(folder / TABLE) as table, _video(folder / VIDEO, rate) as video:
            messages = tqdm(self.bag.messages(topic), total=self.bag.count(topic), unit="frame")
            try:
                for message in messages:
                    try:
                        row = self._step(self.source(message), video)
                    except ValueError as error:
                        cause = explain(error)
                        row = {"stamp": stamp_of(message), "status": cause}
                    table.writerow({"version": VERSION, **row})
                    self.statuses[row["status"]] += 1
            except (KeyboardInterrupt, OSError) as error:
                cause = f"ended early. {error}"
                self.warning = cause
            if not video.size:
                raise ValueError(f"no frame of {topic} could be used: {cause}")

    def _step(self, frame: DepthFrame, video: "_Video") -> dict[str, Any]:
        pose = self.odometry.pose_at(frame.stamp)
        prior_output, prior_pose = self.guide(frame, pose)
        if not self.odometry.is_known:
            self.pilot.reset()
        step = self.pilot.step(prior_output, frame, pose, prior_pose=prior_pose)
        self._mount_check.update(frame)
        self.warning = self.warning or self._mount_check.warning
        picture = frame_picture(frame, prior_output.samples, step.path, str(step.status))
        if self._colour:
            image = rgb_from(self._colour.nearest(frame.stamp))
            size = (round(HEIGHT * image.shape[1] / image.shape[0]), HEIGHT)
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            picture = np.hstack([captioned(image, (f"{frame.stamp:.2f} s", INK)), picture])
        video.add(picture)
        length = arc_lengths(from_origin(step.path))[-1]
        valid = np.mean(readings(frame.depth) > 0)
        numbers = np.round([step.linear, step.angular, length, valid, *pose], 3).tolist()
        values = [frame.stamp, str(step.status), *numbers]
        return dict(zip(_COLUMNS[1:] + _COLUMNS_OF_POSE, values, strict=True))


class _Video:
    """It takes the size of its first picture."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path = path
        self._rate = rate
        self.writer = cv2.VideoWriter()
        self.size: tuple[int, ...] = ()

    def add(self, picture: Array) -> None:
        if not self.size:
            size = [side - side % 2 for side in picture.shape[1::-1]]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self.writer.open(str(self._path), codec, self._rate, size):
                raise OSError("this OpenCV cannot write MPEG-4 video")
            self.size = tuple(size)
        self.writer.write(cv2.cvtColor(cv2.resize(picture, self.size), cv2.COLOR_RGB2BGR))


@contextmanager
def _video(path: Path, rate: float) -> Iterator[_Video]:
    with atomic_write(path) as scratch:
        video = _Video(scratch, rate)
        try:
            yield video
        finally:
            video.writer.release()


@contextmanager
def _table(path: Path) -> Iterator["csv.DictWriter[str]"]:
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, _COLUMNS + _COLUMNS_OF_POSE)
        table.writeheader()
        yield table
