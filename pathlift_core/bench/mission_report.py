"""What is reported of the missions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pathlift_core.bench.methods import GUARD
from pathlift_core.bench.report import (
    Columns,
    Report,
    Rows,
    cell,
    contacts,
    every_trial,
    grouped,
    median,
    successes,
    table,
)
from pathlift_core.bench.statistics import mean
from pathlift_core.sim.missions import ELSEWHERE
from pathlift_core.sim.simulation import Outcome
from pathlift_core.sim.troubles import TROUBLES
from pathlift_core.types import Status

_STAYED = 2.0  # m that a robot may drive in another building
Results = Sequence[Any]  # of MissionResult


def _ended(results: Results, outcome: Outcome = Outcome.ARRIVED) -> Results:
    return [result for result in results if result.outcome is outcome]


def _wrong_arrivals(results: Results) -> str:
    misses = [result.miss for result in _ended(results, Outcome.WRONG_PLACE)]
    return f"{len(misses)}, up to {max(misses):.1f} m off" if misses else "0"


def _last_words(results: Results) -> str:
    counts = Counter(result.status for result in _ended(results, Outcome.TIMED_OUT))
    return "; ".join(f"{status} ({count})" for status, count in counts.most_common())


_ENDINGS: Columns = {
    **successes("Arrived", lambda result: result.outcome is Outcome.ARRIVED),
    "Wrong arrivals": _wrong_arrivals,
    "Contacts": contacts,
}
_MISSIONS: Columns = {
    **_ENDINGS,
    "Progress, %": lambda own: cell(mean(np.array([one.progress for one in own])), 100, 0),
    "Miss, m": lambda own: median(_ended(own), "miss", 2),
    "Off the line, m": lambda own: median(_ended(own), "off_line", 3),
}
_TROUBLES: Columns = {**_ENDINGS, "The last status of the rest": _last_words}


def conclude(results: Results) -> Report:
    driven = [result for result in results if result.mission not in (ELSEWHERE, *TROUBLES)]
    sections: list[Rows | str] = []
    if driven:
        sections += [*_tables("Mission", driven, _MISSIONS), _overall(driven)]
    if elsewhere := [result for result in results if result.mission == ELSEWHERE]:
        sections.append(_elsewhere(elsewhere))
    if troubled := [result for result in results if result.mission in TROUBLES]:
        sections += _tables("Trouble", troubled, _TROUBLES)
    return Report(sections, every_trial(results))


def _tables(title: str, results: Results, columns: Columns) -> list[Rows]:
    def by(name: str) -> dict[str, list[Any]]:
        return grouped(results, lambda r: getattr(r, name) + f", {r.method}" * (r.method != GUARD))

    return [table(title, by("mission"), columns), table("World", by("world"), columns)]


def _overall(results: Results) -> str:
    times = [result.time for result in results]
    prior = np.average([result.prior_time for result in results], weights=times)
    step = np.average([result.step_time for result in results], weights=times)
    sizes = [result.map_size for result in results]
    off_line = median(_ended(results), "off_line", 3) or "?"
    return (
        f"Where the taught line is free, the median distance from it is {off_line} m."
        f" A tick of the prior takes {prior:.1f} ms, {prior / step:.2f} times the rest."
        f" A map takes {np.mean(sizes):.1f} MB for 100 m, and at most {max(sizes):.1f}."
    )


def _elsewhere(results: Results) -> str:
    lost = sum(result.status == Status.LOST for result in results)
    arrived = sum(result.status == Status.ARRIVED for result in results)
    distances = np.array([result.distance for result in results])
    return (
        f"In another building, of {len(results)} trials: {lost} ended as lost, {arrived} as"
        f" arrived, and {(distances < _STAYED).sum()} drove under {_STAYED:g} m"
        f" (at most {distances.max():.1f} m)."
    )
