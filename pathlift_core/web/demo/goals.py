"""The simulated robot's goal and rounds. It hosts the classes that the prior node hosts."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from pathlib import Path

from pathlift_core.control.itinerary import Itinerary, TimeoutSettings, VisitRules
from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Goal, Navigator, PriorLoop, refusal
from pathlift_core.rounds import goal_log, round_file
from pathlift_core.rounds.diary import Diary, Odometer
from pathlift_core.rounds.dispatcher import Dispatcher
from pathlift_core.rounds.photos import save_photo
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.rounds.way_lengths import WayLengths
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.location import Location
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.stack import Stack
from pathlift_core.types import Observation, PriorOutput, Status


class Goals:
    """It is the stack's guide, and the rounds' robot."""

    def __init__(
        self,
        navigator: Navigator,
        stack: Stack,
        settings: RoundSettings,
        observe: Callable[[], Observation],
    ) -> None:
        self._navigator = navigator
        self._stack = stack
        self._observe = observe
        folder = Path(settings.folder)
        self._save_photo = partial(save_photo, folder / "photos", 1e6 * settings.photo_disk)
        self._loop = PriorLoop(navigator)
        self._odometer = Odometer()
        self._ways = WayLengths(self.route)
        self._task: tuple[Itinerary, Future[str]] | None = None
        self._idle = PriorOutput(reason=Status.NO_GOAL)
        self.location: Location | None = None
        self.diary = Diary(lambda entry: goal_log.append(folder, entry, 1e6 * settings.log_disk))
        self.rounds = Dispatcher(
            settings, folder, self, lambda: round_file.Means(self.route), self.diary.note_lap
        )
        stack.follow(self._guide)

    @property
    def route(self) -> RouteMap:
        return (self._navigator.loaded_map or self._navigator.map_prior()).route

    @property
    def name(self) -> str:
        """The goal's, or empty."""
        return self._task[0].name if self._task else ""

    def give(self, goal: Goal) -> None:
        """A person's goal. Raises ValueError if it is refused."""
        self.rounds.interrupt(Status.NEW_GOAL.worded("another goal was given"))
        self._stack.follow(self._guide)
        ending = self.go_to(goal, "")
        if ending.done():
            raise ValueError(ending.result())

    def cancel(self) -> None:
        self.rounds.interrupt(Status.CANCELLED)
        self.stop(Status.CANCELLED)

    def tick(self, now: float, robot: Status) -> None:
        """After each step of the stack, with what the robot is doing."""
        prior = self._navigator.loaded_map
        self.location = prior.location() if prior else None
        self.diary.tick(now, robot, self.location)
        if self._task:
            itinerary = self._task[0]
            itinerary.on_tick(now, robot)
            if itinerary.ending:
                self._end(itinerary.ending)
        self.rounds.tick(now)

    def _guide(self, seen: Observation) -> tuple[PriorOutput, Pose]:
        pose = seen.odometry or Pose()
        metres = self._odometer.step(pose)
        self.diary.drive(metres)
        self.rounds.battery.drive(metres)
        if self._task:
            return self._task[0].on_output(self._loop.step(seen)[0]), pose
        self._loop.track([seen])
        return self._idle, pose

    def _end(self, ending: PriorOutput) -> None:
        task, self._task = self._task, None
        self._idle = ending
        if task:
            self.diary.end(ending.reason_to_stop or "")
            task[1].set_result(ending.reason_to_stop or "")

    # The RoundRobot

    def take_over(self) -> None:
        self.stop(Status.CANCELLED.worded("the goal was cancelled, as a round took over"))
        self._stack.follow(self._guide)

    def go_to(self, goal: Goal, round_name: str) -> Future[str]:
        self.stop(Status.NEW_GOAL)
        name = str(goal) if isinstance(goal, str | Spot) else "a goal image"
        ending: Future[str] = Future()
        self._task = (Itinerary([name], VisitRules(), TimeoutSettings()), ending)
        self.diary.begin(name, round_name)
        self._loop.go_to(goal)
        try:
            self._loop.take_up(self._observe())
        except ValueError as error:
            self.stop(refusal(error))
        return ending

    def stop(self, reason: str) -> None:
        if self._task:
            self._end(PriorOutput(reason=reason))

    def take_photo(self, place: str) -> Future[str]:
        photo: Future[str] = Future()
        photo.set_result(str(self._save_photo(place, self._observe().colour())))
        return photo

    def call(self, service: str) -> Future[str]:
        answer: Future[str] = Future()
        answer.set_exception(ValueError("the simulated robot has no services"))
        return answer

    def way_length(self, start: round_file.Goal | None, end: round_file.Goal) -> float:
        if self._ways.route is not self.route:
            self._ways = WayLengths(self.route)
        return self._ways.between(start, end, self.location)

    def time_of_day(self) -> datetime:
        return datetime.now()
