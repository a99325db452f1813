"""The endurance benchmark: patrols of a large map that changes."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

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
from pathlift_core.sim.patrol import TROUBLES, Kit, PatrolSimulation, teach_site
from pathlift_core.sim.simulation import Outcome
from pathlift_core.sim.site import Premises, Site
from pathlift_core.sim.world_source import WorldSource, load_world
from pathlift_core.stack import no_goal
from pathlift_core.types import Observation, PriorOutput

_LONGEST_LEG = 3600.0  # s; the robot's own timeouts end a leg long before


class Posting(NamedTuple):
    """A robot and its site. Patrols with the same one share a map."""

    has_camera: bool
    building: int | None  # which of the user's worlds; None for the campus

    @property
    def name(self) -> str:
        site = "campus" if self.building is None else f"building {self.building}"
        return f"{site}, {'camera' if self.has_camera else 'scanner'}"


class EnduranceSettings(TrialSeeds, LifterSettings):
    blocks: int = Field(
        default=5, ge=1, le=8, description="Along each side of the campus; 5 give 1.1 km"
    )
    patrol_length: float = Field(default=1000.0, ge=1, le=1e5, description="Of each patrol, m")
    world: str = ""  # from the benchmark's flag of that name, as is the next
    up: Literal["", "y", "z"] = ""

    def posting(self, patrol: int) -> Posting:
        """The sensors take turns. Every other pair of patrols is in the user's worlds, if any."""
        pair, is_second = divmod(patrol, 2)
        is_away = self.world and pair % 2
        return Posting(not is_second, pair - 1 + is_second if is_away else None)

    def campus(self, is_solid: bool = False) -> Campus:
        return Campus(self.rng(0, 2), self.blocks, is_solid)

    def site(self, posting: Posting) -> Site:
        if posting.building is None:
            return self.campus(is_solid=not posting.has_camera)
        files = WorldSource(world=self.world).files()
        world = load_world(files[posting.building % len(files)], self.up)
        return Premises(world, self.rng(posting.building, 5))

    def kit(self, posting: Posting) -> Kit:
        return Kit.drawn(self.rng(6, *posting.name.encode()), posting.has_camera)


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
    trouble: str = ""
    bumps: int = 0  # people who walked into the robot, through no fault of its own


class PatrolResult(BaseModel):
    patrol: int
    posting: str = "campus, camera, no troubles"  # The first results name none.
    legs: list[LegResult]


def suite(settings: EnduranceSettings, patrols: int, maps: Path) -> Suite:
    """`maps` is the folder into which each site is taught."""
    settings.load_if_named()
    for file in WorldSource(world=settings.world).files():
        load_world(file, settings.up)

    def teach(due: list[Case], workers: Workers) -> None:
        postings = dict.fromkeys(settings.posting(case.trial) for case in due)
        untaught = [posting for posting in postings if not (maps / posting.name).exists()]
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
        defaults={"world": "", "up": ""},
    )


def _teach(settings: EnduranceSettings, maps: Path, posting: Posting) -> None:
    unfinished = maps / f"{posting.name}.partial"
    shutil.rmtree(unfinished, ignore_errors=True)
    seed = int(settings.rng(3, *posting.name.encode()).integers(2**62))
    teach_site(settings.site(posting), settings.kit(posting), seed, unfinished)
    unfinished.rename(maps / posting.name)


def _patrol(settings: EnduranceSettings, maps: Path, cases: list[Case]) -> Iterator[Done]:
    (case,) = cases
    posting = settings.posting(case.trial)
    site = settings.site(posting)
    rng = settings.rng(case.trial, 4)
    places = rng.permutation(list(site.places)).tolist()
    simulation = PatrolSimulation(site, settings.kit(posting), places[0], rng)
    is_told = case.trial % 3 != 2
    robot = None
    legs = []
    pictures = {}
    for leg, (start, goal) in enumerate(pairwise(cycle(places))):
        trouble = str(rng.choice(TROUBLES)) if rng.random() < 0.5 else ""
        simulation.begin_leg(start, goal, trouble)
        robot = robot or _Robot(simulation, maps / posting.name, settings, is_told)
        result, trail = robot.drive(start, goal)
        legs.append(result.model_copy(update={"trouble": trouble, "bumps": simulation.bumps}))
        if result.outcome is not Outcome.ARRIVED:
            pictures[f"-{leg}"] = overview(simulation, trail)
            simulation.put_down_at(goal)
            robot = None
        # A robot that never moves must end too.
        if sum(max(leg.distance, 10) for leg in legs) >= settings.patrol_length:
            break
    yield Done(case, PatrolResult(patrol=case.trial, posting=posting.name, legs=legs), pictures)


class _Robot:
    """The core of the three nodes, from one start to the next. Only a first goal has a hint."""

    def __init__(
        self, simulation: PatrolSimulation, route: Path, settings: LifterSettings, is_told: bool
    ) -> None:
        navigator = Navigator(NavigatorSettings())
        navigator.use(route)
        navigator.map_prior()
        self._loop = PriorLoop(navigator)
        self._is_told = is_told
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

        self._loop.go_to(goal, start if self._is_told and not driver.log else None)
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
    groups: dict[str, list[LegResult]] = defaultdict(list)
    for result in results:
        groups[result.posting] += result.legs
    groups["all"] = [leg for result in results for leg in result.legs]
    head = ["km", "Hours", "Legs", "Interventions", "In 5 km", "Contacts", "Wrong place", "Bumps"]
    return [["Patrols", *head], *([name, *_row(legs)] for name, legs in groups.items())]


def _row(legs: list[LegResult]) -> list[str]:
    """The interval is Poisson's, for the interventions in 5 km."""
    kilometres = sum(leg.distance for leg in legs) / 1000
    failures = [leg.outcome for leg in legs if leg.outcome is not Outcome.ARRIVED]
    seen = len(failures)
    low = chi2.ppf(0.025, 2 * seen) / 2 if seen else 0.0
    high = chi2.ppf(0.975, 2 * seen + 2) / 2
    scale = 5 / kilometres if kilometres else math.inf
    return [
        f"{kilometres:.2f}",
        f"{sum(leg.time for leg in legs) / 3600:.1f}",
        str(len(legs)),
        str(seen),
        f"{seen * scale:.1f} [{low * scale:.1f}, {high * scale:.1f}]",
        str(contacts(legs)),
        str(failures.count(Outcome.WRONG_PLACE)),
        str(sum(leg.bumps for leg in legs)),
    ]
