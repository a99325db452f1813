"""The sensors and a goal in, a direction out. It owns the goal."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builtin_interfaces.msg import Time
from pydantic import Field, model_validator
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.common.threads import ThreadSettings, limit_threads
from pathlift_core.navigator import Goal, Navigator, NavigatorSettings, PriorLoop, refusal
from pathlift_core.types import Observation, PriorOutput, Status
from pathlift_ros import topics
from pathlift_ros.clock import now
from pathlift_ros.conversions.images import AnyImage, image_message, rgb_from
from pathlift_ros.conversions.messages import prior_message, seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.camera_input import image_type
from pathlift_ros.inputs.frames import declare_frames
from pathlift_ros.inputs.goal_action import GoalAction, GoalMessage
from pathlift_ros.inputs.observation_builder import ObservationBuilder
from pathlift_ros.inputs.pose_wait_queue import PoseWaitQueue
from pathlift_ros.inputs.sensor_subscriber import SensorSubscriber
from pathlift_ros.parameters.declaration import declare

_IMAGE_TIMEOUT = 0.75  # s; shorter than a prior holds, so that a stop names the camera
_REPORT_PERIOD = 0.2  # s


class PriorSettings(NavigatorSettings, ThreadSettings):
    map: str = Field(default="", description="A route map's folder; read again when it changes")
    topomap: str = Field(default="", description="Or a folder of 0.png, 1.png, ...")

    @model_validator(mode="after")
    def _has_one_route(self) -> "PriorSettings":
        if self.map and self.topomap:
            raise ValueError("give a map or a topomap, not both")
        return self


@dataclass
class _Task:
    """One goal. Only the worker thread takes it up."""

    goal: GoalMessage
    start: str
    is_taken_up: bool = False
    has_started: bool = False  # The first answer searches the whole route, which may take long.
    is_under_way: bool = False


class PriorNode(Node):
    """The policy runs in a thread, so that frames and cancellations are heard meanwhile."""

    def __init__(self) -> None:
        super().__init__("prior")
        # Parameters
        settings = declare(self, PriorSettings)
        limit_threads(settings.threads)

        # The core
        self._navigator = Navigator(settings)
        folder = settings.map or settings.topomap
        if folder:
            self._navigator.use(Path(folder).expanduser())
        self.get_logger().info(f"the prior is {self._navigator}")
        self._frames = declare_frames(self, has_camera=self._navigator.needs_calibration)
        self._loop = PriorLoop(self._navigator)

        # The goal, and the work on it
        self._seen = Header()  # of the loop's latest image
        self._task: _Task | None = None
        self._idle = PriorOutput(reason=Status.NO_GOAL)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._job: tuple[_Task, Header, Future[PriorOutput | ValueError]] | None = None
        self._is_behind = False  # A frame came while the worker was busy.
        self._were_refused = False  # The policy could not use the last images.
        self._job_done = self.create_guard_condition(self._on_job_done)

        # Outputs
        self._priors = self.create_publisher(msg.Prior, topics.PRIOR, topics.NEWEST)
        self._goal_views = self.create_publisher(Image, topics.VIEW_GOAL, topics.LATCHED)
        self._health = HealthReporter(self)
        self._goal_stamp = Time()

        # Inputs
        self._images = self._health.watch(topics.RGB_IMAGE, _IMAGE_TIMEOUT)
        self.create_timer(_REPORT_PERIOD, self._report)
        self._action = GoalAction(self, self._on_goal, self._stop)
        self.create_subscription(Image, topics.GOAL_IMAGE, self._on_goal, topics.NEWEST)
        self.create_subscription(
            CompressedImage, topics.GOAL_COMPRESSED, self._on_goal, topics.NEWEST
        )
        self.create_subscription(String, topics.GOAL_PLACE, self._on_place, topics.NEWEST)
        self._observations = ObservationBuilder(self, self._frames)
        queue = PoseWaitQueue(self, self._on_image, self._images)
        SensorSubscriber(
            self, image_type(self, topics.RGB_IMAGE), self._images, queue.add, self._frames
        )

    def destroy_node(self) -> None:
        self._worker.shutdown()
        super().destroy_node()

    def _on_place(self, name: String) -> None:
        self._on_goal(name.data)

    def _on_goal(self, goal: GoalMessage, start: str = "") -> None:
        self._goal_stamp = self.get_clock().now().to_msg()
        self._stop(Status.NEW_GOAL)  # Reading the map takes a while.
        self._task = _Task(goal, start)

    def _stop(self, reason: str) -> None:
        self._task = None
        self._idle = PriorOutput(reason=reason)
        self._action.end(reason)
        self._publish(self._idle, Header())

    def _on_image(self, image: AnyImage) -> None:
        if not self._loop.is_due(seconds(image.header.stamp)):
            return
        try:
            self._loop.add(self._observe(image))
        except ValueError as error:
            self._refuse_image(error, image.header)
            return
        self._seen = image.header
        self._answer()

    def _observe(self, image: AnyImage) -> Observation:
        if self._navigator.needs_odometry:
            return self._observations.with_pose_and_depth(image)
        if self._navigator.needs_calibration:
            return self._observations.with_camera(image)
        return self._observations.image_only(image)

    def _report(self) -> None:
        """While no image is being answered, the lifter must still hear that this node lives."""
        if self._images.fault or (self._task and not self._task.is_under_way):
            self._publish(self._idle, Header())

    def _answer(self) -> None:
        task = self._task
        self._is_behind = bool(task and self._job)
        if not (task and self._were_refused):  # Else only a good answer clears the fault.
            self._images.accept(seconds(self._seen.stamp))
        if task is None:
            self._publish(self._idle, self._seen)
        elif not self._job:
            answer = self._worker.submit(self._guide, task, self._loop.recent)
            self._job = task, self._seen, answer
            answer.add_done_callback(lambda _: self._job_done.trigger())

    def _guide(self, task: _Task, recent: list[Observation]) -> PriorOutput | ValueError:
        """In the worker. An error in the goal is raised, and one in the images is returned."""
        if not task.is_taken_up:
            self._loop.go_to(self._decoded(task.goal), task.start or None)
            self._loop.take_up(recent[-1])
            task.is_taken_up = True
        try:
            with self._health.timed():
                return self._loop.answer(recent)
        except ValueError as error:
            return error

    def _decoded(self, goal: GoalMessage) -> Goal:
        if goal is None or isinstance(goal, str):
            return goal
        pixels = rgb_from(goal)
        header = Header(frame_id=self._frames.names.base_frame)
        self._goal_views.publish(image_message(pixels, header))
        return pixels

    def _on_job_done(self) -> None:
        if not self._job or not self._job[2].done():
            return
        task, seen, answer = self._job
        self._job = None
        if task is self._task:
            try:
                is_fresh = now(self) - seconds(seen.stamp) < _IMAGE_TIMEOUT
                task.is_under_way = task.has_started or is_fresh
                task.has_started = True
                self._pass_on(answer.result(), seen)
            except Exception as error:  # Whatever it was, the user must not wait for this goal.
                self._stop(refusal(error))
                self.get_logger().error(str(self._idle.reason))
        if self._is_behind or task is not self._task:
            self._answer()

    def _pass_on(self, answer: PriorOutput | ValueError, seen: Header) -> None:
        were_refused = self._were_refused
        self._were_refused = isinstance(answer, ValueError)
        if isinstance(answer, ValueError):
            self._refuse_image(answer, seen)
            return
        if were_refused:
            self._images.accept(seconds(seen.stamp))
        self._publish(answer, seen)
        self._action.report(answer)
        if answer.arrived:
            self._task = None
            self._idle = answer

    def _refuse_image(self, error: Exception, seen: Header) -> None:
        self._images.reject(f"{self._images.topic}: {explain(error)}")
        self._publish(self._idle, seen)

    def _publish(self, prior_output: PriorOutput, seen: Header) -> None:
        fault = self._images.fault
        base_frame = self._frames.names.base_frame
        header = Header(stamp=seen.stamp, frame_id=base_frame)
        message = prior_message(PriorOutput(reason=fault) if fault else prior_output, header)
        message.fault = bool(fault)
        message.goal_stamp = self._goal_stamp
        self._priors.publish(message)
