"""The endurance benchmark: patrols of a large map that changes."""

import math
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

from pydantic import BaseModel, Field
from scipy.stats import chi2
from tqdm import tqdm

from pathlift_core.bench.report import Report, Rows, contacts, every_trial
from pathlift_core.bench.runner import Case, Done, Suite, TrialSeeds
from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.control.itinerary import Itinerary, TimeoutSettings, VisitRules
from pathlift_core.geometry.poses import Pose
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import Navigator, NavigatorSettings, PriorLoop
from pathlift_core.pilot import Pilot
from pathlift_core.sim.campus import Campus
from pathlift_core.sim.drive import Driver
from pathlift_core.sim.missions import RIG
from pathlift_core.sim.overview import overview
from pathlift_core.sim.patrol import PatrolSimulation, teach_campus
from pathlift_core.sim.simulation import Outcome
from pathlift_core.stack import no_goal
from pathlift_core.types import Observation, PriorOutput

_PATROLS_OF_A_MAP = 5
_LONGEST_LEG = 3600.0  # s; the robot's own timeouts end a leg long before


class EnduranceSettings(TrialSeeds, LifterSettings):
    blocks: int = Field(
        default=5, ge=1, le=8, description="Along each side of the campus; 5 give 1.1 km"
    )
    patrol_length: float = Field(default=1000.0, ge=1, le=1e5, description="Of each patrol, m")

    def campus(self, number: int) -> Campus:
        return Campus(self.rng(number, 2), self.blocks)


class LegResult(BaseModel):
    start: str
    goal: str
    outcome: Outcome  # Anything but an arrival needs a person.
    status: str  # the last
    time: float  # s
    distance: float  # m driven
    shortest: float  # m, past the doors that were shut
    miss: float  # m from the goal, at the end
    slowest_tick: float  # of the prior, in ms of CPU time


class PatrolResult(BaseModel):
    patrol: int
    campus: int
    legs: list[LegResult]


def suite(settings: EnduranceSettings, patrols: int, maps: Path) -> Suite:
    """`maps` is the folder into which each campus is taught."""
    settings.load_if_named()

    def teach(due: list[Case], workers: Workers) -> None:
        campuses = sorted({case.trial // _PATROLS_OF_A_MAP for case in due})
        untaught = [campus for campus in campuses if not (maps / str(campus)).exists()]
        taught = workers.map(partial(_teach, settings, maps), untaught)
        list(tqdm(taught, "Teaching", len(untaught), unit="map"))

    return Suite(
        name="endurance",
        settings=settings.model_dump(),
        cases=[Case("", patrol) for patrol in range(patrols)],
        run=partial(_patrol, settings, maps),
        conclude=lambda results: Report([table(results)], every_trial(results)),
        record=PatrolResult,
        prepare=teach,
    )


def _teach(settings: EnduranceSettings, maps: Path, campus: int) -> None:
    unfinished = maps / f"{campus}.partial"
    shutil.rmtree(unfinished, ignore_errors=True)
    seed = int(settings.rng(campus, 3).integers(2**62))
    teach_campus(settings.campus(campus), seed, unfinished)
    unfinished.rename(maps / str(campus))


def _patrol(settings: EnduranceSettings, maps: Path, cases: list[Case]) -> Iterator[Done]:
    (case,) = cases
    number = case.trial // _PATROLS_OF_A_MAP
    campus = settings.campus(number)
    rng = settings.rng(case.trial, 4)
    places = rng.permutation(list(campus.places)).tolist()
    simulation = PatrolSimulation(campus, places[0], rng)
    robot = None
    legs = []
    pictures = {}
    for leg, (start, goal) in enumerate(pairwise(cycle(places))):
        simulation.begin_leg(start, goal)
        robot = robot or _Robot(simulation, maps / str(number), settings)
        result, trail = robot.drive(start, goal)
        legs.append(result)
        if result.outcome is not Outcome.ARRIVED:
            pictures[f"-{leg}"] = overview(simulation, trail)
            simulation.put_down_at(goal)
            robot = None
        # A robot that never moves must end too.
        if sum(max(leg.distance, 10) for leg in legs) >= settings.patrol_length:
            break
    yield Done(case, PatrolResult(patrol=case.trial, campus=number, legs=legs), pictures)


class _Robot:
    """The core of the three nodes, from one start to the next. Only its first goal has a hint."""

    def __init__(self, simulation: PatrolSimulation, route: Path, settings: LifterSettings) -> None:
        navigator = Navigator(NavigatorSettings())
        navigator.use(route)
        navigator.map_prior()
        self._loop = PriorLoop(navigator)
        self._driver = Driver(simulation, Pilot(RIG.robot, settings.load_if_named()), no_goal)

    def drive(self, start: str, goal: str) -> tuple[LegResult, Array]:
        driver = self._driver
        simulation = driver.simulation
        base = simulation.base
        driven = base.distance_driven
        itinerary = Itinerary([goal], VisitRules(), TimeoutSettings())

        def guide(seen: Observation) -> tuple[PriorOutput, Pose]:
            output, pose = self._loop.step(seen)
            return itinerary.on_output(output), pose

        self._loop.go_to(goal, None if driver.log else start)
        driver.log.clear()
        driver.follow(guide)
        driver.on_step = lambda seen, step: itinerary.on_tick(seen.stamp, step.code)
        deadline = simulation.time + _LONGEST_LEG
        while not (itinerary.ending or simulation.contact) and simulation.time < deadline:
            driver.tick()
        ending = itinerary.ending
        result = LegResult(
            start=start,
            goal=goal,
            outcome=simulation.verdict(bool(ending and ending.arrived)) or Outcome.TIMED_OUT,
            status=(ending and ending.reason) or driver.status,
            time=simulation.time - simulation.started_at,
            distance=base.distance_driven - driven,
            shortest=simulation.scenario.length,
            miss=simulation.goal_distance,
            slowest_tick=1000 * max(moment.prior_time for moment in driver.log),
        )
        return result, driver.trail


def table(results: list[PatrolResult]) -> Rows:
    """The interval is Poisson's, for the interventions in 5 km."""
    legs = [leg for result in results for leg in result.legs]
    kilometres = sum(leg.distance for leg in legs) / 1000
    failures = [leg.outcome for leg in legs if leg.outcome is not Outcome.ARRIVED]
    seen = len(failures)
    low = chi2.ppf(0.025, 2 * seen) / 2 if seen else 0.0
    high = chi2.ppf(0.975, 2 * seen + 2) / 2
    scale = 5 / kilometres if kilometres else math.inf
    return [
        ["km", "Hours", "Legs", "Interventions", "In 5 km", "Contacts", "Wrong place"],
        [
            f"{kilometres:.2f}",
            f"{sum(leg.time for leg in legs) / 3600:.1f}",
            str(len(legs)),
            str(seen),
            f"{seen * scale:.1f} [{low * scale:.1f}, {high * scale:.1f}]",
            str(contacts(legs)),
            str(failures.count(Outcome.WRONG_PLACE)),
        ],
    ]
