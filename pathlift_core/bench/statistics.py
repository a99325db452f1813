"""Means with 95 % intervals, and paired comparisons."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.stats import binomtest, bootstrap, norm

from pathlift_core.bench.trial import Result
from pathlift_core.common.arrays import Array
from pathlift_core.sim.simulation import CONTACTS, Outcome

_MEANS = ("spl", "tr", "distance", "jerk", "step_time", "searched", "lifted")
_RESAMPLES = 2000


def summarise(results: list[Result], reference: list[Result]) -> dict[str, Any]:
    """Of one method. `reference` is another's results on the same trials."""
    outcomes = Counter(result.outcome for result in results)
    lead = _arrivals(results) - _arrivals(reference)
    wins = int((lead > 0).sum())
    losses = int((lead < 0).sum())
    pairs = list(zip(results, reference, strict=True))
    both = [pair for pair in pairs if all(one.outcome == Outcome.ARRIVED for one in pair)]
    return {
        "sr": rate(outcomes[Outcome.ARRIVED], len(results)),
        "contacts": rate(sum(outcomes[kind] for kind in CONTACTS), len(results)),
        **{name: mean(np.array([getattr(result, name) for result in results])) for name in _MEANS},
        "outcomes": {outcome.value: outcomes[outcome] for outcome in Outcome},
        "hits_in_view": sum(result.hit_in_view for result in results),
        "paired": {
            "against": reference[0].method,
            "sr_difference": _paired_rates(wins, losses, len(results)),
            "spl_difference": mean(np.array([own.spl - other.spl for own, other in pairs])),
            "time_difference": mean(np.array([own.time - other.time for own, other in both])),
            "jerk_difference": mean(np.array([own.jerk - other.jerk for own, other in both])),
            "both_arrive": len(both),
            "wins": wins,
            "losses": losses,
            "p": float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0,  # McNemar
        },
    }


def rate(count: int, trials: int) -> dict[str, float]:
    low, high = binomtest(count, trials).proportion_ci(method="wilson")
    return {"mean": count / trials, "low": float(low), "high": float(high)}


def _paired_rates(wins: int, losses: int, trials: int) -> dict[str, float]:
    """With Bonett and Price's interval. A bootstrap's has no width where all pairs agree."""
    won, lost = (wins + 1) / (trials + 2), (losses + 1) / (trials + 2)
    half = norm.ppf(0.975) * ((won + lost - (won - lost) ** 2) / (trials + 2)) ** 0.5
    low, high = np.clip([won - lost - half, won - lost + half], -1, 1).tolist()
    return {"mean": (wins - losses) / trials, "low": low, "high": high}


def mean(values: Array) -> dict[str, float]:
    """With a bootstrap interval. No values give 0."""
    values = values if len(values) else np.zeros(1)
    average = float(values.mean())
    if np.ptp(values) == 0:  # SciPy takes no single value, and warns of equal ones.
        return {"mean": average, "low": average, "high": average}
    interval = bootstrap(
        (values,), np.mean, n_resamples=_RESAMPLES, method="percentile", random_state=0
    ).confidence_interval
    return {"mean": average, "low": float(interval.low), "high": float(interval.high)}


def _arrivals(results: list[Result]) -> Array:
    return np.array([result.outcome == Outcome.ARRIVED for result in results], float)
