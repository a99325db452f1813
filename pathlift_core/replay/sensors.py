"""A bag's colour camera, depth and scanner, whose readings make up each Observation."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import Any

from tqdm import tqdm

from pathlift_core.common.settings import explain
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.sensor_order import PAIRING_GAP, SensorOrder
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.replay.bag import Bag, TopicCursor, stamp_of
from pathlift_core.replay.odometry import BagOdometry
from pathlift_core.replay.sources import CalibrationOf, MountAt, Source
from pathlift_core.replay.topics import Topics
from pathlift_core.types import Observation

_SILENCE = 2.0  # s without depth or a scan, after which colour goes on alone
_RAGGED_END = 3  # frames by which colour must outlast them at the end, to do so


@dataclass(frozen=True)
class ColourCamera:
    images: TopicCursor
    calibration_of: CalibrationOf | None  # None if it is not needed
    is_raw: bool
    mount_at: MountAt | None

    def seen(self, message: Any, undistort: bool) -> Observation:
        image = rgb_from(message)
        mount = self.mount_at(stamp_of(message)) if self.mount_at else None
        if self.calibration_of is None:
            return Observation(image, None, mount)
        lens = self.calibration_of(message, image.shape)
        image = lens.undistorted_colour(image, self.is_raw and undistort)
        return Observation(image, lens.camera(self.is_raw), mount)


@dataclass(frozen=True)
class Scanner:
    scans: TopicCursor
    read: Callable[[Any], PlanarScan]

    def near(self, stamp: float) -> PlanarScan:
        return self.read(_paired(self.scans, stamp))


@dataclass
class BagSensors:
    """Stamps must not go back."""

    bag: Bag
    topics: Topics
    depth: Source | None
    colour: ColourCamera | None
    scanner: Scanner | None
    lacks: Counter[str]  # It counts here what could not be used, by cause.
    on_route_map: bool = True  # Any other route is of images alone, as the camera gave them.
    last_stamp: float = -math.inf  # s, of the readings that `observations` has come to

    def first(self) -> Observation:
        """It shows a prior the camera, if there is one. It has no pose."""
        if self.colour:
            return self.colour.seen(self.colour.images.nearest(0.0), self.on_route_map)
        for topic, message in self._range_readings():
            with suppress(ValueError):
                return self._started_by(topic, message)
        raise ValueError("no frame could be used")

    def observe(self, frame: DepthFrame, pose: Pose) -> Observation:
        """With the other sensors' nearest readings. With no depth, the frame is a scan's view."""
        if self.depth:
            return self._completed(Observation(depth=frame, stamp=frame.stamp), pose)
        assert self.scanner is not None
        scan = self.scanner.near(frame.stamp)
        return self._completed(Observation(scan=scan, stamp=frame.stamp), pose)

    def observations(self, odometry: BagOdometry) -> Iterator[Observation]:
        """One for each period. They begin with depth or a scan, and colour bridges their gaps."""
        order = SensorOrder(self._range_topics)
        periods = FrameBuffer[None](PRIOR_PERIOD, 1)
        leader = ""
        ranged_at = bridged_to = math.inf  # s
        total = sum(map(self.bag.count, self._range_topics))
        for topic, message in tqdm(self._range_readings(), total=total, unit="frame"):
            stamp = self.last_stamp = stamp_of(message)
            if stamp - ranged_at > _SILENCE:
                for seen in self._by_colour(bridged_to, stamp, odometry):
                    bridged_to = seen.stamp
                    yield seen
            # A sensor that comes back must be read, or its stand-in could take every period.
            if not (order.leads(topic, stamp) and (periods.is_due(stamp) or topic != leader)):
                continue
            try:
                seen = self._started_by(topic, message)
                pose = odometry.pose_at(seen.stamp)
            except ValueError as error:
                self.lacks[f"were skipped: {explain(error)}"] += 1
                continue
            order.used(leader := topic)
            ranged_at = bridged_to = stamp
            if periods.add(stamp, None):
                if self.depth and not seen.depth:
                    self.lacks[f"lack {self.topics.depth_topic}"] += 1
                yield self._completed(seen, pose)
        # Streams seldom end together, and a drive's last frame should have ranges.
        tail = self._by_colour(bridged_to, math.inf, odometry)
        first_few = list(islice(tail, _RAGGED_END))
        if len(first_few) == _RAGGED_END:
            yield from chain(first_few, tail)

    def _by_colour(self, start: float, end: float, odometry: BagOdometry) -> Iterator[Observation]:
        """Between two stamps, and without them."""
        while self.colour and start < end:
            nearest = sorted(self.colour.images.around(start + PRIOR_PERIOD), key=stamp_of)[-1]
            if not start < stamp_of(nearest) < end:
                return
            start = stamp_of(nearest)
            self.last_stamp = max(self.last_stamp, start)
            with self._optional(self.topics.rgb_topic):
                seen = self.colour.seen(nearest, undistort=True)
                seen.calibration()
                yield replace(seen, pose=odometry.pose_at(start), stamp=start)

    @property
    def _range_topics(self) -> list[str]:
        sensors = {self.topics.depth_topic: self.depth, self.topics.scan_topic: self.scanner}
        return [topic for topic, sensor in sensors.items() if sensor]

    def _range_readings(self) -> Iterator[tuple[str, Any]]:
        streams = (zip(repeat(topic), self.bag.messages(topic)) for topic in self._range_topics)
        return iter(heapq.merge(*streams, key=lambda reading: stamp_of(reading[1])))

    def _started_by(self, topic: str, message: Any) -> Observation:
        if self.depth and topic == self.topics.depth_topic:
            frame = self.depth(message)
            return Observation(depth=frame, stamp=frame.stamp)
        assert self.scanner is not None
        return Observation(scan=self.scanner.read(message), stamp=stamp_of(message))

    def _completed(self, seen: Observation, pose: Pose) -> Observation:
        seen = replace(seen, pose=pose)
        if self.scanner and not seen.scan:
            with self._optional(self.topics.scan_topic):
                seen = replace(seen, scan=self.scanner.near(seen.stamp))
        if self.colour and not self.on_route_map:
            view = self.colour.seen(self.colour.images.nearest(seen.stamp), undistort=False)
            seen = replace(seen, image=view.image, camera=view.camera, mount=view.mount)
        elif self.colour:
            with self._optional(self.topics.rgb_topic):
                view = self.colour.seen(_paired(self.colour.images, seen.stamp), undistort=True)
                view.calibration()
                seen = replace(seen, image=view.image, camera=view.camera, mount=view.mount)
        return seen

    @contextmanager
    def _optional(self, topic: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.lacks[f"lack {topic}: {explain(error)}"] += 1


def _paired(readings: TopicCursor, stamp: float) -> Any:
    message = readings.nearest(stamp)
    if abs(stamp_of(message) - stamp) > PAIRING_GAP:
        raise ValueError(f"it has no reading within {PAIRING_GAP:g} s")
    return message
