"""The methods that the benchmark compares. `NAME:key=value` overrides a method's tuning."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from pathlift_core.bench import variants
from pathlift_core.bench.local_planners import Dwa, LocalPilot, LocalPlannerSettings, Mppi
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import explain
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.lifter import Lifter
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PathLifter
from pathlift_core.sim.drive import Driver

FIXED = "fixed"
NETWORK = "network"


@dataclass(frozen=True)
class FixedScale:
    """Every prior is stretched to the same length."""

    metres: float

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        return self.metres * prior


@dataclass(frozen=True)
class Method:
    lifter: str  # FIXED, NETWORK, or one of the variants
    tuning: LocalPlannerSettings = field(default_factory=LocalPlannerSettings)
    local_planner: type[Dwa | Mppi] | None = None
    guard: bool = False

    def driver(self, robot: Robot, settings: BenchSettings, variants_folder: Path) -> Driver:
        lifter: PathLifter = FixedScale(self.tuning.scale)
        if self.lifter != FIXED:
            lifter = _network(self.lifter, settings, variants_folder)
        if self.local_planner:
            return LocalPilot(robot, lifter, self.local_planner, self.tuning)
        return Pilot(robot, lifter, guard=self.guard)


# Each tuning did best on the tuning worlds: the most arrivals, and then the quickest.
_DWA = LocalPlannerSettings(scale=3, horizon=6, repulsion=3, heading=0)
_MPPI = LocalPlannerSettings(horizon=4, repulsion=0.5, caution=0.2)
METHODS = {
    "fixed-scale": Method(FIXED),
    "learned-scale": Method("learned-scale"),
    "lift": Method(NETWORK),
    "guard": Method(
        FIXED, LocalPlannerSettings(scale=0.5), guard=True
    ),  # Too short to pass: it always searches.
    "lift-guard": Method(NETWORK, guard=True),
    "dwa": Method(FIXED, _DWA, Dwa),
    "mppi": Method(FIXED, _MPPI, Mppi),
    "lift-dwa": Method(NETWORK, _DWA, Dwa),
    "lift-mppi": Method(NETWORK, _MPPI, Mppi),
}
ABLATIONS = {name: Method(name) for name in variants.ABLATIONS}


def parse_method(text: str) -> Method:
    name, *overrides = text.split(":")
    method = {**METHODS, **ABLATIONS}.get(name)
    if method is None:
        raise ValueError(f"no method is called {name!r}: try {', '.join([*METHODS, *ABLATIONS])}")
    try:
        tuning = LocalPlannerSettings(
            **{**dict(method.tuning), **dict(o.partition("=")[::2] for o in overrides)}
        )
    except ValidationError as error:
        raise ValueError(f"method {text}: {explain(error)}") from error
    return replace(method, tuning=tuning)


@cache
def _network(name: str, settings: BenchSettings, variants_folder: Path) -> PathLifter:
    if name == NETWORK:
        return Lifter.load(settings.weights, settings.device, settings.threads)
    return variants.VariantLifter(name, variants_folder)
