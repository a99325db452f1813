"""The missions' results as Markdown tables."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from pathlift_core.bench.methods import DEFAULT
from pathlift_core.bench.missions import MissionResult
from pathlift_core.bench.report import Rows, as_markdown, cell
from pathlift_core.bench.statistics import mean, rate
from pathlift_core.sim.missions import ELSEWHERE
from pathlift_core.sim.simulation import CONTACTS, Outcome
from pathlift_core.sim.troubles import TROUBLES
from pathlift_core.types import Status

_STAYED = 2.0  # m that a robot may drive in another building
_Key = Callable[[MissionResult], str]


def as_text(results: list[MissionResult]) -> str:
    driven = [result for result in results if result.mission not in (ELSEWHERE, *TROUBLES)]
    troubled = [result for result in results if result.mission in TROUBLES]
    elsewhere = [result for result in results if result.mission == ELSEWHERE]
    parts = []
    if driven:
        parts.append(as_markdown(_table(driven, "Mission", lambda result: result.mission)))
        parts.append(as_markdown(_table(driven, "World", lambda result: result.world)))
        parts.append(_costs(driven))
    if elsewhere:
        parts.append(_elsewhere(elsewhere))
    if troubled:
        parts.append(as_markdown(_troubles(troubled, "Trouble", lambda result: result.mission)))
        parts.append(as_markdown(_troubles(troubled, "World", lambda result: result.world)))
    return "\n\n".join(parts)


def _groups(results: list[MissionResult], key: _Key) -> dict[str, list[MissionResult]]:
    groups: dict[str, list[MissionResult]] = {}
    for result in results:
        label = key(result) if result.method == DEFAULT else f"{key(result)}, {result.method}"
        groups.setdefault(label, []).append(result)
    return groups


def _table(results: list[MissionResult], title: str, key: _Key) -> Rows:
    rows = [[title, "Arrived", "%", "Progress, %", "Contacts", "Wrong place", "Miss, m"]]
    rows[0].append("Off the line, m")
    for name, own in _groups(results, key).items():
        arrived = [result for result in own if result.outcome == Outcome.ARRIVED]
        rows.append(
            [
                name,
                f"{len(arrived)} of {len(own)}",
                cell(rate(len(arrived), len(own)), 100, 0),
                cell(mean(np.array([result.progress for result in own])), 100, 0),
                str(sum(result.outcome in CONTACTS for result in own)),
                str(sum(result.outcome == Outcome.WRONG_PLACE for result in own)),
                _median([result.miss for result in arrived]),
                _median([result.off_line for result in arrived]),
            ]
        )
    return rows


def _troubles(results: list[MissionResult], title: str, key: _Key) -> Rows:
    rows = [[title, "Arrived", "%", "Wrong arrivals", "Contacts", "The last status of the rest"]]
    for name, own in _groups(results, key).items():
        arrived = sum(result.outcome == Outcome.ARRIVED for result in own)
        misses = [result.miss for result in own if result.outcome == Outcome.WRONG_PLACE]
        rest = Counter(result.status for result in own if result.outcome == Outcome.TIMED_OUT)
        rows.append(
            [
                name,
                f"{arrived} of {len(own)}",
                cell(rate(arrived, len(own)), 100, 0),
                f"{len(misses)}, up to {max(misses):.1f} m off" if misses else "0",
                str(sum(result.outcome in CONTACTS for result in own)),
                "; ".join(f"{status} ({count})" for status, count in rest.most_common()),
            ]
        )
    return rows


def _median(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{np.median(known):.3f}" if known else ""


def _costs(results: list[MissionResult]) -> str:
    times = [result.time for result in results]
    prior = np.average([result.prior_time for result in results], weights=times)
    step = np.average([result.step_time for result in results], weights=times)
    sizes = [result.map_size for result in results]
    off_line = _median([result.off_line for result in results if result.outcome == Outcome.ARRIVED])
    return (
        f"Where the taught line is free, the median distance from it is {off_line or '?'} m."
        f" A tick of the prior takes {prior:.1f} ms, {prior / step:.2f} times Pilot.step."
        f" A map takes {np.mean(sizes):.1f} MB for 100 m, and at most {max(sizes):.1f}."
    )


def _elsewhere(results: list[MissionResult]) -> str:
    lost = sum(result.status == Status.LOST for result in results)
    arrived = sum(result.status == Status.ARRIVED for result in results)
    distances = np.array([result.distance for result in results])
    return (
        f"In another building, of {len(results)} trials: {lost} ended as lost, {arrived} as"
        f" arrived, and {(distances < _STAYED).sum()} drove under {_STAYED:g} m"
        f" (at most {distances.max():.1f} m)."
    )
