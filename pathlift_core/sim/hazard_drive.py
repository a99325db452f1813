"""Drives one hazard trial: its teaching, its goals, and any second robot."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pathlift_core.geometry.poses import Pose
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PathLifter
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import RouteRecorder
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.drive import BlindGuide, Driver, goal_guide, route_guide
from pathlift_core.sim.hazard import NewGoal
from pathlift_core.sim.hazard_simulation import HazardSimulation
from pathlift_core.sim.missions import END, HOME
from pathlift_core.sim.simulation import TICK, Outcome
from pathlift_core.stack import Guide
from pathlift_core.types import Observation, PriorOutput, Status

_NO_WAY_TIME = 30.0  # s for which a robot is watched where it must stop
_LOOK_TIME = 15.0  # s after which a look round is given up
_TEACHING_STEP = (0.1, 0.2)  # m and rad from one frame to the next


def drive_through(
    simulation: HazardSimulation, lifter: PathLifter | None
) -> tuple[Driver, Outcome]:
    """Of two robots, the outcome is the worse one."""
    hazard = simulation.hazard
    with _guide_for(simulation) as guide:
        driver = _driver(simulation, lifter, guide)
        if hazard.new_goal:
            _change_goal(driver, hazard.new_goal)
        if hazard.other is None:
            return driver, driver.drive(time_limit=math.inf if hazard.has_way else _NO_WAY_TIME)
    met = simulation.met = HazardSimulation(hazard.other, simulation.seed + 1)
    met.met = simulation
    other = _driver(met, lifter, route_guide(met))
    outcome = driver.drive(each_tick=other.tick)
    if outcome is Outcome.ARRIVED:
        outcome = other.drive(each_tick=driver.tick)
    return driver, simulation.contact or met.contact or outcome


def _driver(simulation: HazardSimulation, lifter: PathLifter | None, guide: Guide) -> Driver:
    hazard = simulation.hazard
    guard = GuardSettings(predict=hazard.predicts, reverse=hazard.reverse)
    pilot = Pilot(hazard.robot, lifter, guard=guard)
    if hazard.speed_limit:
        pilot.tracker.robot = hazard.robot.model_copy(update={"max_speed": hazard.speed_limit})

    def asked(seen: Observation) -> tuple[PriorOutput, Pose]:
        output, pose = guide(seen)
        if hazard.looks_round and seen.stamp < _LOOK_TIME:
            yaws = np.unwrap([moment.true_pose.yaw for moment in driver.log] or [0.0])
            if np.ptp(yaws) < math.tau:
                aside = np.array([[[0.0, hazard.looks_round]]])
                return PriorOutput(aside, reason=Status.SEARCHING, turn_only=True), pose
        return replace(output, pace=min(output.pace, hazard.pace)), pose

    driver = Driver(simulation, pilot, asked)
    return driver


@contextmanager
def _guide_for(simulation: HazardSimulation) -> Iterator[Guide]:
    if not simulation.hazard.taught:
        yield route_guide(simulation)
        return
    with TemporaryDirectory() as folder:
        _teach(HazardSimulation(replace(simulation.hazard, door=None), simulation.seed + 1), folder)
        navigator = Navigator(NavigatorSettings())
        navigator.use(Path(folder))
        yield goal_guide(navigator, END, HOME)


def _teach(simulation: HazardSimulation, folder: str) -> None:
    with RouteRecorder(folder) as recorder:
        recorder.add(simulation.observe())
        recorder.name(HOME)
        for move in simulation.hazard.taught:
            count = math.ceil(np.abs(np.divide(move, _TEACHING_STEP)).max())
            for _ in range(count):
                simulation.base.move(*np.divide(move, count).tolist())
                simulation.ticks += round(PRIOR_PERIOD / TICK)  # with no contact judged
                recorder.add(simulation.observe())
        recorder.name(END)


def _change_goal(driver: Driver, change: NewGoal) -> None:
    """A robot that never comes to the turn is left as it is."""
    simulation, base = driver.simulation, driver.simulation.base
    moves = []

    def tick() -> None:
        driver.tick()
        moves.append(base.velocity)

    def is_in_the_turn() -> bool:
        pose = base.true_pose
        return math.dist(pose.position, change.corner) < 1.2 and abs(pose.yaw) > change.after

    while not is_in_the_turn():
        if simulation.verdict(False):
            return
        tick()
    if change.backed_to is not None:
        driver.follow(BlindGuide(lambda: PriorOutput(reason=Status.CANCELLED)))
        for _ in range(round(1 / TICK)):  # It comes to rest.
            tick()
        for speed, turn_rate in filter(any, reversed(moves)):
            if base.true_pose.x > change.backed_to:
                base.move(-speed * TICK, -turn_rate * TICK)
                driver.tick()
    route = np.linspace((base.true_pose.x, 0), change.goal, 50)
    simulation.scenario = replace(simulation.scenario, route=route)
    simulation.started_at = simulation.time
    driver.follow(route_guide(simulation))
