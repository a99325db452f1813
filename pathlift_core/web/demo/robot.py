"""The page's Remote, on a simulated robot in an office."""

import io
import json
import math
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pathlift_core.control.supervisor import SupervisorSettings
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.files import encoded, read_picture
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.pilot import Pilot
from pathlift_core.rounds.settings import RoundSettings
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.mission.spots import Spot
from pathlift_core.sim.office import CHARGER, PLACES, STORE_DOOR, OfficeSimulation
from pathlift_core.sim.simulation import TICK
from pathlift_core.stack import Stack
from pathlift_core.types import Observation
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.web.demo.black_box import BlackBox
from pathlift_core.web.demo.goals import Goals
from pathlift_core.web.demo.lesson import Lesson
from pathlift_core.web.inbox import Inbox
from pathlift_core.web.remote import Charge, Heard, Live, Position, RoundState, RoundVerb

_RANGE = 400.0  # m on a charge
_CHARGING_TIME = 120.0  # s
_ARMS_LENGTH = 0.8  # m


class SimulatedRobot:
    name = "Simulated robot"
    speed = 1.0  # the most simulated seconds in a real one

    def __init__(self, folder: Path) -> None:
        """It is taught its map now. All that it stores goes into this empty folder."""
        self.folder = folder
        self.incidents = folder / "incidents"
        self.live = Live(folder=folder / "office")
        self.simulation = simulation = OfficeSimulation()
        simulation.teach_map(folder / "office")
        self._navigator = Navigator(NavigatorSettings())
        self._navigator.switch(folder / "office")
        prior = self._navigator.map_prior()
        prior.suggest(Pose())
        for seen in simulation.glimpses(PLACES[CHARGER]):  # It is turned once, to find itself.
            prior.guide([seen])
        self._stack = Stack(Pilot(simulation.rig.robot), SupervisorSettings())
        settings = RoundSettings(folder=str(folder), charger=CHARGER, range=_RANGE)
        self._goals = Goals(self._navigator, self._stack, settings, simulation.observe)
        stops = [{"place": name, "wait": 2} for name in PLACES if name != CHARGER]
        self._goals.rounds.save("evening", json.dumps({"version": 1, "stops": stops}))
        self._black_box = BlackBox(self.incidents)
        self._lesson: Lesson | None = None
        self._drawn: RouteMap | None = None
        self._charge = 0.8
        self.inbox = Inbox()
        self._scenes: dict[str, tuple[str, Callable[[], str]]] = {
            "block": ("Block the store's door", partial(self._block, True)),
            "clear": ("Clear that door", partial(self._block, False)),
            "carry": ("Carry it to the next place", self._carry),
            "teach": ("Teach the east wing", self._begin_lesson),
        }
        self.scenes = {name: label for name, (label, _) in self._scenes.items()}

    def run(self, stop: threading.Event) -> None:
        due_at = time.monotonic()
        try:
            while not stop.is_set():
                self.inbox.obey(due_at - time.monotonic())
                if time.monotonic() >= due_at:
                    due_at = max(due_at + TICK / self.speed, time.monotonic() - 1)
                    self._tick()
        finally:
            if self._lesson:
                self._lesson.recorder.close()

    # The Remote

    def go_to(self, goal: str | Spot | bytes) -> str:
        self._check_is_free()
        self._goals.give(read_picture(io.BytesIO(goal)) if isinstance(goal, bytes) else goal)
        self.live.goal = self._goals.name
        return f"going to {self.live.goal}"

    def pause(self) -> None:
        self._stack.supervisor.interlock.is_paused = True

    def resume(self) -> None:
        self._stack.supervisor.interlock.is_paused = False
        is_released, message = self._stack.supervisor.resume(self.simulation.time)
        if not (is_released or self._lesson):
            raise ValueError(message)

    def cancel(self) -> None:
        self._goals.cancel()

    def locate(self, pose: Pose) -> None:
        self._navigator.map_prior().suggest(pose)

    def command_round(self, verb: RoundVerb, name: str) -> str:
        self._check_is_free()
        rounds = self._goals.rounds
        return rounds.start(name) if verb == "start" else getattr(rounds, verb)()

    def save_round(self, name: str, text: str) -> str:
        return self._goals.rounds.save(name, text)

    def name_place(self, name: str, tolerance: float) -> None:
        self._current_lesson().recorder.name(name, tolerance)

    def finish_teaching(self) -> str:
        self._current_lesson().recorder.close()
        self._lesson = None
        self.simulation.base.command(0.0, 0.0)
        self._stack.pilot.reset()
        prior = self._navigator.map_prior()
        if self.live.teaching:
            prior.suggest(Pose(*prior.route.poses[-1].tolist()))
        self.live.teaching = None
        return "the map is extended"

    def save_incident(self) -> None:
        goals, floor = self._goals, self.live.floor
        if floor:
            folder = self._black_box.save(goals.name, goals.location, floor.value)
            goals.diary.note_incident(str(folder))

    def stage(self, scene: str) -> str:
        if scene not in self._scenes:
            raise ValueError(f"the scenes are: {', '.join(self._scenes)}")
        self._check_is_free()
        return self._scenes[scene][1]()

    # Time

    def _tick(self) -> None:
        simulation = self.simulation
        if self._lesson and not self._lesson.steer():
            self.finish_teaching()
        if simulation.image_due:
            seen = simulation.observe()
            jpeg = encoded(seen.colour(), "JPEG", quality=90)
            self.live.camera = Heard(jpeg)
            if self._lesson:
                self._lesson.record(seen)
            else:
                self._drive(seen, jpeg)
        before = simulation.base.distance_driven
        simulation.tick()
        self._drain(simulation.base.distance_driven - before)

    def _drive(self, seen: Observation, jpeg: bytes) -> None:
        live, goals = self.live, self._goals
        if not goals.name:
            live.warnings = {"map": Heard(list(filter(None, [self._navigator.refresh()])))}
        if self._drawn is not goals.route:
            self._drawn = goals.route
            live.floor = Heard(Occupancy.of(goals.route))
        step = self._stack.step(seen)
        self.simulation.base.command(step.linear, step.angular)
        if self._black_box.add(seen, jpeg, self._stack.prior_output, step):
            self.save_incident()
        goals.tick(seen.stamp, step.code)
        live.status = Heard(step.status)
        if found := goals.location:
            spread = found.pose.covariance[:2, :2]
            position = Position(found.pose.mean, spread, found.is_sure, found.near, found.way)
            live.position = Heard(position)
        self._tell_of_goal()

    def _tell_of_goal(self) -> None:
        self.live.goal = self._goals.name
        if tour := self._goals.rounds.tour:
            self.live.round = RoundState(
                tour.name,
                tour.state.name,
                str(tour.reason),
                [stop.place for stop in tour.plan.stops],
                tour.progress.stop,
                [miss.stop for miss in tour.progress.missed],
                self._goals.rounds.fault,
            )

    def _drain(self, metres: float) -> None:
        is_charging = not metres and self._distance_to(PLACES[CHARGER]) < _ARMS_LENGTH
        gain = is_charging * TICK / _CHARGING_TIME - metres / _RANGE
        self._charge = min(max(self._charge + gain, 0.0), 1.0)
        self._goals.rounds.battery.read(self._charge)
        self.live.battery = Heard(Charge(self._charge, is_charging))

    # The scenes

    def _block(self, is_blocked: bool) -> str:
        if is_blocked and self._distance_to(STORE_DOOR[:2]) < _ARMS_LENGTH:
            raise ValueError("the robot is in that door")
        self.simulation.block_store(is_blocked)
        return "a crate stands there: send the robot to the store" if is_blocked else "it is clear"

    def _carry(self) -> str:
        points = list(PLACES.values())
        nearest = points.index(min(points, key=self._distance_to))
        self.simulation.put_down(Pose(*points[(nearest + 1) % len(points)], math.pi))
        return "it was carried off, and nobody has told it"

    def _begin_lesson(self) -> str:
        self._goals.cancel()
        self._tell_of_goal()
        self.live.taught_floor = self.live.floor
        self._lesson = Lesson(self.simulation, self.folder / "office", self.live)
        return "someone drives it by joystick: name each new room when it gets there"

    def _current_lesson(self) -> Lesson:
        if self._lesson is None:
            raise ValueError("the robot is not being taught")
        return self._lesson

    def _check_is_free(self) -> None:
        if self._lesson:
            raise ValueError("someone is teaching the robot")

    def _distance_to(self, point: tuple[float, ...]) -> float:
        return math.dist(self.simulation.base.true_pose[:2], point)
