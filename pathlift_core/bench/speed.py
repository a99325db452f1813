"""Times each stage and its baseline in turns, on one core, on the frames of whole drives."""

import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import cv2
import numpy as np

from pathlift_core.bench.local_planners import LocalPilot, LocalPlannerSettings, Mppi
from pathlift_core.bench.methods import FixedScale
from pathlift_core.bench.report import Report, Rows
from pathlift_core.bench.runner import Case, Done, Suite
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.common.arrays import Array
from pathlift_core.control.tracker import Tracker, TrackerSettings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.paths import canonicalise, from_origin
from pathlift_core.geometry.poses import Pose, rotate
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift import tokens
from pathlift_core.lift.body_tokens import USUAL_BODY, body_offsets, with_body
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.export import save_network
from pathlift_core.lift.lifter import Lifter, Runtime, weights_path
from pathlift_core.lift.memory_tokens import SECTORS, with_memory
from pathlift_core.lift.network import LiftNetwork
from pathlift_core.lift.onnx_runtime import OnnxRuntime
from pathlift_core.lift.torch_runtime import TorchRuntime
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.pilot import Pilot, Step
from pathlift_core.planner import PlannerSettings
from pathlift_core.planning.arbiter import Arbiter
from pathlift_core.planning.intent import Intent
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import RouteFollower, RouteMap
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.sim.demo import AWAY, HOME, teach_route_map
from pathlift_core.sim.drive import Driver
from pathlift_core.sim.simulation import Simulation
from pathlift_core.types import Observation, PriorOutput, Status

CAMERA = PinholeCamera.from_fov(640, 480, math.pi / 2)
_TENFOLD = CAMERA.resized(2024)
_NAV2_SIZE = LocalPlannerSettings(horizon=56 * PRIOR_PERIOD)  # Only its steps matter here.
_SPREAD = np.linspace(-0.3, 0.3, 8)[:, None]  # rad between eight samples of a prior
_WARM_UP = 2  # frames of each drive, which fill the caches

STEP = "Pilot.step"
SEARCHING = "Its steps on a detour"
PAPER = "Paper-size network, eager"
_TICK = "A whole tick on a route map"
_MPPI = "MPPI step, 1000 x 56"
_LIFTED = "Pilot.step, with the lifter"
_EIGHT = "Pilot.step, 8 samples"
_LARGE = "Pilot.step, 2024x1518"
_TOKENS = "Tokens"
_QUANTILES = "np.nanquantile"
_NETWORK = "Network"
_EAGER = "The same, eager"
_AT_ONCE = "Lift of 8 samples"
_APART = "8 lifts"
_MEMORY = "Memory"
_GUARD = "Guard"
_TRACKER = "Tracker"
_PAPER_ONNX, _GRAPHED, _CUDA = (
    f"Paper-size network, {how}" for how in ("ONNX Runtime", "CUDA graph", "eager CUDA")
)
_BASELINES = [
    *((STEP, PAPER), (SEARCHING, PAPER), (_TICK, PAPER), (STEP, _MPPI), (_LARGE, STEP)),
    *((_LIFTED, PAPER), (_EIGHT, _LIFTED)),
    *((_TOKENS, _QUANTILES), (_NETWORK, _EAGER), (_AT_ONCE, _APART)),
    *((_MEMORY, STEP), (_GUARD, STEP), (_TRACKER, STEP), (_PAPER_ONNX, PAPER), (_GRAPHED, _CUDA)),
]


class _Moment(NamedTuple):
    prior_output: PriorOutput
    frame: DepthFrame
    pose: Pose
    status: str
    seen: Observation

    @property
    def samples(self) -> Array:
        return rotate(self.prior_output.samples[0], _SPREAD)

    def inputs(self, config: NetworkConfig) -> tuple[Array, Array]:
        prior = canonicalise(self.prior_output.samples[0])
        scene = tokens.patch_tokens(self.frame)
        if config.memory:
            scene = with_memory(scene, np.zeros((SECTORS, 2)))
        intent = tokens.prior_tokens(prior[None])
        return scene, with_body(intent, body_offsets(USUAL_BODY)) if config.body else intent


def suite(settings: BenchSettings, trials: int) -> Suite:
    """Run it in this process."""
    if settings.depth != "rgbd":
        raise ValueError("--speed times 640x480 depth images: leave out --depth")
    stages = SpeedBenchmark(settings)

    def run(cases: list[Case]) -> Iterable[Done]:
        for case in cases:
            stages.measure(settings.simulation(case.trial))
            yield Done(case, None)

    def conclude(_: list[None]) -> Report:
        title = f"{len(stages.times[STEP])} frames of 640x480, on one core."
        return Report([title, stages.table()], {"ms": stages.times})

    cases = [Case("", trial) for trial in range(trials)]
    return Suite("speed", settings.model_dump(), cases, run, conclude)


