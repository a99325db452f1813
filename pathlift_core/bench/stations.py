"""The stations' benchmark: teach a charger's approach once, dock, and leave after a restart."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import BaseModel

from pathlift_core.bench.report import (
    Columns,
    Report,
    contacts,
    every_trial,
    grouped,
    median,
    successes,
    table,
)
from pathlift_core.bench.runner import Case, Done, Suite, TrialSeeds
from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.pilot import Pilot
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.mission.station import Station
from pathlift_core.routes.teaching.recorder import RouteRecorder
from pathlift_core.sim.docks import BODIES, SENSORS, Dock, DockSimulation
from pathlift_core.sim.drive import Driver, goal_guide
from pathlift_core.sim.missions import HOME, start_near
from pathlift_core.sim.overview import overview
from pathlift_core.sim.simulation import Outcome
from pathlift_core.stack import Guide
from pathlift_core.types import Status

TRIALS = 60
TOLERANCE = Tolerance(distance=0.03, turn=math.radians(3))
CHARGER = "charger"
_ROBOTS = {f"{body}-{sensor}": (body, sensor) for body, sensor in product(BODIES, SENSORS)}
_LEFT_EVERY = 5  # trials, of which one also leaves; so all four kinds of dock take turns
_LEFT = 1.8  # m from the station, which is beyond any entry
_TIME_LIMIT = 120.0  # s
_PATIENCE = 25.0  # s on one spot, after which a drive counts as timed out


class StationResult(BaseModel):
    robot: str
    trial: int
    is_reverse: bool
    outcome: Outcome  # WRONG_PLACE is a claim from outside the tolerance.
    status: str
    time: float  # s
    miss: float  # m from the true taught pose
    turn: float  # degrees from it
    tries: int
    has_left: bool | None = (
        None  # after it was switched on there, with a hint only if it is blind there
    )


def suite(settings: TrialSeeds, trials: int) -> Suite:
    return Suite(
        name="stations",
        settings=settings.model_dump(),
        cases=[Case(name, trial) for name in _ROBOTS for trial in range(trials)],
        run=partial(_drive, settings),
        conclude=_conclude,
        record=StationResult,
    )


def teach(folder: Path, simulation: DockSimulation) -> Pose:
    """Returns the station's true pose."""
    with RouteRecorder(folder) as recorder:
        for seen in simulation.taught():
            recorder.add(seen)
        recorder.name(CHARGER, TOLERANCE.distance, TOLERANCE.turn)
    return simulation.base.true_pose


def guide_to(goal: str, folder: Path, start: str | None = None) -> Guide:
    """By a prior that has just been switched on."""
    navigator = Navigator(NavigatorSettings())
    navigator.use(folder)
    return goal_guide(navigator, goal, start)


def _drive(settings: TrialSeeds, cases: list[Case]) -> Iterator[Done]:
    for case in cases:
        rng = settings.rng(case.trial, *case.group.encode())
        body, sensor = _ROBOTS[case.group]
        dock = Dock.drawn(rng, BODIES[body], sensor, case.trial % 2 == 1, case.trial % 4 > 1)
        with TemporaryDirectory() as scratch:
            yield _trial(case, dock, Path(scratch, "map"), rng)


def _trial(case: Case, dock: Dock, folder: Path, rng: np.random.Generator) -> Done:
    seeds = rng.integers(2**62, size=3).tolist()
    station = teach(folder, dock.simulation(dock.start, seeds[0]))
    simulation = dock.simulation(start_near(dock.start, rng), seeds[1])
    driver = Driver(simulation, Pilot(dock.robot), guide_to(CHARGER, folder, HOME))
    _run(driver, lambda: driver.log[-1].code in (Status.ARRIVED, Status.NOT_DOCKED))
    error = simulation.base.true_pose.relative_to(station)
    is_within = error.distance <= TOLERANCE.distance and abs(error.yaw) <= TOLERANCE.turn
    claim = Outcome.ARRIVED if is_within else Outcome.WRONG_PLACE
    distances = np.linalg.norm(driver.trail, axis=1)
    result = StationResult(
        robot=case.group,
        trial=case.trial,
        is_reverse=dock.is_reverse,
        outcome=simulation.contact or (claim if driver.has_arrived else Outcome.TIMED_OUT),
        status=driver.status,
        time=simulation.time,
        miss=error.distance,
        turn=math.degrees(abs(error.yaw)),
        tries=int(np.count_nonzero(np.diff((distances < 0.5).astype(int)) > 0)),
    )
    if result.outcome is Outcome.ARRIVED and case.trial % _LEFT_EVERY == 0:
        simulation = dock.simulation(simulation.base.true_pose, seeds[2])
        is_blind = Station(RouteMap.load(folder), CHARGER).marks[0].is_blank
        guide = guide_to(HOME, folder, CHARGER if is_blind else None)
        driver = Driver(simulation, Pilot(dock.robot), guide)
        result.has_left = _run(driver, lambda: simulation.goal_distance > _LEFT)
        result.outcome = simulation.contact or result.outcome
    has_failed = result.outcome is not Outcome.ARRIVED or result.has_left is False
    return Done(case, result, {"": overview(simulation, driver.trail)} if has_failed else {})


def _run(driver: Driver, is_done: Callable[[], bool]) -> bool:
    """False if it touches something first, or times out."""
    simulation = driver.simulation
    moved_at = 0.0
    while not simulation.contact and simulation.time < min(_TIME_LIMIT, moved_at + _PATIENCE):
        driver.tick()
        moved_at = simulation.time if simulation.base.velocity[0] else moved_at
        if is_done():
            return True
    return False


def _conclude(results: list[StationResult]) -> Report:
    def docked(own: list[StationResult]) -> list[StationResult]:
        return [result for result in own if result.outcome is Outcome.ARRIVED]

    def spread(own: list[StationResult], name: str, factor: float) -> str:
        values = [factor * getattr(result, name) for result in docked(own)]
        return f"{np.median(values):.1f}, {max(values):.1f}" if values else ""

    def left(own: list[StationResult]) -> str:
        tried = [result.has_left for result in own if result.has_left is not None]
        return f"{sum(tried)} of {len(tried)}"

    columns: Columns = {
        **successes("Docked", lambda result: result.outcome is Outcome.ARRIVED),
        "Contacts": contacts,
        "False claims": lambda own: sum(one.outcome is Outcome.WRONG_PLACE for one in own),
        "At the first try": lambda own: sum(one.tries == 1 for one in docked(own)),
        "Median and worst, cm": lambda own: spread(own, "miss", 100),
        "The same, °": lambda own: spread(own, "turn", 1),
        "Time, s": lambda own: median(own, "time", 0),
        "Left": left,
    }
    rows = grouped(results, lambda result: result.robot)
    rows |= grouped(results, lambda result: "in reverse" if result.is_reverse else "forward")
    return Report([table("Robot", rows, columns)], every_trial(results))
