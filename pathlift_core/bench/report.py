"""The benchmark's results, as a table and as JSON."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from scipy.stats import binomtest

from pathlift_core.bench.trial import LIFT, BenchSettings, Result
from pathlift_core.sim.simulation import Outcome

VERSION = 1


def summarise(settings: BenchSettings, results: list[Result]) -> dict[str, Any]:
    counts: dict[str, Counter[Outcome]] = {}
    for result in results:
        counts.setdefault(result.method, Counter())[result.outcome] += 1
    return {
        "version": VERSION,
        "settings": settings.model_dump(),
        "prior": "route (privileged)",
        "methods": {method: _rates(outcomes) for method, outcomes in counts.items()},
        "trials": [{**asdict(result), "outcome": result.outcome.value} for result in results],
    }


def table(summary: dict[str, Any]) -> str:
    methods = summary["methods"]
    lines = [
        f"{summary['settings']['trials']} trials of each method; prior: {summary['prior']}",
        f"{'method':<20}{'arrived':>8}  {'95 % interval':<16}{'contact':>8}{'other':>7}",
    ]
    for name, rates in methods.items():
        low, high = (100 * bound for bound in rates["interval"])
        other = rates[Outcome.TIMED_OUT.value] + rates[Outcome.WRONG_PLACE.value]
        lines.append(
            f"{name:<20}{100 * rates['success']:>6.1f} %  {f'{low:.1f} to {high:.1f} %':<16}"
            f"{rates[Outcome.CONTACT.value]:>8}{other:>7}"
        )
    # Chosen on these very trials, which favours the baseline.
    best = max((name for name in methods if name != LIFT), key=lambda n: methods[n]["success"])
    lead = 100 * (methods[LIFT]["success"] - methods[best]["success"])
    return "\n".join([*lines, f"Lift against the best baseline ({best}): {lead:+.1f} points"])


def _rates(outcomes: Counter[Outcome]) -> dict[str, Any]:
    test = binomtest(outcomes[Outcome.ARRIVED], outcomes.total())
    return {
        "success": outcomes[Outcome.ARRIVED] / outcomes.total(),
        "interval": [float(bound) for bound in test.proportion_ci(method="wilson")],
        **{outcome.value: outcomes[outcome] for outcome in Outcome},
    }
