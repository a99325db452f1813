"""The paper's Tables 1, 4 and 5 in our simulator, beside its figures, with the rivals tuned."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pathlift_core.bench import comparison
from pathlift_core.bench.methods import checked, retuned
from pathlift_core.bench.report import Report, Rows, as_text, cell
from pathlift_core.bench.runner import run_suite
from pathlift_core.bench.settings import ROUTE, BenchSettings
from pathlift_core.bench.variants import TrainingBudget
from pathlift_core.common.parallel import Workers
from pathlift_core.io.files import atomic_write
from pathlift_core.priors.choice import RESNET_NOMAD

Summaries = dict[str, dict[str, Any]]  # by method
_MISSING = "not in our copy"

# What is tried for each rival, one setting after the other, beside its default.
_KNOBS: dict[str, dict[str, tuple[float, ...]]] = {
    "fixed-scale": {"scale": (0.3, 0.6, 1.0, 3.0)},
    "metricnet": {"gain": (0.5, 2)},
    "metricnav": {
        "half_width": (0.3, 0.45),
        "map_weight": (0.03, 0.1, 0.3),
        "goal_weight": (0.15,),
        "gain": (1.5, 2),
    },
}


class Table(NamedTuple):
    title: str
    # Each method, with the SR in % that the paper's text gives. The first is the reference.
    rows: dict[str, str]
    has_policy: bool = False  # On free routes too, and behind a learned prior.


TABLES = {
    "1": Table(
        "Table 1: adapters. Our generative prior stands for NoMaD and FlowNav, small-vint for"
        " ViNT and GNM",
        {
            "fixed-scale": f"NoMaD {_MISSING}; FlowNav 16.0, from a gain of 77.8 %",
            "metricnet": "NoMaD 28.95; FlowNav 27.05",
            "metricnav": "NoMaD 29.20; FlowNav 31.60, from a lead of 3.15",
            "lift": "NoMaD 29.80; FlowNav 28.45",
            "fixed-scale@small-vint": _MISSING,
            "lift@small-vint": f"{_MISSING}; ViNT gains 34.8 % on the row above",
        },
        has_policy=True,
    ),
    "4": Table(
        "Table 4: ablations, each trained for as long as short-lift. The CNN has no local"
        " attention, as no-locality",
        {
            "short-lift": "29.62",
            "fixed-scale": "19.88",
            "no-depth": "6.50",
            "cnn": "14.25",
            "no-locality": "29.62",
            "radial-only": "27.62",
            "direct": "14.88",
        },
    ),
    "5": Table(
        "Table 5: local planners",
        {
            "lift": "29.62",
            "dwa": "26.75",
            "mppi": "34.12",
            "lift-dwa": "34.62",
            "lift-mppi": "38.00, with an SPL of 34.57",
        },
    ),
}


@dataclass(frozen=True)
class PaperRun:
    """Each part is a run of the obstacle benchmark in a subfolder, and resumes as that does."""

    settings: BenchSettings
    trials: int
    tuning_trials: int
    budget: TrainingBudget
    folder: Path
    workers: Workers

    def run(self, numbers: Sequence[str]) -> str:
        for number in numbers:  # Bad input is refused before any work.
            settings = self._worlds(TABLES[number])["obstructed"]
            checked(TABLES[number].rows, settings, settings.prior, self.budget, self.folder)
        sections = [part for number in numbers for part in self._table(number)]
        sections.append(
            "The paper's figures are from HM3D, with fine-tuned priors, and compare with ours only"
            " in their order. Our copy of it has no tables, so it lacks GNM's figures, TR, the"
            " other SPLs, and MetricNav with monocular depth."
        )
        text = as_text(Report(sections, {}))
        with atomic_write(self.folder / f"tables-{'-'.join(numbers)}.md") as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
        return text

    def _worlds(self, table: Table) -> dict[str, BenchSettings]:
        def changed(**changes: object) -> BenchSettings:
            return self.settings.model_copy(update=changes)

        if not table.has_policy:
            return {"obstructed": changed(prior=ROUTE, policy=False, free=False)}
        prior = RESNET_NOMAD if self.settings.prior == ROUTE else self.settings.prior
        return {
            "free": changed(prior=prior, policy=True, free=True),
            "obstructed": changed(prior=prior, policy=True, free=False),
        }

    def _table(self, number: str) -> list[Rows | str]:
        table = TABLES[number]
        worlds = self._worlds(table)

        def tried(methods: list[str]) -> list[Summaries]:
            return [
                self._summaries(f"table-{number}-{name}-tuning", settings, methods, is_tuning=True)
                for name, settings in worlds.items()
            ]

        methods = [tuned(method, tried) for method in table.rows]
        sections: list[Rows | str] = []
        for name, settings in worlds.items():
            found = self._summaries(f"table-{number}-{name}", settings, methods, is_tuning=False)
            rows = [["Method", "SR, %", "Δ SR", "Efficiency", "Progress", "The paper's SR, %"]]
            for method, published in zip(methods, table.rows.values(), strict=True):
                own = found[method]
                measures = own["sr"], own["paired"]["sr_difference"], own["spl"], own["tr"]
                rows.append([method, *(cell(one, 100, 0) for one in measures), published])
            heading = f"{table.title}. {self.trials} {name} routes; prior: {settings.prior_name}."
            sections += [heading, rows]
        return sections

    def _summaries(
        self, name: str, settings: BenchSettings, methods: list[str], is_tuning: bool
    ) -> Summaries:
        if is_tuning:  # With another seed, so that a run with --tuning does not meet these trials.
            settings = settings.model_copy(update={"tuning": True, "seed": settings.seed + 1})
        trials = self.tuning_trials if is_tuning else self.trials
        variants = self.folder / "variants"
        suite = comparison.suite(settings, tuple(methods), trials, variants, self.budget, False)
        run_suite(suite, self.folder / name, self.workers)
        results = (self.folder / name / f"{suite.name}.json").read_text(encoding="utf-8")
        return dict(json.loads(results)["methods"])


def tuned(method: str, tried: Callable[[list[str]], list[Summaries]]) -> str:
    """Each setting in turn takes the value with the most arrivals, then progress, then efficiency.

    `tried` drives methods on each kind of tuning route.
    """
    for key, values in _KNOBS.get(method.partition("@")[0], {}).items():
        rivals = [method, *(retuned(method, key, value) for value in values)]
        found = tried(rivals)
        scores = [
            [sum(kind[rival][name]["mean"] for kind in found) for name in ("sr", "tr", "spl")]
            for rival in rivals
        ]
        method = rivals[scores.index(max(scores))]
    return method
