"""Colour images and a goal in, a direction out. It owns the goal."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builtin_interfaces.msg import Time
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.arrays import Array
from pathlift_core.control.plan import Status
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.priors.context import Context
from pathlift_core.priors.navigator import Mission, Navigator, NavigatorSettings
from pathlift_core.priors.prior import Guidance
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.settings import explain
from pathlift_core.threads import ThreadSettings, limit_threads
from pathlift_ros import topics
from pathlift_ros.camera_input import ImageSettings, Lens, image_type
from pathlift_ros.clock import now
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.goal_action import GoalAction
from pathlift_ros.health import Health
from pathlift_ros.images import AnyImage, image_message, rgb_from
from pathlift_ros.messages import prior_message, seconds
from pathlift_ros.parameters import declare
from pathlift_ros.readings import Readings

_IMAGE_TIMEOUT = 0.75  # s; shorter than a prior holds, so that a stop names the camera
_REPORT_PERIOD = 0.2  # s


class PriorSettings(NavigatorSettings, ThreadSettings):
    topomap: str = Field(
        default="", description="Folder of 0.png, 1.png, ..., read at each goal; empty for none"
    )


@dataclass
class _Task:
    """One goal. Only the worker thread touches its mission."""

    take_up: Callable[[tuple[Camera, Mount] | None], Mission]
    mission: Mission | None = None
    has_started: bool = False  # The first answer searches the whole route, which may take long.
    is_under_way: bool = False

    def guide(
        self, images: list[AnyImage], lens: tuple[Camera, Mount] | None, health: Health
    ) -> Guidance | ValueError:
        """An error in the goal is raised, and one in the images is returned."""
        self.mission = self.mission or self.take_up(lens)
        try:
            with health.timed():
                return self.mission.guide([rgb_from(image) for image in images])
        except ValueError as error:
            return error


class PriorNode(Node):
    """The policy runs in a thread, so that frames and cancellations are heard meanwhile."""

    def __init__(self) -> None:
        super().__init__("prior")
        self._settings = declare(self, PriorSettings)
        limit_threads(self._settings.threads)
        self._navigator = Navigator(self._settings)
        self.get_logger().info(f"the prior is {self._navigator}")
        self._frames = declare_frames(self, has_camera=self._navigator.needs_calibration)
        self._recent: Context[AnyImage] = Context(
            self._settings.period, self._navigator.frame_count
        )
        self._task: _Task | None = None
        self._idle = Guidance(reason=Status.NO_GOAL.value)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._job: tuple[_Task, Header, Future[Guidance | ValueError]] | None = None
        self._is_behind = False  # A frame came while the worker was busy.
        self._were_refused = False  # The policy could not use the last images.
        self._job_done = self.create_guard_condition(self._on_job_done)

        self._priors = self.create_publisher(msg.Prior, topics.PRIOR, topics.NEWEST)
        self._goal_views = self.create_publisher(Image, topics.VIEW_GOAL, topics.LATCHED)
        self._health, self._goal_stamp = Health(self), Time()
        self._images = self._health.watch(topics.RGB_IMAGE, _IMAGE_TIMEOUT)
        self.create_timer(_REPORT_PERIOD, self._report)
        self._action = GoalAction(self, self._on_goal, self._stop)
        self.create_subscription(Image, topics.GOAL_IMAGE, self._on_goal, topics.NEWEST)
        self.create_subscription(
            CompressedImage, topics.GOAL_COMPRESSED, self._on_goal, topics.NEWEST
        )
        self._camera = Lens(self, topics.RGB_IMAGE, topics.RGB_INFO, declare(self, ImageSettings))
        kind = image_type(self, topics.RGB_IMAGE)
        Readings(self, kind, self._images, self._on_image, self._frames)

    def destroy_node(self) -> None:
        self._worker.shutdown()
        super().destroy_node()

    def _on_goal(self, goal: AnyImage | None) -> None:
        base_frame = self._frames.names.base_frame

        def take_up(lens: tuple[Camera, Mount] | None) -> Mission:
            pixels: Array | None = None if goal is None else rgb_from(goal)
            if pixels is not None:
                self._goal_views.publish(image_message(pixels, Header(frame_id=base_frame)))
            folder = self._settings.topomap if goal else ""
            topomap = read_topomap(Path(folder).expanduser()) if folder else ()
            return self._navigator.mission(pixels, topomap, lens)

        self._goal_stamp = self.get_clock().now().to_msg()
        self._stop("taking up a new goal")  # Reading the topomap takes a while.
        self._task = _Task(take_up)

    def _stop(self, reason: str) -> None:
        self._task, self._idle = None, Guidance(reason=reason)
        self._action.end(reason)
        self._publish(self._idle, Header())

    def _on_image(self, image: AnyImage) -> None:
        if self._recent.add(seconds(image.header.stamp), image):
            self._answer()

    def _report(self) -> None:
        """While no image is being answered, the lifter must still hear that this node lives."""
        if self._images.fault or (self._task and not self._task.is_under_way):
            self._publish(self._idle, Header())

    def _answer(self) -> None:
        images, task = self._recent.frames(), self._task
        seen, self._is_behind = images[-1].header, bool(task and self._job)
        try:
            lens = None
            if self._navigator.needs_calibration:
                lens = self._camera.model(), self._frames.mount(seen.frame_id)
        except (Waiting, ValueError) as error:
            self._refuse_image(error, seen)
            return
        if not (task and self._were_refused):  # Else only a good answer clears the fault.
            self._images.accept(seconds(seen.stamp))
        if task is None:
            self._publish(self._idle, seen)
        elif not self._job:
            self._job = task, seen, self._worker.submit(task.guide, images, lens, self._health)
            self._job[2].add_done_callback(lambda _: self._job_done.trigger())

    def _on_job_done(self) -> None:
        if not self._job or not self._job[2].done():
            return
        (task, seen, answer), self._job = self._job, None
        if task is self._task:
            try:
                is_fresh = now(self) - seconds(seen.stamp) < _IMAGE_TIMEOUT
                task.is_under_way, task.has_started = task.has_started or is_fresh, True
                self._pass_on(answer.result(), seen)
            except Exception as error:  # Whatever it was, the user must not wait for this goal.
                self._stop(f"the goal was refused: {explain(error)}")
                self.get_logger().error(self._idle.reason)
        if self._is_behind or task is not self._task:
            self._answer()

    def _pass_on(self, answer: Guidance | ValueError, seen: Header) -> None:
        were_refused, self._were_refused = self._were_refused, isinstance(answer, ValueError)
        if isinstance(answer, ValueError):
            self._refuse_image(answer, seen)
            return
        if were_refused:
            self._images.accept(seconds(seen.stamp))
        self._publish(answer, seen)
        self._action.report(answer)
        if answer.arrived:
            self._task, self._idle = None, answer

    def _refuse_image(self, error: Exception, seen: Header) -> None:
        self._images.reject(f"{self._images.topic}: {explain(error)}")
        self._publish(self._idle, seen)

    def _publish(self, guidance: Guidance, seen: Header) -> None:
        fault, base_frame = self._images.fault, self._frames.names.base_frame
        header = Header(stamp=seen.stamp, frame_id=base_frame)
        message = prior_message(Guidance(reason=fault) if fault else guidance, header)
        message.fault, message.goal_stamp = bool(fault), self._goal_stamp
        self._priors.publish(message)