class SpeedBenchmark:
    def __init__(self, settings: BenchSettings) -> None:
        self._settings = settings
        self._lifter = Lifter.load(settings.weights)
        self.times: dict[str, list[float]] = defaultdict(list)  # ms, by stage
        weights = weights_path(settings.weights)
        with TemporaryDirectory() as scratch:
            paper = Path(scratch, "paper")
            save_network(LiftNetwork(NetworkConfig()), paper)
            self._runtimes: dict[str, Runtime] = {
                PAPER: TorchRuntime(paper, "cpu"),
                _PAPER_ONNX: OnnxRuntime(paper),
                _NETWORK: OnnxRuntime(weights),
                _EAGER: TorchRuntime(weights, "cpu"),
            }
            if settings.device == "cuda":
                self._runtimes[_GRAPHED] = TorchRuntime(paper, "cuda")
                self._runtimes[_CUDA] = TorchRuntime(paper, "cuda", eager=True)

    def measure(self, simulation: Simulation) -> None:
        simulation.rig = replace(simulation.rig, depth_camera=CAMERA, colour_camera=CAMERA)
        with TemporaryDirectory() as folder:
            teach_route_map(simulation, Path(folder))
            route = RouteMap.load(folder)
        robot = simulation.rig.robot
        lifter = self._lifter
        chosen = lifter if self._settings.weights else None
        moments = _record(
            Driver(simulation, Pilot(robot, chosen), self._settings.guide(simulation))
        )

        self._steps(STEP, Pilot(robot, chosen), moments)
        steps = zip(moments[: _WARM_UP - 1 : -1], reversed(self.times[STEP]), strict=False)
        self.times[SEARCHING] += [ms for moment, ms in steps if moment.status is Status.DETOURING]
        follower = RouteFollower(route, Pilot(robot, chosen))
        follower.go_to(AWAY, HOME)
        self._time(_TICK, (partial(follower.step, moment.seen) for moment in moments))
        for name, runtime in self._runtimes.items():
            inputs = (moment.inputs(runtime.config) for moment in moments)
            self._time(name, (partial(runtime, *each) for each in inputs))
        eightfold = (
            m._replace(prior_output=replace(m.prior_output, samples=m.samples)) for m in moments
        )
        self._steps(_LIFTED, Pilot(robot, lifter), moments)
        self._steps(_EIGHT, Pilot(robot, lifter), eightfold)
        self._steps(_LARGE, Pilot(robot, chosen), map(_enlarged, moments))
        self._steps(_MPPI, LocalPilot(robot, FixedScale(1.8), Mppi, _NAV2_SIZE), moments)
        self._time(_TOKENS, (partial(tokens.patch_tokens, m.frame) for m in moments))
        self._time(_QUANTILES, (partial(_plain_quantiles, m.frame.depth) for m in moments))
        self._time(_AT_ONCE, (partial(lifter.lift, m.samples, m.frame) for m in moments))
        self._time(_APART, (partial(self._lift_apart, m.samples, m.frame) for m in moments))
        self._after_the_lift(robot, moments)

    def table(self) -> Rows:
        def cells(name: str) -> list[str]:
            return [name, *(f"{ms:.2f}" for ms in np.quantile(self.times[name], (0.5, 0.99)))]

        rows = [["Stage", "Median, ms", "p99, ms", "Beside", "Median, ms", "p99, ms", "Ratio"]]
        for name, baseline in _BASELINES:
            if self.times[name]:
                ratio = np.median(self.times[name]) / np.median(self.times[baseline])
                rows.append([*cells(name), *cells(baseline), f"{ratio:.2f}"])
        return rows

    def _time(self, name: str, calls: Iterable[Callable[[], Any]]) -> None:
        for index, call in enumerate(calls):
            self._call(name, index, call)

    def _call(self, name: str, index: int, call: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = call()
        if index >= _WARM_UP:
            self.times[name].append(1000 * (time.perf_counter() - began))
        return result

    def _steps(self, name: str, driver: Pilot, moments: Iterable[_Moment]) -> None:
        self._time(name, (partial(driver.step, *m[:3], prior_pose=m.pose) for m in moments))

    def _lift_apart(self, samples: Array, frame: DepthFrame) -> list[Array]:
        return [self._lifter.lift(sample, frame) for sample in samples]

    def _after_the_lift(self, robot: Robot, moments: list[_Moment]) -> None:
        memory = ObstacleMemory(robot)
        arbiter = Arbiter(robot, GuardSettings(), TrackerSettings(), PlannerSettings().turn_angle)
        tracker = Tracker(robot)
        for index, (prior_output, frame, pose, *_) in enumerate(moments):
            paths = self._lifter.lift(prior_output.samples, frame)
            lifted = list(pose.to_world(from_origin(paths))) if self._settings.weights else []
            priors = canonicalise(prior_output.samples[0])[None]
            intent = Intent(priors, robot.max_speed, lift=partial(_given, lifted))
            local_map = self._call(_MEMORY, index, partial(memory.update, frame, pose))
            plan = self._call(_GUARD, index, partial(arbiter.plan, local_map, intent))
            self._call(_TRACKER, index, partial(tracker.command, plan, pose, frame.stamp))


def _record(driver: Driver) -> list[_Moment]:
    simulation = driver.simulation
    moments = []

    def add(_: Observation, step: Step) -> None:
        prior_output = driver.stack.prior_output
        if not prior_output.reason_to_stop:
            state = simulation.depth(), simulation.base.odometry, step.status
            moments.append(_Moment(prior_output, *state, simulation.observe()))

    driver.on_step = add
    driver.drive()
    return moments


def _given(lifted: list[Array], _priors: Array) -> list[Array]:
    return lifted


def _enlarged(moment: _Moment) -> _Moment:
    size = _TENFOLD.width, _TENFOLD.height
    depth = cv2.resize(moment.frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return moment._replace(frame=replace(moment.frame, depth=depth, camera=_TENFOLD))


def _plain_quantiles(depth: Array) -> Array:
    side = tokens.GRID * tokens.PATCH
    image = cv2.resize(depth, (side, side), interpolation=cv2.INTER_NEAREST)
    patches = image.reshape((tokens.GRID, tokens.PATCH) * 2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of patches with no reading
        return np.nanquantile(patches, (0.1, 0.25, 0.5, 0.75, 0.9), axis=(1, 3))
