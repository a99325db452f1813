"""Examples from a user's bag. The expert is whoever drove it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.depth.body import without_body
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    from_origin,
    points_at,
    progress_fractions,
)
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import read_text, write_json
from pathlift_core.lift.candidates import Admissibility
from pathlift_core.lift.free_space import FreeSpace
from pathlift_core.perception.depth_scan import DepthScan
from pathlift_core.perception.ground_estimator import GroundEstimator
from pathlift_core.planner import fault_in
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.replay.bag import stamp_of
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.priors import ReplayPrior
from pathlift_core.replay.sources import Source
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.train.examples import EXAMPLE, example_of, noisy_priors
from pathlift_core.train.expert import EXPERT_REACH
from pathlift_core.train.recipe import PRIORS_PER_FRAME
from pathlift_core.train.shards import Shards, shard_path, write_shard

VERSION = 1
MARKER = "collected.json"
KEPT = "examples"
_SHARD_FRAMES = 500
_MOVED = KeyframeSpacing(node_distance=0.05, node_turn=0.05)
_LONGEST_STRIDE = 1.0  # m between two poses; any more is a jump in odometry


class Collector:
    def __init__(
        self, source: Source, odometry: BagOdometry, guide: ReplayPrior | None, robot: Robot
    ) -> None:
        """With no `guide`, the priors are noisy copies of the way that was driven."""
        self._source = source
        self._odometry = odometry
        self._guide = guide
        self._robot = robot
        self._ground = GroundEstimator(robot, GuardSettings().max_tilt)
        self._rng = np.random.default_rng(0)
        self._last: Pose | None = None
        self.tally: Counter[str] = Counter()  # frames, as KEPT or by why they were not

    def write(self, messages: Iterable[Any], folder: Path, origin: dict[str, str]) -> None:
        """Ctrl-C keeps what is done."""
        if folder.exists() and any(folder.iterdir()):
            raise ValueError(f"{folder} is not empty: choose another folder for this bag")
        examples = self._examples(messages)
        for index in count():
            shard = list(islice(examples, _SHARD_FRAMES))
            if not shard:
                break
            write_json(folder / MARKER, {"version": VERSION, **origin})
            write_shard(shard_path(folder, index), shard, EXAMPLE)
        if not self.tally[KEPT]:
            raise ValueError(f"no frame could be used: {'; '.join(self.tally)}")

    def _examples(self, messages: Iterable[Any]) -> Iterator[tuple[Array, ...]]:
        periods: FrameBuffer[None] = FrameBuffer(PRIOR_PERIOD, 1)
        with suppress(KeyboardInterrupt):
            for message in (one for one in messages if periods.add(stamp_of(one), None)):
                try:
                    example = self._example(self._source(message))
                except ValueError as error:
                    self.tally[explain(error)] += 1
                    continue
                self.tally[KEPT] += 1
                yield example

    def _example(self, frame: DepthFrame) -> tuple[Array, ...]:
        pose = self._odometry.pose_at(frame.stamp)
        fault = fault_in(frame, pose)
        if fault:
            raise ValueError(fault)
        answers = self._answers(frame, pose)
        if not _MOVED.is_due(self._last, pose):
            raise ValueError("the robot stands still")
        way = from_origin(pose.to_body(self._odometry.way_on(frame.stamp)))
        along = arc_lengths(way)
        stride = np.diff(along).max(initial=0)
        if stride > _LONGEST_STRIDE or self._odometry.jumps_after(frame.stamp):
            raise ValueError("odometry jumps")
        if not along[-1] > 0.8 * EXPERT_REACH:
            raise ValueError("too little of the drive is left")
        self._last = pose
        expert = points_at(way, EXPERT_REACH * progress_fractions())
        priors = islice(chain(answers, noisy_priors(way, 0.0, self._rng)), PRIORS_PER_FRAME)
        frame = without_body(frame.upright(), self._robot.outline)
        # A real frame has no perfect twin, so the guard's cleaned and levelled points stand in.
        space = FreeSpace(
            frame, DepthScan(frame, self._robot, self._ground, GuardSettings()).points()
        )
        return example_of(frame, space, [(prior, expert) for prior in priors], Admissibility())

    def _answers(self, frame: DepthFrame, pose: Pose) -> list[Array]:
        if self._guide is None:
            return []
        prior_output, seen_from = self._guide(frame, pose)
        reason = prior_output.reason_to_stop or prior_output.reason
        if reason or seen_from != pose:
            raise ValueError(f"the prior gives no way on ({reason or 'it is not due'})")
        return [canonicalise(sample) for sample in prior_output.samples]


def open_recordings(folders: Iterable[Path]) -> Shards:
    paths = []
    for folder in folders:
        shards = sorted(folder.glob("[0-9]*.npy"))
        if not shards or not (folder / MARKER).is_file():
            raise ValueError(f"{folder} holds no examples: make them with `pathlift collect`")
        version = json.loads(read_text(folder / MARKER)).get("version")
        if version != VERSION:
            raise ValueError(f"{folder} has format version {version}; this reads {VERSION}")
        paths += shards
    return Shards(paths, EXAMPLE)
