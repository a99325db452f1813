"""The recorder's work for a route map.

Joining two drives can take seconds, so the map is written in a thread, and frames queue for it.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from sensor_msgs.msg import Joy
from std_msgs.msg import Header
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import Observation, RouteRecorder
from pathlift_core.routes.map.names import listed
from pathlift_core.viz.growing_plan import GrowingPlan
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.images import ThumbnailOutput
from pathlift_ros.conversions.messages import grid_message, pose_message
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.frames import InputPending, declare_frames
from pathlift_ros.inputs.observation_builder import ObservationBuilder
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.outputs.map_output import MapOutput
from pathlift_ros.outputs.pose_output import MapFrameSettings
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.srv import NamePlace
from pathlift_ros.worker import Worker

_SENSOR_TIMEOUT = 1.0  # s
_QUEUE_LENGTH = 120  # frames, which is 30 s
_PATIENCE = 8  # frames that the first keyframe waits for every sensor
_LOG_EVERY = 10  # keyframes
_Odometry = tuple[float, Pose | None]  # the time, and the robot's pose if that is known


class MapRecording:
    def __init__(
        self,
        node: Node,
        recorder: RouteRecorder,
        folder: Path,
        sensors: SensorSettings,
        name_button: int,
    ) -> None:
        self._log = node.get_logger()
        self._recorder = recorder
        self._folder = folder
        self._name_button = name_button
        self._worker = Worker(node)
        self._periods = FrameBuffer[None](PRIOR_PERIOD, 1)
        self._patience = _PATIENCE
        self._is_stopped = False
        self._is_pressed = False
        self._write_error = ""
        self._sensor_fault = ""  # The worker sets it.
        frames = self._frames = declare_frames(node, sensors.has_camera)

        # Outputs
        self._health = HealthReporter(node)
        self._progress = node.create_publisher(msg.Teaching, topics.TEACHING, topics.NEWEST)
        self._views = MapOutput(node, topics.VIEW_TEACHING, frames.names.odom_frame)
        self._thumbnails = ThumbnailOutput(node)
        self._plan = GrowingPlan(recorder)
        self._grids = node.create_publisher(OccupancyGrid, topics.VIEW_TAUGHT, topics.LATCHED)
        self._map_frame = declare(node, MapFrameSettings).map_frame

        # Inputs
        self._observations = ObservationBuilder(
            self._health, frames, sensors, _SENSOR_TIMEOUT, self._periods.is_due, self._on_seen
        )
        self._worker.serve(NamePlace, topics.NAME_PLACE, self._naming)
        self._worker.serve(Trigger, topics.STOP_TEACHING, self._stopping)
        if name_button >= 0:
            node.create_subscription(Joy, topics.JOY, self._on_joy, topics.RECENT_READINGS)

    def close(self) -> None:
        self._worker.finish()
        self._log.info(self._finish(self._odometry()))

    def _on_seen(self, seen: Observation, header: Header, has_source: bool) -> None:
        if has_source:
            self._observations.source.accept(seen.stamp)
        self._periods.add(seen.stamp, None)
        self._patience = self._patience - 1 if self._observations.lacks else 0
        if self._patience <= 0 and not self._is_stopped:
            self._health.warning = self._enqueue(seen, header.stamp)
        if seen.image is not None and self._health.node.count_publishers(topics.VIEW_SEEN) == 1:
            self._thumbnails.publish(seen.image, None, header)  # No prior node shows the camera.

    def _enqueue(self, seen: Observation, stamp: Time) -> str:
        """Returns what the user should be warned of, if anything."""
        if len(self._worker) >= _QUEUE_LENGTH:
            return "the recorder has fallen behind, and drops frames: stand still for a while"
        self._worker.submit(partial(self._record, seen, stamp), self._on_recorded)
        lacks = "; ".join(self._observations.lacks) or self._sensor_fault
        return self._write_error or (lacks and f"this stretch lacks a sensor: {lacks}")

    def _record(self, seen: Observation, stamp: Time) -> None:
        route = self._recorder.route
        before = len(route)
        try:
            self._recorder.add(seen)
        finally:
            self._sensor_fault = self._recorder.warning
            self._show(seen, stamp)
        self._views.publish(seen.stamp, self._recorder.view)
        if len(route) > before and before % _LOG_EVERY == 0:
            self._log.info(f"recorded {route.describe(before)}")

    def _show(self, seen: Observation, stamp: Time) -> None:
        route = self._recorder.route
        if self._grids.get_subscription_count() and (floor := self._plan.redrawn()):
            self._grids.publish(grid_message(floor, Header(stamp=stamp, frame_id=self._map_frame)))
        progress = msg.Teaching(stamp=stamp, keyframes=len(route), places=list(route.places))
        progress.map = str(self._folder)
        progress.pose = pose_message(self._plan.odom.compose(seen.odometry or Pose()))
        self._progress.publish(progress)

    def _on_recorded(self, done: Future[None]) -> None:
        error = done.exception()
        self._write_error = explain(error) if isinstance(error, Exception) else ""

    def _on_joy(self, joy: Joy) -> None:
        was_pressed = self._is_pressed
        self._is_pressed = any(joy.buttons[self._name_button : self._name_button + 1])
        if self._is_pressed and not was_pressed:
            self._worker.submit(partial(self._name_by_number, self._odometry()))

    def _odometry(self) -> _Odometry:
        """By this, the recorder knows whether the robot has driven on since its last frame."""
        moment = now(self._health.node)
        with suppress(InputPending):
            stamp, pose = self._frames.latest_pose()
            return moment, pose if moment - stamp < _SENSOR_TIMEOUT else None
        return moment, None

    def _name_by_number(self, odometry: _Odometry) -> None:
        names = (f"place {number}" for number in count(1))
        self._name(next(n for n in names if not self._recorder.route.find_place(n)), odometry)

    def _name(self, name: str, odometry: _Odometry, *tolerances: float) -> None:
        self._recorder.passes(*odometry)
        self._recorder.name(name, *tolerances)
        self._log.info(f'named keyframe {len(self._recorder.route) - 1} "{name.strip()}"')

    def _naming(self, request: NamePlace.Request) -> Callable[[], None]:
        tolerances = request.tolerance, request.turn_tolerance
        return partial(self._name, request.name, self._odometry(), *tolerances)

    def _stopping(self, _: Trigger.Request) -> Callable[[], str]:
        self._is_stopped = True
        self._health.warning = ""
        return partial(self._finish, self._odometry())

    def _finish(self, odometry: _Odometry) -> str:
        if odometry[1]:  # It may well have been stopped before this node.
            self._recorder.passes(*odometry)
        self._recorder.close()
        route = self._recorder.route
        return f"the map holds {len(route)} keyframes; its places: {listed(route.places)}"
