"""The guard on real floors, with real cameras, among people who do not stop."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field

from pathlift_core.bench.report import (
    Columns,
    Report,
    cell,
    contacts,
    every_trial,
    grouped,
    median,
    successes,
    table,
)
from pathlift_core.bench.runner import Case, Done, Suite, TrialSeeds
from pathlift_core.bench.statistics import mean
from pathlift_core.bench.trial import turn_change
from pathlift_core.common.arrays import Array, lengths
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.planner import PathLifter
from pathlift_core.sim.barn_world import BARN_RADIUS
from pathlift_core.sim.drive import Driver
from pathlift_core.sim.hazard import Hazard
from pathlift_core.sim.hazard_drive import drive_through
from pathlift_core.sim.hazard_simulation import HazardSimulation
from pathlift_core.sim.hazards import SUITES, VARIANTS
from pathlift_core.sim.overview import overview
from pathlift_core.sim.simulation import Outcome
from pathlift_core.sim.world_source import WorldSource, is_barn

BARN = "barn"  # It needs its worlds, so it runs only when it is named.
NAMES = (*SUITES, *VARIANTS)
_SET_OFF = 0.5  # m; a stop counts only after a drive
_MOST_SETBACK = 1.5  # m that it may drive away from a new goal, as to find room for a turn
_GONE_ON = 0.3  # m beyond the farthest that it had come


class HazardSettings(TrialSeeds, LifterSettings):
    world: str = Field(default="", description="A folder of BARN worlds")
    barn_speed: float = Field(default=1.0, gt=0, le=2, description="With --hazards barn, m/s")

    def simulation(self, name: str, trial: int) -> HazardSimulation:
        suite, changes = VARIANTS.get(name, (name, {}))
        rng = self.rng(trial, *suite.encode())
        hazard = self._barn(rng, trial) if name == BARN else SUITES[suite](rng)
        return HazardSimulation(replace(hazard, **changes), int(rng.integers(2**63)))

    def _barn(self, rng: Generator, trial: int) -> Hazard:
        source = WorldSource(world=self.world)
        if not is_barn(source.file(trial)):
            raise ValueError("the barn suite needs --world, with a folder of BARN worlds")
        robot = Robot(radius=BARN_RADIUS, max_speed=self.barn_speed)
        return Hazard(source.scenario(rng, robot, trial), robot)


class HazardResult(BaseModel):
    suite: str
    trial: int
    outcome: Outcome
    status: str  # the pilot's last
    passed: bool  # It arrived; or, where there is no way, it drove up and stopped unharmed.
    at_fault: bool  # It moved toward someone whom it had seen, and touched them.
    time: float  # s
    distance: float  # m
    score: float  # BARN's
    jerk: float | None = None  # mean change of the turn rate, rad/s²
    setback: float | None = None  # m that it drove away from a new goal
    door_gap: float | None = None  # m, the least between the body and the shut leaf
    door_delay: float | None = None  # s from its opening until the robot went on


def barn_score(outcome: Outcome, time: float, length: float) -> float:
    """As the BARN Challenge scores a drive: at most 0.5, for a mean of 1 m/s or more."""
    optimal = length / 2
    return (outcome is Outcome.ARRIVED) * optimal / min(max(time, 2 * optimal), 8 * optimal)


def drive_hazard(
    name: str, trial: int, simulation: HazardSimulation, lifter: PathLifter | None
) -> tuple[HazardResult, Array]:
    """The result, and the trail that the robot drove."""
    driver, outcome = drive_through(simulation, lifter)
    result = HazardResult(
        suite=name,
        trial=trial,
        outcome=outcome,
        status=driver.status,
        passed=_has_passed(simulation.hazard, driver, outcome),
        at_fault=simulation.is_at_fault,
        time=simulation.time,
        distance=simulation.base.distance_driven,
        score=barn_score(outcome, simulation.time, simulation.scenario.length),
        jerk=turn_change(driver.log),
        setback=_setback(driver) if simulation.hazard.new_goal else None,
        **_at_the_door(simulation, driver),
    )
    return result, driver.trail


def _has_passed(hazard: Hazard, driver: Driver, outcome: Outcome) -> bool:
    log = driver.log
    limit = hazard.speed_limit or hazard.pace * hazard.robot.max_speed
    if any(m.code in hazard.never_says or abs(m.velocity[0]) > 1.01 * limit for m in log):
        return False
    if hazard.new_goal and _setback(driver) > _MOST_SETBACK:
        return False
    if outcome is not Outcome.TIMED_OUT:
        return outcome is Outcome.ARRIVED and hazard.has_way
    if hazard.may_stay:
        return log[-1].code in hazard.may_stay and not any(log[-1].velocity)
    return not hazard.has_way and driver.simulation.base.distance_driven > _SET_OFF


def _setback(driver: Driver) -> float:
    simulation = driver.simulation
    since = sum(moment.time < simulation.started_at for moment in driver.log)
    distances = lengths(driver.trail[since:] - simulation.scenario.route[-1])
    return float(distances.max() - distances[0])


def _at_the_door(simulation: HazardSimulation, driver: Driver) -> dict[str, Any]:
    door, opened = simulation.hazard.door, simulation.opens_at
    if door is None:
        return {}
    farthest = max(moment.true_pose.x for moment in driver.log if moment.time <= opened)
    gone_on = (m.time - opened for m in driver.log if m.true_pose.x > farthest + _GONE_ON)
    gap = door.x - farthest - simulation.rig.robot.radius
    return {"door_gap": gap, "door_delay": next(gone_on, None)}


def suite(settings: HazardSettings, names: Collection[str], trials: int) -> Suite:
    settings.load_if_named()
    if BARN in names:
        settings.simulation(BARN, 0)
    return Suite(
        name="hazards",
        settings=settings.model_dump(),
        cases=[Case(name, trial) for name in names for trial in range(trials)],
        run=partial(_drive, settings),
        conclude=_conclude,
        record=HazardResult,
    )


def _drive(settings: HazardSettings, cases: list[Case]) -> Iterator[Done]:
    for case in cases:
        simulation = settings.simulation(*case)
        result, trail = drive_hazard(*case, simulation, settings.load_if_named())
        yield Done(case, result, {} if result.passed else {"": overview(simulation, trail)})


def _conclude(results: list[HazardResult]) -> Report:
    columns: Columns = {
        **successes("Passed", lambda result: result.passed),
        "Contacts or falls": contacts,
        "At fault": lambda own: sum(result.at_fault for result in own),
        "Time, s": lambda own: median(own, "time", 0),
        "Turn change": lambda own: median(own, "jerk", 2),
        "": _remark,
    }
    suites = grouped(results, lambda result: result.suite)
    return Report([table("Suite", suites, columns)], every_trial(results))


def _remark(results: list[HazardResult]) -> str:
    if results[0].suite == BARN:
        return f"BARN score {cell(mean(np.array([result.score for result in results])), 1, 3)}"
    if delays := [result.door_delay for result in results if result.door_delay is not None]:
        gap = min(result.door_gap or 0.0 for result in results)
        return (
            f"It goes on after {np.median(delays):.1f} s, at most {max(delays):.1f};"
            f" it waits {gap:.2f} m or more from the leaf"
        )
    setbacks = [result.setback for result in results if result.setback is not None]
    return f"It drives up to {max(setbacks):.1f} m the wrong way" if setbacks else ""
