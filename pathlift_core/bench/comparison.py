"""The obstacle benchmark: methods side by side, on the same trials."""

import hashlib
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pathlift_core.bench import open_loop
from pathlift_core.bench.methods import BOUNDS, checked, parse_method
from pathlift_core.bench.report import Columns, Report, Rows, cell, every_trial, grouped, table
from pathlift_core.bench.runner import Case, Done, Suite
from pathlift_core.bench.settings import ROUTE, BenchSettings
from pathlift_core.bench.statistics import summarise
from pathlift_core.bench.trial import Result, run_trial
from pathlift_core.bench.variants import TrainingBudget
from pathlift_core.lift.lifter import Lifter, weights_path
from pathlift_core.priors.choice import FEATURES, MAP
from pathlift_core.sim.overview import overview
from pathlift_core.sim.simulation import Outcome

_PATIENCE = 20.0  # s of standing still, after which a policy's drive counts as timed out
_TO_A_GOAL: Columns = {
    "SR, %": lambda own: cell(own["sr"], 100, 1),
    "Efficiency, %": lambda own: cell(own["spl"], 100, 0),
    "Progress, %": lambda own: cell(own["tr"], 100, 0),
}
_EXPLORING: Columns = {
    "Distance before contact or time-out, m": lambda own: cell(own["distance"], 1, 1)
}
_ALWAYS: Columns = {
    "Contacts, %": lambda own: cell(own["contacts"], 100, 0),
    "Turn change, rad/s²": lambda own: cell(own["jerk"], 1, 2),
    "Guard searches, % of frames": lambda own: cell(own["searched"], 100, 0),
    "Lifted path, % of driving": lambda own: cell(own["lifted"], 100, 0),
    "Step, ms": lambda own: cell(own["step_time"], 1, 1),
}
_DIFFERENCES: Columns = {
    "Contacts in view": lambda own: own["hits_in_view"],
    "Δ SR, points": lambda own: cell(own["paired"]["sr_difference"], 100, 1),
    "p": lambda own: f"{own['paired']['p']:.2g}",
    "Δ efficiency": lambda own: cell(own["paired"]["spl_difference"], 100, 1),
    "Both arrive": lambda own: own["paired"]["both_arrive"],
    "Δ time, s": lambda own: cell(own["paired"]["time_difference"], 1, 1),
    "Δ turn change": lambda own: cell(own["paired"]["jerk_difference"], 1, 3),
}


def suite(
    settings: BenchSettings,
    methods: tuple[str, ...],
    trials: int,
    variants: Path,
    budget: TrainingBudget,
    sweeps: bool,
) -> Suite:
    """`variants` is the folder into which methods are trained."""
    train = checked(methods, settings, settings.prior, budget, variants)
    first = settings.simulation(0)
    for own in {_with_prior(settings, method) for method in methods}:
        own.guide(first)(first.observe())
    weights = weights_path(settings.weights).read_bytes()
    # A world is slow to load, so its trials follow one another.
    order = sorted(range(trials), key=lambda trial: str(settings.file(trial)))
    return Suite(
        name="results",
        settings=settings.model_dump(),
        cases=[Case(quote(method, safe="="), trial) for method in methods for trial in order],
        run=partial(_drive, settings, variants),
        conclude=partial(_conclude, settings, sweeps),
        record=Result,
        batch=lambda case: case.trial,
        prepare=lambda due, workers: train(workers),
        identity={"weights_sha256": hashlib.sha256(weights).hexdigest()},
        defaults={"policy": False, "free": False},
    )


def _with_prior(settings: BenchSettings, method: str) -> BenchSettings:
    return settings.model_copy(update={"prior": parse_method(method).prior or settings.prior})


def _drive(settings: BenchSettings, variants: Path, cases: list[Case]) -> Iterator[Done]:
    simulation = settings.simulation(cases[0].trial)
    usual = Outcome.TIMED_OUT if settings.explore else Outcome.ARRIVED
    patience = _PATIENCE if settings.policy else math.inf
    for case in cases:
        method = unquote(case.group)
        simulation.reset()
        own = _with_prior(settings, method)
        pilot, policy = parse_method(method).contestant(simulation, settings, own.prior, variants)
        guide = own.guide(simulation, policy)
        result, trail = run_trial(case.trial, method, simulation, pilot, guide, patience)
        yield Done(
            case, result, {} if result.outcome is usual else {"": overview(simulation, trail)}
        )


def _conclude(settings: BenchSettings, sweeps: bool, results: list[Result]) -> Report:
    """Each method is paired with the first."""
    own = grouped(sorted(results, key=lambda result: result.trial), lambda result: result.method)
    reference = own[results[0].method]
    methods = {method: summarise(own[method], reference) for method in own}
    summary: dict[str, Any] = {"prior": settings.prior_name, "trial_count": len(reference)}
    summary |= {"methods": methods, **every_trial(one for each in own.values() for one in each)}
    if sweeps:
        learned = "" if settings.prior.lower() in (ROUTE, FEATURES, MAP) else settings.prior
        lifter = Lifter.load(settings.weights, settings.device)
        summary["open_loop"] = open_loop.sweeps(lifter, learned=learned)
    seen = {Outcome.CONTACT, *(result.outcome for result in results)}
    outcomes = {kind.value: partial(_count, kind) for kind in Outcome if kind in seen}
    sections: list[Rows | str] = [
        f"{len(reference)} paired trials of each method; prior: {settings.prior_name}."
        f" Brackets hold 95 % intervals, and Δ is from {results[0].method}.",
        table("Method", methods, {**(_EXPLORING if settings.explore else _TO_A_GOAL), **_ALWAYS}),
        table("Method", methods, outcomes),
        table("Method", methods, _DIFFERENCES),
        *summary.get("open_loop", {}).values(),
    ]
    if BOUNDS[0] in methods:
        sections.append(
            f'{BOUNDS[0]} is the floor, which always answers "straight ahead".'
            f" {BOUNDS[1]} is privileged: it knows where the route lies."
        )
    return Report(sections, summary)


def _count(kind: Outcome, own: dict[str, Any]) -> int:
    return int(own["outcomes"][kind.value])
