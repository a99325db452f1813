"""The guard on real floors, with real cameras, among people who do not stop."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from pydantic import BaseModel, Field
from tqdm import tqdm

from pathlift_core.bench.report import Rows, cell
from pathlift_core.bench.statistics import mean, rate
from pathlift_core.bench.trial import LoggingDriver
from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import claim_folder, read_text, write_image, write_json
from pathlift_core.lift.lifter import LifterSettings
from pathlift_core.pilot import Pilot, Step
from pathlift_core.planner import PathLifter
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.barn_world import BARN_RADIUS
from pathlift_core.sim.drive import drive, route_guide
from pathlift_core.sim.hazard_simulation import Hazard, HazardSimulation
from pathlift_core.sim.hazards import SUITES
from pathlift_core.sim.overview import overview
from pathlift_core.sim.scenario import Split
from pathlift_core.sim.simulation import CONTACTS, Outcome
from pathlift_core.sim.world_source import WorldSource, is_barn
from pathlift_core.types import PriorOutput

VERSION = 1
UNPREDICTED = "walkers-unpredicted"  # the same trials, with `guard.predict` off
BARN = "barn"  # It needs its worlds, so it runs only when it is named.
NAMES = (*SUITES, UNPREDICTED)
_NO_WAY_TIME = 30.0  # s for which a robot is watched where it must stop
_SET_OFF = 0.5  # m; a stop counts only after a drive


class HazardSettings(LifterSettings):
    seed: int = Field(default=0, ge=0, description="Chooses the trials")
    tuning: bool = Field(default=False, description="Draw from the tuning stream")
    world: str = Field(default="", description="A folder of BARN worlds")
    barn_speed: float = Field(default=1.0, gt=0, le=2, description="With --hazards barn, m/s")

    def simulation(self, name: str, trial: int) -> HazardSimulation:
        suite = name.removesuffix("-unpredicted")
        split = Split.TUNING if self.tuning else Split.BENCHMARK
        rng = split.rng(self.seed, trial, *suite.encode())
        hazard = self._barn(rng, trial) if name == BARN else SUITES[suite](rng)
        return HazardSimulation(hazard, int(rng.integers(2**63)))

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


class _InformedPilot:
    """Tells the pilot whatever this trial's robot measures."""

    def __init__(
        self, simulation: HazardSimulation, lifter: PathLifter | None, predicts: bool
    ) -> None:
        self._simulation = simulation
        guard = GuardSettings(predict=predicts, reverse=simulation.hazard.reverse)
        self._pilot = Pilot(simulation.rig.robot, lifter, guard=guard)

    def step(self, prior: PriorOutput, frame: DepthFrame, pose: Pose, *, prior_pose: Pose) -> Step:
        simulation = self._simulation
        if simulation.hazard.tells_attitude:
            frame = replace(frame, attitude=simulation.stance()[1:])
        velocity = simulation.base.velocity if simulation.hazard.tells_velocity else None
        return self._pilot.step(prior, frame, pose, prior_pose=prior_pose, velocity=velocity)


def barn_score(outcome: Outcome, time: float, length: float) -> float:
    """As the BARN Challenge scores a drive: at most 0.5, for a mean of 1 m/s or more."""
    optimal = length / 2
    return (outcome is Outcome.ARRIVED) * optimal / min(max(time, 2 * optimal), 8 * optimal)


def drive_hazard(
    name: str, trial: int, simulation: HazardSimulation, lifter: PathLifter | None
) -> tuple[HazardResult, Array]:
    """The result, and the trail that the robot drove."""
    has_way = simulation.hazard.has_way
    log = LoggingDriver(simulation, _InformedPilot(simulation, lifter, name != UNPREDICTED))
    time_limit = math.inf if has_way else _NO_WAY_TIME
    outcome = drive(simulation, route_guide(simulation), log, time_limit=time_limit)
    distance = simulation.base.distance_driven
    has_stopped = outcome is Outcome.TIMED_OUT and distance > _SET_OFF
    result = HazardResult(
        suite=name,
        trial=trial,
        outcome=outcome,
        status=log.status,
        passed=outcome is Outcome.ARRIVED if has_way else has_stopped,
        at_fault=simulation.is_at_fault,
        time=simulation.time,
        distance=distance,
        score=barn_score(outcome, simulation.time, simulation.scenario.length),
    )
    return result, np.array(log.trail)


@dataclass(frozen=True)
class HazardRun:
    settings: HazardSettings
    names: tuple[str, ...]
    folder: Path

    def results(self, trials: int, workers: Workers) -> list[HazardResult]:
        """Drive whatever is missing."""
        for name in self.names:  # Bad input must not claim the folder.
            self.settings.simulation(name, 0)
        claim_folder(self.folder / "bench.json", {"version": VERSION, **self.settings.model_dump()})
        jobs = [(name, trial) for name in self.names for trial in range(trials)]
        due = [job for job in jobs if not self._record(*job).exists()]
        done = workers.map(self._run_trial, due)
        for _ in tqdm(done, "Driving", total=len(jobs), initial=len(jobs) - len(due), unit="trial"):
            pass
        return [HazardResult.model_validate_json(read_text(self._record(*job))) for job in jobs]

    def _record(self, name: str, trial: int) -> Path:
        return self.folder / "trials" / name / f"{trial}.json"

    def _run_trial(self, job: tuple[str, int]) -> None:
        settings = self.settings
        simulation = settings.simulation(*job)
        lifter = settings.load_if_named()
        result, trail = drive_hazard(*job, simulation, lifter)
        path = self._record(*job)
        if not result.passed:
            picture = Image.fromarray(overview(simulation, trail))
            write_image(path.with_suffix(".png"), picture.quantize(32))
        write_json(path, result.model_dump(mode="json"))


def table(results: list[HazardResult]) -> Rows:
    rows = [["Suite", "Passed", "%", "Contacts or falls", "At fault", "BARN score"]]
    for name in dict.fromkeys(result.suite for result in results):
        own = [result for result in results if result.suite == name]
        passed = sum(result.passed for result in own)
        contacts = sum(result.outcome in CONTACTS for result in own)
        at_fault = sum(result.at_fault for result in own)
        share = cell(rate(passed, len(own)), 100, 0)
        score = cell(mean(np.array([result.score for result in own])), 1, 3) * (name == BARN)
        rows.append([name, f"{passed} of {len(own)}", share, str(contacts), str(at_fault), score])
    return rows
