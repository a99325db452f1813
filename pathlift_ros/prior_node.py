"""Colour images and a goal in, a direction out."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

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
from pathlift_ros import topics
from pathlift_ros.camera_input import ImageSettings, Lens, subscribe_to_images
from pathlift_ros.frames import Waiting, declare_frames
from pathlift_ros.goal_action import GoalAction
from pathlift_ros.images import AnyImage, image_message, rgb_from
from pathlift_ros.messages import prior_message, seconds
from pathlift_ros.parameters import declare

_SILENCE = 1.0  # s


class PriorSettings(NavigatorSettings):
    topomap: str = Field(
        default="", description="Folder of 0.png, 1.png, ..., read at each goal; empty for none"
    )


@dataclass
class _Task:
    """One goal. Only the worker thread touches its mission."""

    take_up: Callable[[tuple[Camera, Mount] | None], Mission]
    mission: Mission | None = None

    def guide(self, images: list[AnyImage], lens: tuple[Camera, Mount] | None) -> Guidance:
        self.mission = self.mission or self.take_up(lens)
        try:
            return self.mission.guide([rgb_from(image) for image in images])
        except ValueError as error:
            return Guidance(reason=explain(error))


class PriorNode(Node):
    """The policy runs in a thread, so that frames and cancellations are heard meanwhile."""

    def __init__(self) -> None:
        super().__init__("prior")
        self._settings = declare(self, PriorSettings)
        self._navigator = Navigator(self._settings)
        self.get_logger().info(f"the prior is {self._navigator}")
        self._frames = declare_frames(self, has_camera=self._navigator.needs_calibration)
        self._recent: Context[AnyImage] = Context(
            self._settings.period, self._navigator.frame_count
        )
        self._task: _Task | None = None
        self._idle = Guidance(reason=Status.NO_GOAL.value)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._job: tuple[_Task, Header, Future[Guidance]] | None = None
        self._is_behind = False  # A frame came while the worker was busy.
        self._job_done = self.create_guard_condition(self._on_job_done)

        self._priors = self.create_publisher(msg.Prior, topics.PRIOR, topics.NEWEST)
        self._goal_views = self.create_publisher(Image, topics.VIEW_GOAL, topics.LATCHED)
        self._last_image = -math.inf
        self.create_timer(_SILENCE, self._report_silence)
        self._action = GoalAction(self, self._on_goal, self._stop)
        self.create_subscription(Image, topics.GOAL_IMAGE, self._on_goal, topics.NEWEST)
        self.create_subscription(
            CompressedImage, topics.GOAL_COMPRESSED, self._on_goal, topics.NEWEST
        )
        self._camera = Lens(self, topics.RGB_IMAGE, topics.RGB_INFO, declare(self, ImageSettings))
        subscribe_to_images(self, topics.RGB_IMAGE, self._on_image)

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

        self._stop("taking up a new goal")  # Reading the topomap takes a while.
        self._task = _Task(take_up)

    def _stop(self, reason: str) -> None:
        self._task, self._idle = None, Guidance(reason=reason)
        self._action.end(reason)
        self._publish(self._idle, Header())

    def _on_image(self, image: AnyImage) -> None:
        self._last_image = seconds(self.get_clock().now().to_msg())
        if self._recent.add(seconds(image.header.stamp), image):
            self._answer()

    def _report_silence(self) -> None:
        if abs(seconds(self.get_clock().now().to_msg()) - self._last_image) > _SILENCE:
            self._publish(Guidance(reason=f"waiting for {self._camera.image_topic}"), Header())

    def _answer(self) -> None:
        images, task = self._recent.frames(), self._task
        seen, self._is_behind = images[-1].header, bool(task and self._job)
        if task is None:
            self._publish(self._idle, seen)
        elif not self._job:
            try:
                lens = None
                if self._navigator.needs_calibration:
                    lens = self._camera.model(), self._frames.mount(seen.frame_id)
            except (Waiting, ValueError) as error:
                self._publish(Guidance(reason=explain(error)), seen)
                return
            self._job = task, seen, self._worker.submit(task.guide, images, lens)
            self._job[2].add_done_callback(lambda _: self._job_done.trigger())

    def _on_job_done(self) -> None:
        if not self._job or not self._job[2].done():
            return
        (task, seen, answer), self._job = self._job, None
        if task is self._task:
            try:
                self._publish(guidance := answer.result(), seen)
                self._action.report(guidance)
            except (ValueError, OSError) as error:
                self._stop(f"the goal was refused: {explain(error)}")
                self.get_logger().error(self._idle.reason)
        if self._is_behind or task is not self._task:
            self._answer()

    def _publish(self, guidance: Guidance, seen: Header) -> None:
        header = Header(stamp=seen.stamp, frame_id=self._frames.names.base_frame)
        self._priors.publish(prior_message(guidance, header))
