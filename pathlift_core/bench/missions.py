"""The missions' benchmark: teach once, then drive each mission."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, Literal
from urllib.parse import quote

import numpy as np
from pydantic import BaseModel
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pathlift_core.bench.methods import GUARD, checked, parse_method
from pathlift_core.bench.mission_report import conclude
from pathlift_core.bench.runner import Case, Done, Suite, TrialSeeds
from pathlift_core.bench.settings import POLICY_TIMEOUT
from pathlift_core.bench.trial import nodes_reached
from pathlift_core.bench.variants import TrainingBudget
from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths
from pathlift_core.geometry.poses import Pose, wrap_angle
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.navigator import Goal, Navigator, NavigatorSettings, PriorLoop, refusal
from pathlift_core.pilot import Pilot
from pathlift_core.routes.teaching.recorder import RouteRecorder
from pathlift_core.sim.drive import Driver
from pathlift_core.sim.look_alikes import generate_aisles, generate_twin_rooms
from pathlift_core.sim.missions import (
    ELSEWHERE,
    END,
    HOME,
    OTHER_END,
    Course,
    MissionTrial,
    Teaching,
)
from pathlift_core.sim.overview import overview
from pathlift_core.sim.plain_buildings import generate_plain_building
from pathlift_core.sim.simulation import KEYFRAME_SPACING, Outcome
from pathlift_core.sim.troubles import TROUBLES, TWINS, WALKERS, teach_twins, trouble
from pathlift_core.sim.world import World
from pathlift_core.sim.world_source import WorldSource, load_world
from pathlift_core.types import Observation, PriorOutput

PLAIN = "plain"
_LOOK_ALIKES = (("twin rooms", generate_twin_rooms), ("aisles", generate_aisles))
_NEEDS_A_MAP = ("return", "branch", *TROUBLES)
_CORRECTED_AT = 2.0  # s, when a wrong start is put right
_PATIENCE = 20.0  # s of standing still, after which a drive counts as timed out
_NEAR_A_BOX = 2.0  # m, within which the taught line does not count as free


class MissionSettings(TrialSeeds, LifterSettings):
    """A run takes these from the benchmark's flags of the same names."""

    world: str
    up: Literal["", "y", "z"]
    prior: str
    descriptor: str
    localiser: Literal["map", "policy"] = "map"

    @property
    def navigation(self) -> NavigatorSettings:
        shared = self.model_dump(include={"prior", "descriptor", "localiser"})
        return NavigatorSettings(policy_timeout=POLICY_TIMEOUT, **shared)

    def world_of(self, trial: int) -> tuple[str, World]:
        """Each of the user's worlds takes a turn, and then a newly generated plain one."""
        files = WorldSource(world=self.world).files()
        turn = trial % (len(files) + 1)
        if turn < len(files):
            return files[turn].stem, load_world(files[turn], self.up)
        return PLAIN, generate_plain_building(self.rng(trial, 1))


class MissionResult(BaseModel):
    trial: int
    mission: str
    method: str = GUARD
    world: str
    outcome: Outcome
    status: str  # the last
    time: float  # s
    distance: float  # m driven
    progress: float = 0.0  # share of the route's nodes that were reached, in order
    miss: float  # m from the goal, at the end
    heading_error: float  # rad from the way that the goal was taught
    off_line: float | None  # the median distance from the taught line, where no box is near, m
    prior_time: float  # the mean of a tick, in ms of CPU time
    step_time: float  # the same for Pilot.step
    map_size: float  # MB for each 100 m taught


def suite(
    settings: MissionSettings,
    missions: Sequence[str],
    methods: Sequence[str],
    trials: int,
    variants: Path,
    budget: TrainingBudget,
) -> Suite:
    """`variants` is the folder into which methods are trained."""
    for name in set(missions) & set(_NEEDS_A_MAP):
        if not settings.navigation.uses_map:
            raise ValueError(f"the prior {settings.prior} has no map, which {name} needs")
    train = checked(methods, settings, settings.prior, budget, variants)
    Navigator(settings.navigation)
    settings.world_of(0)
    groups = {
        name if method == GUARD else f"{name}-{quote(method, safe='=')}": (name, method)
        for name, method in product(missions, methods)
    }
    return Suite(
        name="missions",
        settings=settings.model_dump(),
        cases=[Case(group, trial) for group in groups for trial in range(trials)],
        run=partial(_drive, settings, groups, variants),
        conclude=conclude,
        record=MissionResult,
        batch=lambda case: case.trial,
        prepare=lambda due, workers: train(workers),
        defaults={"localiser": "map"},
    )


def _drive(
    settings: MissionSettings, groups: dict[str, tuple[str, str]], variants: Path, cases: list[Case]
) -> Iterator[Done]:
    """One trial's missions, by each method. The branch comes last, as it extends the map."""
    missions = _TrialMissions(settings, cases[0].trial)
    usual = Navigator(settings.navigation)
    with TemporaryDirectory() as scratch:

        @cache  # Missions with the same teaching share its map.
        def taught(teaching: Teaching) -> tuple[Path | list[Array], float]:
            if not settings.navigation.uses_map:
                return _topomap(teaching), 0.0
            folder = Path(mkdtemp(dir=scratch), "map")
            return folder, teach(folder, teaching, HOME, END)

        has_branch = False
        for case in sorted(cases, key=lambda case: groups[case.group][0] == "branch"):
            name, method = groups[case.group]
            world_name, mission = missions.named(name)
            route, map_size = taught(mission.teaching)
            if name == "branch" and isinstance(route, Path) and not has_branch:
                teach(route, missions.course[1].second, None, OTHER_END)
                has_branch = True
            pilot, policy = parse_method(method).contestant(
                mission.simulation, settings, settings.prior, variants
            )
            navigator = Navigator(settings.navigation, policy) if policy else usual
            navigator.use(route)
            goal = mission.goal if isinstance(route, Path) else route[-1]
            measures, trail = drive_mission(mission, goal, navigator, pilot)
            measures |= {"world": world_name, "map_size": map_size}
            result = MissionResult(trial=case.trial, mission=name, method=method, **measures)
            has_failed = result.outcome is not Outcome.ARRIVED and name != ELSEWHERE
            yield Done(
                case, result, {"": overview(mission.simulation, trail)} if has_failed else {}
            )


