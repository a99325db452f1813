"""The recorder's work for a route map.

Joining two drives can take seconds, so the map is written in a thread, and frames queue for it.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Semaphore

from builtin_interfaces.msg import Time
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import Observation, RouteRecorder
from pathlift_ros import topics
from pathlift_ros.conversions.images import AnyImage
from pathlift_ros.conversions.messages import seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.camera_input import image_type
from pathlift_ros.inputs.frames import declare_frames
from pathlift_ros.inputs.observation_builder import ObservationBuilder
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.srv import NamePlace

_IMAGE_TIMEOUT = 1.0  # s
_QUEUE_LENGTH = 120  # frames, which is 30 s
_DEPTH_PATIENCE = 8  # frames that the first keyframe waits for depth


class MapRecording:
    def __init__(self, node: Node, recorder: RouteRecorder) -> None:
        self._node = node
        self._recorder = recorder
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._room = Semaphore(_QUEUE_LENGTH)
        self._periods = FrameBuffer[None](PRIOR_PERIOD, 1)
        self._patience = _DEPTH_PATIENCE
        self._is_stopped = False
        self._write_error = ""

        frames = declare_frames(node, has_camera=True)
        self._health = HealthReporter(node)
        self._images = self._health.watch(topics.RGB_IMAGE, _IMAGE_TIMEOUT)
        self._observations = ObservationBuilder(node, frames)
        self._observations.subscribe_to_depth()
        queue = PoseWaitQueue(node, self._on_image, self._images)
        SensorSubscriber(node, image_type(node, topics.RGB_IMAGE), self._images, queue.add, frames)
        self._progress = node.create_publisher(msg.Teaching, topics.TEACHING, topics.NEWEST)
        waiting = ReentrantCallbackGroup()  # Frames go on coming while a request is in the queue.
        node.create_service(NamePlace, topics.NAME_PLACE, self._on_name, callback_group=waiting)
        node.create_service(Trigger, topics.STOP_TEACHING, self._on_stop, callback_group=waiting)

    def close(self) -> None:
        self._worker.shutdown()
        self._recorder.close()

    def _on_image(self, image: AnyImage) -> None:
        stamp = seconds(image.header.stamp)
        if self._is_stopped:
            self._images.accept(stamp)
        if self._is_stopped or not self._periods.is_due(stamp):
            return
        try:
            seen = self._observations.with_pose_and_depth(image)
        except ValueError as error:
            self._images.reject(f"{self._images.topic}: {explain(error)}")
            return
        self._images.accept(stamp)
        self._periods.add(stamp, None)
        self._patience = 0 if seen.depth else self._patience - 1
        if self._patience <= 0:
            self._health.warning = self._enqueue(seen, image.header.stamp)

    def _enqueue(self, seen: Observation, stamp: Time) -> str:
        """Returns what the user should be warned of, if anything."""
        if not self._room.acquire(blocking=False):
            return "the recorder has fallen behind, and drops frames: stand still for a while"
        self._worker.submit(self._record, seen, stamp)
        return self._write_error or ("" if seen.depth else "no depth comes: this stretch has none")

    def _record(self, seen: Observation, stamp: Time) -> None:
        self._write_error = _error_of(partial(self._recorder.add, seen))
        self._room.release()
        route = self._recorder.route
        progress = msg.Teaching(stamp=stamp, keyframes=len(route), places=list(route.places))
        self._progress.publish(progress)

    async def _on_name(
        self, request: NamePlace.Request, answer: NamePlace.Response
    ) -> NamePlace.Response:
        answer.message = await self._in_turn(partial(self._recorder.name, request.name))
        answer.success = not answer.message
        return answer

    async def _on_stop(self, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        self._is_stopped = True
        self._health.warning = ""
        answer.message = await self._in_turn(self._recorder.close)
        answer.success = not answer.message
        return answer

    def _in_turn(self, work: Callable[[], None]) -> Future:
        """After the frames in the queue. The result is the error's text, or empty."""
        done = Future(executor=self._node.executor)
        self._worker.submit(lambda: done.set_result(_error_of(work)))
        return done


def _error_of(work: Callable[[], None]) -> str:
    try:
        work()
    except Exception as error:  # A thread would swallow it.
        return explain(error)
    return ""
