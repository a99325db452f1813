"""The methods that the benchmark compares.

`NAME:key=value` overrides a method's tuning, and `NAME@PRIOR` the run's prior.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from pathlift_core.bench import metricnet, variants
from pathlift_core.bench.local_planners import Dwa, LocalPilot, LocalPlannerSettings, Mppi
from pathlift_core.bench.metricnav import MetricNavPolicy, MetricNetPolicy, MetricSettings
from pathlift_core.bench.quick_prior import quick_prior
from pathlift_core.bench.settings import ROUTE, STRAIGHT
from pathlift_core.bench.target_lifter import TargetLifter
from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import explain
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.lift.lifter import MEMORY, Lifter, LifterSettings
from pathlift_core.pilot import Pilot
from pathlift_core.planner import PathLifter, PlannerSettings
from pathlift_core.priors import Policy
from pathlift_core.priors.learned.policy import NetworkPolicy
from pathlift_core.sim.simulation import Simulation
from pathlift_core.train.recipe import PRESETS

FIXED = "fixed"
NETWORK = "network"
TARGET = "target"
NO_LIFTER = "none"
GUARD = "guard"  # what a robot runs, unless it is given weights
LIFT_GUARD = "lift-guard"
BOUNDS = (f"{GUARD}@{STRAIGHT}", f"{GUARD}@{ROUTE}")  # of what a policy can score
_METRIC = {"metricnet": MetricNetPolicy, "metricnav": MetricNavPolicy}


@dataclass(frozen=True)
class FixedScale:
    """Every prior is stretched to the same length."""

    metres: float

    def lift(self, prior: Array, frame: DepthFrame) -> Array:
        return self.metres * prior


class Contestant(NamedTuple):
    driver: Pilot
    policy: Policy | None = None  # takes the place of the prior's own


@dataclass(frozen=True)
class Method:
    lifter: str  # NO_LIFTER, FIXED, NETWORK, TARGET, one of _METRIC, or one of the variants
    tuning: LocalPlannerSettings | MetricSettings = field(default_factory=LocalPlannerSettings)
    local_planner: type[Dwa | Mppi] | None = None
    guard: bool = False
    memory: bool = False  # The lifter is shown remembered obstacles.
    prior: str = ""  # in place of the run's

    def contestant(
        self, simulation: Simulation, settings: LifterSettings, prior: str, folder: Path
    ) -> Contestant:
        """`folder` holds the variants."""
        robot = simulation.rig.robot
        if self.lifter == NO_LIFTER:
            return Contestant(Pilot(robot))
        if isinstance(self.tuning, MetricSettings):
            parts = _generative(prior), _predictor(folder), simulation, self.tuning
            policy = _METRIC[self.lifter](*parts)
            return Contestant(Pilot(robot, policy, guard=False), policy)
        lifter: PathLifter = FixedScale(self.tuning.scale)
        if self.lifter == TARGET:
            lifter = TargetLifter(simulation, PRESETS["memory"].data)
        elif self.lifter != FIXED:
            lifter = _network(self.lifter, settings, folder)
        if self.local_planner:
            return Contestant(LocalPilot(robot, lifter, self.local_planner, self.tuning))
        planner = PlannerSettings(lift_memory="always" if self.memory else "never")
        return Contestant(Pilot(robot, lifter, guard=self.guard, planner=planner))


# Each tuning did best on the tuning worlds: the most arrivals, and then the quickest.
_DWA = LocalPlannerSettings(scale=3, horizon=6, repulsion=3, heading=0)
_MPPI = LocalPlannerSettings(horizon=4, repulsion=0.5, caution=0.2)
METHODS = {
    "fixed-scale": Method(FIXED),
    "learned-scale": Method("learned-scale"),
    "lift": Method(NETWORK),
    GUARD: Method(NO_LIFTER, guard=True),
    LIFT_GUARD: Method(NETWORK, guard=True, memory=True),
    "dwa": Method(FIXED, _DWA, Dwa),
    "mppi": Method(FIXED, _MPPI, Mppi),
    "lift-dwa": Method(NETWORK, _DWA, Dwa),
    "lift-mppi": Method(NETWORK, _MPPI, Mppi),
}
ABLATIONS = {name: Method(name) for name in variants.ABLATIONS}
# These are in no group: they need other weights, are privileged, or need a generative prior.
OTHERS = {
    "lift-memory": Method(NETWORK, memory=True),
    "target": Method(TARGET),
    "target-memory": Method(TARGET, memory=True),
    **{name: Method(name, MetricSettings()) for name in _METRIC},
}
NAMED = METHODS | ABLATIONS | OTHERS


def parse_method(text: str) -> Method:
    tuned, _, prior = text.partition("@")
    name, *overrides = tuned.split(":")
    method = NAMED.get(name)
    if method is None:
        raise ValueError(f"no method is called {name!r}: try {', '.join(NAMED)}")
    try:
        tuning = type(method.tuning)(
            **{**dict(method.tuning), **dict(o.partition("=")[::2] for o in overrides)}
        )
    except ValidationError as error:
        raise ValueError(f"method {text}: {explain(error)}") from error
    if method.lifter == NO_LIFTER and overrides:  # The guard first tries the prior at this scale.
        return replace(method, lifter=FIXED, tuning=tuning, prior=prior)
    return replace(method, tuning=tuning, prior=prior)


def retuned(text: str, key: str, value: float) -> str:
    tuned, at, prior = text.partition("@")
    return f"{tuned}:{key}={value:g}{at}{prior}"


def checked(
    names: Iterable[str],
    settings: LifterSettings,
    prior: str,
    budget: variants.TrainingBudget,
    folder: Path,
) -> Callable[[Workers], None]:
    """Raises ValueError for a method that cannot run. Returns what trains them into `folder`."""
    methods = [parse_method(name) for name in names]
    for method in methods:
        needs_memory = method.lifter == NETWORK and method.memory and not method.guard
        if needs_memory and not Lifter.load(settings.weights).has_memory:
            raise ValueError(f"lift-memory needs weights that take one, such as --weights {MEMORY}")
        if method.lifter in _METRIC:
            _generative(method.prior or prior)
        if method.prior and not getattr(settings, "policy", False):
            raise ValueError(f"a method with a prior of its own, @{method.prior}, needs --policy")

    def train(workers: Workers) -> None:
        for lifter in (method.lifter for method in methods):
            if lifter in _METRIC:
                metricnet.prepare(budget.variant_steps, budget.variant_frames, folder, workers)
            elif lifter not in (NO_LIFTER, FIXED, NETWORK, TARGET):
                variants.prepare(lifter, budget, folder, workers)

    return train


@cache
def _network(name: str, settings: LifterSettings, variants_folder: Path) -> PathLifter:
    if name == NETWORK:
        return settings.load()
    return variants.VariantLifter(name, variants_folder)


def _generative(prior: str) -> NetworkPolicy:
    policy = None if prior in (ROUTE, STRAIGHT) else quick_prior(prior)
    if not (isinstance(policy, NetworkPolicy) and policy.is_generative):
        raise ValueError(f"{' and '.join(_METRIC)} need a generative --prior, such as NoMaD")
    return policy


_predictor = cache(metricnet.ScalePredictor)
