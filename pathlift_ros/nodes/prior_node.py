"""The sensors and a goal in, a direction out. It owns the goal."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path

from builtin_interfaces.msg import Time
from pydantic import Field, model_validator
from rclpy.node import Node
from std_msgs.msg import Header

import pathlift_ros.msg as msg
from pathlift_core.common.settings import explain
from pathlift_core.common.threads import limit_threads
from pathlift_core.control.itinerary import Itinerary, TimeoutSettings
from pathlift_core.navigator import Navigator, NavigatorSettings, refusal
from pathlift_core.priors.choice import MAP
from pathlift_core.routes.map.names import printable
from pathlift_core.types import Observation, PriorOutput, Status, code_of
from pathlift_ros import topics
from pathlift_ros.clock import STEADY, now
from pathlift_ros.conversions.images import ThumbnailOutput
from pathlift_ros.conversions.messages import prior_message, seconds
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.frames import declare_frames
from pathlift_ros.inputs.goal_input import Ending, GoalInput, Request
from pathlift_ros.inputs.observation_builder import Need, ObservationBuilder
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.nodes.prior_duties import Duties
from pathlift_ros.nodes.prior_jobs import Leg, PriorJobs
from pathlift_ros.outputs.pose_output import MapFrameSettings
from pathlift_ros.parameters.declaration import declare
from pathlift_ros.srv import LoadMap
from pathlift_ros.worker import Worker

_SENSOR_TIMEOUT = 0.75  # s; shorter than a prior holds, so that a stop names the sensor
_TICK = 0.2  # s
_MAP_CHECK_PERIOD = 1.0  # s
_LONGEST_LINE = 1500  # characters in the log
_NO_GOAL_ON_A_MAP = Status.NO_GOAL.worded(f"{Status.NO_GOAL} or a place")


class PriorSettings(NavigatorSettings, TimeoutSettings):
    map: str = Field(default="", description="A route map's folder; read again when it changes")
    topomap: str = Field(default="", description="Or a folder of 0.png, 1.png, ...")
    wait_for_map: bool = Field(
        default=False,
        description="Start though that folder cannot be read, as it is yet to be taught",
    )

    @model_validator(mode="after")
    def _has_one_route(self) -> "PriorSettings":
        if self.map and self.topomap:
            raise ValueError("give a map or a topomap, not both")
        return self

    @property
    def needs_colour(self) -> bool:
        return self.prior.lower() != MAP or bool(self.topomap)


class PriorNode(Node):
    """The policy runs in a thread, so that frames and cancellations are heard meanwhile."""

    def __init__(self) -> None:
        super().__init__("prior")
        # Parameters
        self._settings = declare(self, PriorSettings)
        self._sensors = declare(self, SensorSettings, "sensors.")
        if self._settings.needs_colour and not self._sensors.colour:
            raise ValueError(
                f"prior: sensors.colour is false, and only the prior {MAP} on a route map"
                " does without colour images"
            )
        limit_threads(self._settings.threads)
        self._navigator = Navigator(self._settings)
        folder = self._settings.map or self._settings.topomap
        if folder:
            take = self._navigator.use if self._settings.wait_for_map else self._navigator.switch
            take(Path(folder).expanduser())
        self.get_logger().info(f"the prior is {self._navigator}")
        has_camera = self._sensors.has_camera and self._navigator.needs_calibration
        self._frames = declare_frames(self, has_camera)

        # Outputs
        self._priors = self.create_publisher(msg.Prior, topics.PRIOR, topics.NEWEST)
        self._thumbnails = ThumbnailOutput(self)
        self._health = HealthReporter(self)

        # The goal, and the work on it
        self._worker = Worker(self)
        self._jobs = PriorJobs(self, self._navigator, self._health, self._frames.names)
        self._task: tuple[Itinerary, Leg] | None = None
        self._goal_stamp = Time()
        no_goal = _NO_GOAL_ON_A_MAP if self._settings.map else Status.NO_GOAL
        self._idle = PriorOutput(reason=no_goal)  # what it says while it has no answer
        self._seen = Header()  # of the latest observation
        self._is_behind = False  # That has yet to be answered.
        self._were_refused = False  # The policy could not use the last images.

        # Inputs
        self._source = ObservationBuilder(
            self._health,
            self._frames,
            self._sensors,
            _SENSOR_TIMEOUT,
            self._jobs.loop.is_due,
            self._on_observation,
            self._need,
        ).source
        odom = self._frames.names.odom_frame
        frames = (declare(self, MapFrameSettings).map_frame, odom)
        self._goals = GoalInput(self, frames, self._on_goal, self._stop)
        self._duties = Duties(
            self, self._jobs, self._goals, self._consent, odom, self._sensors.colour
        )
        self.create_service(
            LoadMap, topics.LOAD_MAP, self._on_load, callback_group=self._worker.waiting
        )
        self.create_timer(_TICK, self._on_tick)
        self.create_timer(_MAP_CHECK_PERIOD, self._check_map, clock=STEADY)

    def destroy_node(self) -> None:
        self._worker.finish()
        self._duties.close()
        super().destroy_node()

    def _consent(self) -> None:
        """A new stamp releases the tracker's hold."""
        self._goal_stamp = self.get_clock().now().to_msg()
        self._publish(self._idle, Header())

    def _on_goal(self, request: Request) -> None:
        """The last goal has been stopped."""
        if not request.round:
            self._goal_stamp = self.get_clock().now().to_msg()
        try:
            itinerary = Itinerary(request.names, request.rules, self._settings)
        except ValueError as error:
            self._stop(refusal(error))
            return
        self._task = (itinerary, Leg(request, 0))
        self._duties.begin_leg(itinerary.name, request.round)
        self._log(f"going to {', '.join(request.names)}")
        self._publish(self._idle, Header())

    def _stop(self, reason: str) -> None:
        self._end(PriorOutput(reason=reason))
        self._publish(self._idle, Header())

    def _end(self, ending: PriorOutput) -> None:
        reason = ending.reason_to_stop or ""
        missed = []
        if self._task:
            itinerary = self._task[0]
            missed = list(itinerary.missed)
            self._duties.end_leg(itinerary.last_leg_ending or reason)
            is_planned = code_of(reason) in (Status.ARRIVED, Status.CANCELLED, Status.NEW_GOAL)
            self._log(f"the drive to {itinerary.name} has ended: {reason}", is_fault=not is_planned)
        self._task = None
        self._idle = ending
        self._goals.end(Ending(reason, ending.distance_left, missed))

    def _on_tick(self) -> None:
        """While nothing is being answered, the lifter must still hear that this node lives."""
        if self._task:
            itinerary, leg = self._task
            itinerary.on_tick(now(self), self._goals.robot_code)
            if itinerary.ending:
                self._end(itinerary.ending)
                self._publish(self._idle, Header())
            elif itinerary.leg != leg.number:
                drives_on = leg.request.rules.passes
                self._task = (itinerary, Leg(leg.request, itinerary.leg, is_under_way=drives_on))
                self._duties.end_leg(itinerary.last_ending)
                self._duties.begin_leg(itinerary.name, leg.request.round)
                is_fault = code_of(itinerary.last_ending) is not Status.ARRIVED
                self._log(f"{itinerary.last_ending}; going on to {itinerary.name}", is_fault)
        if self._source.fault and self._task:  # No answer comes to give feedback with.
            itinerary = self._task[0]
            waiting = PriorOutput(reason=self._source.fault, progress=itinerary.progress)
            self._goals.report(waiting, itinerary.index, self._goal_stamp)
        self._duties.tick()
        if self._source.fault or (self._task and not self._task[1].is_under_way):
            self._publish(self._idle, Header())

    def _need(self) -> Need:
        if self._navigator.needs_odometry or not self._sensors.colour:
            return Need.EVERYTHING
        return Need.CAMERA if self._navigator.needs_calibration else Need.IMAGE

    def _on_observation(self, seen: Observation, header: Header, has_source: bool) -> None:
        """While the first sensor fails the robot stands, and the others keep its place."""
        if seen.image is None and self._settings.needs_colour:
            return
        self._jobs.loop.add(seen)
        self._duties.on_observation(seen)
        self._seen = header
        # After a refusal, only a good answer clears the fault.
        if has_source and not (self._task and self._were_refused):
            self._source.accept(seen.stamp)
        self._answer()
        if seen.image is not None:  # With its first sensor missing, the header is another's.
            self._thumbnails.publish(seen.image, seen.camera if has_source else None, header)

    def _answer(self) -> None:
        recent = self._jobs.loop.recent
        is_busy = len(self._worker) > 0
        self._is_behind = is_busy and self._task is not None
        if self._task is None:
            self._publish(self._idle, self._seen)
            if not is_busy and recent[-1].pose is not None:
                self._worker.submit(partial(self._jobs.track, recent), self._catch_up)
        elif not is_busy:
            leg = self._task[1]
            on_done = partial(self._on_answer, leg, self._seen)
            self._worker.submit(partial(self._jobs.guide, leg, recent), on_done)

    def _catch_up(self, _: object = None) -> None:
        if self._is_behind:
            self._answer()

    def _on_answer(self, leg: Leg, seen: Header, answer: Future[PriorOutput | ValueError]) -> None:
        if self._task and self._task[1] is leg:
            is_fresh = now(self) - seconds(seen.stamp) < _SENSOR_TIMEOUT
            leg.is_under_way = leg.has_started or is_fresh
            leg.has_started = True
            try:
                self._pass_on(self._task[0], answer.result(), seen)
            except Exception as error:  # Whatever it was, the user must not wait for this goal.
                self._stop(refusal(error))
        self._is_behind |= not self._task or self._task[1] is not leg
        self._catch_up()

    def _pass_on(
        self, itinerary: Itinerary, answer: PriorOutput | ValueError, seen: Header
    ) -> None:
        if isinstance(answer, ValueError):
            self._were_refused = True
            self._source.reject(f"{self._source.topic}: {explain(answer)}")
            self._publish(self._idle, seen)
            return
        if self._were_refused:
            self._were_refused = False
            self._source.accept(seconds(seen.stamp))
        output = itinerary.on_output(answer)
        if itinerary.ending:
            self._end(itinerary.ending)
        self._publish(output, seen)
        if not self._source.fault:
            self._goals.report(output, itinerary.index, self._goal_stamp)

    def _publish(self, output: PriorOutput, seen: Header) -> None:
        fault = self._source.fault
        header = Header(stamp=seen.stamp, frame_id=self._frames.names.base_frame)
        message = prior_message(PriorOutput(reason=fault) if fault else output, header)
        message.fault = bool(fault)
        message.goal_stamp = self._goal_stamp
        message.idle = not (
            self._task or output.arrived or code_of(output.reason) is Status.NEW_GOAL
        )
        self._priors.publish(message)

    async def _on_load(
        self, request: LoadMap.Request, answer: LoadMap.Response
    ) -> LoadMap.Response:
        answer.success, answer.message = await self._worker.outcome_of(
            partial(self._jobs.load, request.map)
        )
        if answer.success:
            text = "the goal was cancelled, as another map was loaded"
            self._goals.cancel(Status.CANCELLED.worded(text))
        self._log(answer.message, is_fault=not answer.success)
        self._catch_up()
        return answer

    def _check_map(self) -> None:
        """So that `doctor` and the log name a bad map before any goal does."""

        def on_done(fault: Future[str]) -> None:
            is_awaited = self._settings.wait_for_map and not self._navigator.loaded_map
            code = Status.INPUT_MISSING if is_awaited else Status.INPUT_BAD
            self._health.warning = code.worded(fault.result())
            self._catch_up()

        if self._task is None and not len(self._worker):
            self._worker.submit(self._navigator.refresh, on_done)

    def _log(self, text: str, is_fault: bool = False) -> None:
        """With the robot's place on the map, which only the worker may look up."""

        def on_done(whereabouts: Future[str]) -> None:
            line = "; ".join(filter(None, [printable(text, _LONGEST_LINE), whereabouts.result()]))
            if is_fault:
                self.get_logger().error(line)
            else:
                self.get_logger().info(line)
            self._catch_up()

        self._worker.submit(self._jobs.whereabouts, on_done)
