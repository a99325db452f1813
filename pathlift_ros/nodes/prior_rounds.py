"""The prior node's rounds: their services and state, and the robot as a round uses it."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.client import Client
from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_srvs.srv import Trigger

import pathlift_ros.msg as msg
from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.rounds.dispatcher import Dispatcher
from pathlift_core.rounds.round_file import Goal
from pathlift_core.rounds.tour import State
from pathlift_core.rounds.way_lengths import WayLengths
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.location import Location
from pathlift_core.types import Status
from pathlift_ros import topics
from pathlift_ros.conversions.messages import charge_from
from pathlift_ros.inputs.goal_input import GoalInput, Request
from pathlift_ros.srv import SaveRound, StartRound
from pathlift_ros.worker import Worker

_LISTING_PERIOD = 2.0  # s


class RobotOnRounds:
    """The core's RoundRobot."""

    def __init__(
        self,
        node: Node,
        goals: GoalInput,
        consent: Callable[[], None],
        chores: Worker,
        save: Callable[[str, Array], Path],
        charger: str,
    ) -> None:
        self._node = node
        self._goals = goals
        self._consent = consent
        self._chores = chores
        self._save = save
        self._ways: WayLengths | None = None
        self._clients: dict[str, Client] = {}
        self._photo: tuple[str, Future[str]] | None = None
        self._call: tuple[Client, Future[str]] | None = None  # until its server is found
        self._location: Location | None = None
        self._charger = charger
        self._is_on_power = False

    def on_battery(self, state: BatteryState) -> None:
        on_power = (state.POWER_SUPPLY_STATUS_CHARGING, state.POWER_SUPPLY_STATUS_FULL)
        self._is_on_power = state.power_supply_status in on_power

    def take_over(self) -> None:
        self.stop(Status.CANCELLED.worded("the goal was cancelled, as a round took over"))
        self._consent()

    def go_to(self, goal: Goal, round_name: str) -> Future[str]:
        ending: Future[str] = Future()
        is_placed = self._location is not None and self._location.is_sure
        start = self._charger if self._is_on_power and not is_placed else ""
        self._goals.give(
            Request([goal], start, round=round_name, on_end=lambda e: ending.set_result(e.reason))
        )
        return ending

    def stop(self, reason: str) -> None:
        if self._goals.active:
            self._goals.stop(reason)

    def take_photo(self, place: str) -> Future[str]:
        self._photo = (place, Future())
        return self._photo[1]

    def call(self, service: str) -> Future[str]:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(Trigger, service)
        self._call = (self._clients[service], Future())
        return self._call[1]

    def way_length(self, start: Goal | None, end: Goal) -> float:
        return self._ways.between(start, end, self._location) if self._ways else 0.0

    def time_of_day(self) -> datetime:
        return datetime.now()

    def on_image(self, image: Array) -> None:
        photo = self._photo
        self._photo = None
        if photo and photo[1].set_running_or_notify_cancel():
            self._chores.submit(partial(self._save, photo[0], image), partial(_pass_on, photo[1]))

    def tick(self, route: RouteMap | None, location: Location | None) -> None:
        """A call that the round has stopped waiting for is never sent."""
        self._location = location
        if route and not (self._ways and self._ways.route is route):
            self._ways = WayLengths(route)
        if self._call and self._call[0].service_is_ready():
            client, outcome = self._call
            self._call = None
            if outcome.set_running_or_notify_cancel():
                answer = client.call_async(Trigger.Request())
                answer.add_done_callback(partial(_on_answer, outcome))


class RoundServices:
    def __init__(self, node: Node, dispatcher: Dispatcher, robot: RobotOnRounds) -> None:
        self._node = node
        self._robot = robot
        self._dispatcher = dispatcher
        self._states = node.create_publisher(msg.Round, topics.ROUND, topics.LATCHED)
        self._shown: object = None
        self._logged = ""
        self._saved: list[str] = []
        self._listed_at = -math.inf
        node.create_subscription(
            BatteryState, topics.BATTERY, self._on_battery, topics.NEWEST_READING
        )
        for kind, name, command in (
            (SaveRound, topics.SAVE_ROUND, lambda m: dispatcher.save(m.name, m.text)),
            (StartRound, topics.START_ROUND, lambda m: dispatcher.start(m.name)),
            (Trigger, topics.PAUSE_ROUND, lambda _: dispatcher.pause()),
            (Trigger, topics.RESUME_ROUND, lambda _: dispatcher.resume()),
            (Trigger, topics.CANCEL_ROUND, lambda _: dispatcher.cancel()),
        ):
            node.create_service(kind, name, partial(self._on_command, command))

    def publish(self) -> None:
        """Only when something in it has changed."""
        if time.monotonic() - self._listed_at > _LISTING_PERIOD:
            self._listed_at = time.monotonic()
            self._saved = [printable(name) for name in self._dispatcher.files()]
        tour, level = self._dispatcher.tour, self._dispatcher.battery.level
        fields: dict[str, Any] = {"saved": self._saved, "fault": self._dispatcher.fault}
        fields["state"] = tour.state.name if tour else "NONE"
        if tour:
            fields |= {"name": tour.name, "reason": str(tour.reason), "stop": tour.progress.stop}
            fields["places"] = [stop.place for stop in tour.plan.stops]
            fields["missed"] = [miss.stop for miss in tour.progress.missed]
            self._log(f"{tour.name}: {tour.state.name.lower()}: {tour.reason}", tour.state)
        if (fields, f"{level:.2f}") != self._shown:
            self._shown = (fields, f"{level:.2f}")
            self._states.publish(msg.Round(battery=float(level), **fields))

    def _log(self, text: str, state: State) -> None:
        logger = self._node.get_logger()
        if text != self._logged and state in (State.PAUSED, State.OFFERED):
            logger.warning(printable(text, 1000))
        elif text != self._logged:
            logger.info(printable(text, 1000))
        self._logged = text

    def _on_command(self, command: Callable[[Any], str], request: Any, answer: Any) -> Any:
        try:
            answer.success, answer.message = True, command(request)
        except (ValueError, OSError) as error:
            answer.success, answer.message = False, explain(error)
        self._listed_at = -math.inf
        self.publish()
        return answer

    def _on_battery(self, state: BatteryState) -> None:
        self._robot.on_battery(state)
        self._dispatcher.battery.read(charge_from(state))


def _pass_on(outcome: Future[str], work: Future[Path]) -> None:
    if error := work.exception():
        outcome.set_exception(error)
    else:
        outcome.set_result(str(work.result()))


def _on_answer(outcome: Future[str], call: Any) -> None:
    answer = call.result()
    if answer.success:
        outcome.set_result(answer.message)
    else:
        outcome.set_exception(ValueError(printable(answer.message)))
