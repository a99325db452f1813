"""Colour, depth and scans to Observations, for the prior and the recorder."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

from std_msgs.msg import Header

from pathlift_core.common.settings import explain
from pathlift_core.control.input_monitor import InputMonitor
from pathlift_core.depth.calibration import ImageSettings
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.sensor_order import PAIRING_GAP, SensorOrder
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.types import Observation
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import HealthReporter, monitor
from pathlift_ros.inputs.camera_input import CameraInfoSubscriber, image_type, is_blank_depth
from pathlift_ros.inputs.frames import Frames, InputPending, TfFrames
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.scan_input import ScanSubscriber
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.parameters.declaration import declare

_FARTHEST_SHIFT = 0.5  # m that the robot may move between two readings that go together
_KEPT = 3  # readings of each sensor


class Need(Enum):
    """What a prior must be shown. A route of images has them as the camera gave them."""

    IMAGE = auto()
    CAMERA = auto()  # with its calibration and mount
    EVERYTHING = auto()  # the pose, and every sensor; colour is undistorted


@dataclass(eq=False)
class _Sensor:
    source: InputMonitor
    # From a message and the pose that it goes with, to some fields of an Observation.
    read: Callable[[Any, Pose], dict[str, Any]]
    recent: deque[Any] = field(default_factory=lambda: deque(maxlen=_KEPT))


class ObservationBuilder:
    """Hands `use` an observation whenever one `is_due`, with the header that timed it.

    The first of colour, scan and depth times them. It is the `source` in the node's health, and
    the node accepts it. While it fails, the next one takes over, and `use` hears that it did.
    """

    def __init__(
        self,
        health: HealthReporter,
        frames: Frames,
        sensors: SensorSettings,
        timeout: float,
        is_due: Callable[[float], bool],
        use: Callable[[Observation, Header, bool], None],
        need: Callable[[], Need] = lambda: Need.EVERYTHING,
    ) -> None:
        self._node = health.node
        self._frames = frames
        self._is_due = is_due
        self._use = use
        self._need = need
        self._stated = declare(self._node, ImageSettings)
        self._lenses: dict[str, CameraInfoSubscriber] = {}
        self._sensors: dict[str, _Sensor] = {}
        for topic, is_there, read in (
            (topics.RGB_IMAGE, sensors.colour, self._colour),
            (topics.SCAN, sensors.scan, self._scan),
            (topics.DEPTH_IMAGE, sensors.depth, self._depth),
        ):
            if is_there:  # The lifter reports the faults of all but the first.
                watch = partial(monitor, self._node) if self._sensors else health.watch
                self._sensors[topic] = _Sensor(watch(topic, timeout), read)
        self._order = SensorOrder(list(self._sensors.values()))
        self.source = next(iter(self._sensors.values())).source
        self.lacks: list[str] = []  # for each sensor that the last observation is without, why
        if sensors.colour:
            self._subscribe_to_camera(topics.RGB_IMAGE, topics.RGB_INFO)
        if sensors.scan:
            scanner = self._sensors[topics.SCAN]
            self._scanner = ScanSubscriber(self._node, scanner.source, frames, self._inlet(scanner))
        self._subscribe_to_depth()

    def _subscribe_to_depth(self) -> None:
        """Depth images are large, so they are carried here only once they are needed."""
        is_new = topics.DEPTH_IMAGE in self._sensors.keys() - self._lenses.keys()
        if is_new and self._need() is Need.EVERYTHING:
            self._subscribe_to_camera(topics.DEPTH_IMAGE, topics.DEPTH_INFO)

    def _subscribe_to_camera(self, topic: str, info_topic: str) -> None:
        node = self._node
        sensor = self._sensors[topic]
        self._lenses[topic] = CameraInfoSubscriber(node, topic, info_topic, self._stated)
        kind = image_type(node, topic)
        is_blank = is_blank_depth if topic == topics.DEPTH_IMAGE else lambda _: False
        SensorSubscriber(node, kind, sensor.source, self._inlet(sensor), self._frames, is_blank)

    def _inlet(self, sensor: _Sensor) -> Callable[[Any], None]:
        queue = PoseWaitQueue(self._node, partial(self._start, sensor), sensor.source)

        def add(message: Any) -> None:
            sensor.recent.append(message)
            if self._order.leads(sensor, seconds(message.header.stamp)):
                queue.add(message)

        return add

    def _start(self, leader: _Sensor, message: Any) -> None:
        if not self._is_due(seconds(message.header.stamp)):
            return
        need = self._need()
        is_first = leader.source is self.source
        try:
            if need is Need.EVERYTHING:
                seen, is_first = self._everything(leader, message)
            elif is_first:
                seen = self._image(message, need)
            else:
                return
        except ValueError as error:
            leader.source.reject(f"{leader.source.topic}: {explain(error)}")
            return
        self._use(seen, message.header, is_first)

    def _image(self, image: AnyImage, need: Need) -> Observation:
        """With the mount if TF happens to give it, as that says which way up the image is."""
        stamp = seconds(image.header.stamp)
        if need is Need.CAMERA:
            view = self._lenses[topics.RGB_IMAGE].colour(image, undistort=False)
            return Observation(*view, self._frames.mount(image.header), stamp=stamp)
        mount = None
        if isinstance(self._frames, TfFrames):
            with suppress(InputPending, ValueError):
                mount = self._frames.mount(image.header)
        return Observation(rgb_from(image), None, mount, stamp=stamp)

    def _everything(self, leader: _Sensor, message: Any) -> tuple[Observation, bool]:
        """Also says whether the first sensor is in it."""
        self._subscribe_to_depth()
        stamp = seconds(message.header.stamp)
        pose = self._frames.pose_at(message.header.stamp)
        fields = leader.read(message, pose)
        has_first = False
        self.lacks = []
        for sensor in self._sensors.values():
            found = fields if sensor is leader else self._near(sensor, stamp, pose)
            if not found:
                self.lacks.append(sensor.source.fault or f"{sensor.source.topic} has a gap")
                continue
            fields |= found
            self._order.used(sensor)
            if sensor.source is self.source:
                has_first = True
            else:
                sensor.source.accept(stamp)
        return Observation(pose=pose, stamp=stamp, **fields), has_first

    def _near(self, sensor: _Sensor, stamp: float, pose: Pose) -> dict[str, Any]:
        """Its usable reading that is nearest in time, if there is one."""

        def gap(message: Any) -> float:
            return abs(seconds(message.header.stamp) - stamp)

        for message in sorted(sensor.recent, key=gap):
            try:
                if gap(message) <= PAIRING_GAP:
                    return sensor.read(message, pose)
            except InputPending as error:
                sensor.source.skip(error.reason)
            except ValueError as error:
                sensor.source.skip(f"{sensor.source.topic}: {explain(error)}")
        return {}

    def _colour(self, image: AnyImage, pose: Pose) -> dict[str, Any]:
        pixels, camera = self._lenses[topics.RGB_IMAGE].colour(image)
        return {"image": pixels, "camera": camera, "mount": self._mount(image, pose)}

    def _depth(self, image: AnyImage, pose: Pose) -> dict[str, Any]:
        mount = self._mount(image, pose)
        return {"depth": self._lenses[topics.DEPTH_IMAGE].depth_frame(image, mount)}

    def _scan(self, message: Any, pose: Pose) -> dict[str, Any]:
        """It keeps its own stamp, by which the localiser takes the robot's motion out."""
        return {"scan": self._scanner.scan(message)}

    def _mount(self, image: AnyImage, pose: Pose) -> Mount:
        """Where the camera was for this image, in the body frame of this pose."""
        then = self._frames.pose_at(image.header.stamp)
        moved = pose.relative_to(then)
        if moved.distance > _FARTHEST_SHIFT:
            raise ValueError("odometry has jumped between two sensors' readings")
        mount = self._frames.mount(image.header)
        return mount if pose == then else mount.seen_from(moved)