@dataclass
class _TrialMissions:
    """A trial has two buildings, each made when first needed: the missions', and one of twins."""

    settings: MissionSettings
    trial: int

    def named(self, name: str) -> tuple[str, MissionTrial]:
        """With the name of its world."""
        settings = self.settings
        if name not in TROUBLES:
            other_world = settings.world_of(self.trial + 1)[1] if name == ELSEWHERE else None
            return self.course[0], self.course[1].mission(name, other_world)
        if self._is_among_twins(name):
            world_name, teaching = self._twins
        else:
            world_name, teaching = self.course[0], self.course[1].first
        rng = settings.rng(self.trial, 3, TROUBLES.index(name))
        return world_name, trouble(name, teaching, rng)

    @cached_property
    def course(self) -> tuple[str, Course]:
        world_name, world = self.settings.world_of(self.trial)
        return world_name, Course(world, self.settings.rng(self.trial, 0))

    @cached_property
    def _twins(self) -> tuple[str, Teaching]:
        world_name, generate = _LOOK_ALIKES[self.trial % len(_LOOK_ALIKES)]
        rng = self.settings.rng(self.trial, 2)
        return world_name, teach_twins(generate(rng), rng)

    def _is_among_twins(self, name: str) -> bool:
        """Each kind of world gets an equal share, but only generated ones have sure corridors."""
        kinds = len(WorldSource(world=self.settings.world).files()) + 1
        is_plain = self.trial % kinds == kinds - 1
        if name in WALKERS and kinds > 1:
            return not is_plain
        return name in TWINS or self.trial % (kinds + len(_LOOK_ALIKES)) >= kinds


def teach(folder: Path, teaching: Teaching, first_name: str | None, last_name: str) -> float:
    """Record a drive and name its ends. Returns the folder's MB for each 100 m of that drive."""
    with RouteRecorder(folder) as recorder:
        for index, seen in enumerate(teaching.observations()):
            recorder.add(seen)
            if index == 0 and first_name:
                recorder.name(first_name)
        recorder.name(last_name)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return float(size / 1e6 / (arc_lengths(teaching.line)[-1] / 100))


def _topomap(teaching: Teaching) -> list[Array]:
    """The images that the recorder would write into a topomap, with the last as the goal."""
    images = []
    last = None
    for seen in teaching.observations():
        if seen.odometry and KEYFRAME_SPACING.is_due(last, seen.odometry):
            images.append(seen.colour())
            last = seen.odometry
    return [*images, seen.colour()]


def drive_mission(
    mission: MissionTrial, goal: Goal, navigator: Navigator, pilot: Pilot
) -> tuple[dict[str, Any], Array]:
    """What a MissionResult holds of the drive, and the trail."""
    simulation = mission.simulation
    loop = PriorLoop(navigator)
    loop.go_to(goal, mission.start)
    corrections = [mission.correction] if mission.correction else []

    def guide(seen: Observation) -> tuple[PriorOutput, Pose]:
        try:
            loop.take_up(seen)
        except ValueError as error:
            return PriorOutput(reason=refusal(error)), Pose()
        return loop.step(seen)

    def correct() -> None:
        if corrections and simulation.time >= _CORRECTED_AT:
            loop.go_to(goal, corrections.pop())
            driver.follow(guide)

    with suppress(ValueError):  # Reading the map is no part of a tick.
        loop.take_up(simulation.observe())
    driver = Driver(simulation, pilot, guide)
    outcome = driver.drive(patience=_PATIENCE, each_tick=correct)
    trail = driver.trail
    is_there = outcome == Outcome.ARRIVED
    measures = {
        "outcome": outcome,
        "status": driver.status,
        "time": simulation.time,
        "distance": simulation.base.distance_driven,
        "progress": 1.0 if is_there else nodes_reached(simulation.scenario.route, trail),
        "miss": simulation.goal_distance,
        "heading_error": abs(wrap_angle(simulation.base.true_pose.yaw - mission.goal_yaw)),
        "off_line": _off_line(trail, mission.taught, simulation.scenario.obstacles),
        "prior_time": 1000 * float(np.mean([moment.prior_time for moment in driver.log])),
        "step_time": 1000 * float(np.mean([moment.step_time for moment in driver.log])),
    }
    return measures, trail


def _off_line(trail: Array, taught: Array, boxes: Array) -> float | None:
    is_free = (cdist(trail, boxes) > _NEAR_A_BOX).all(axis=1)
    is_moving = np.linalg.norm(np.gradient(trail, axis=0), axis=1) > 0.01
    counted = trail[is_free & is_moving]
    return float(np.median(KDTree(taught).query(counted)[0])) if len(counted) else None
