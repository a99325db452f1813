"""Runs any suite, and writes and prints its results. A run can be resumed, and extended."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.random import Generator
from PIL import Image
from pydantic import BaseModel, Field
from tqdm import tqdm

from pathlift_core.bench.report import Report, as_page, as_text
from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import Settings
from pathlift_core.io.files import atomic_write, claim_folder, read_text, write_image, write_json
from pathlift_core.sim.scenario import Split

VERSION = 1  # of every file in a run's folder


class TrialSeeds(Settings):
    """Where a suite's trials come from."""

    seed: int = Field(default=0, ge=0, description="Chooses the worlds, routes and noise")
    tuning: bool = Field(
        default=False, description="Drive in the tuning worlds, to keep the benchmark's unseen"
    )

    def rng(self, *seeds: int) -> Generator:
        return (Split.TUNING if self.tuning else Split.BENCHMARK).rng(self.seed, *seeds)


class Case(NamedTuple):
    """One trial of one method, mission or hazard. `group` is the folder that keeps it."""

    group: str
    trial: int

    def path(self, folder: Path, ending: str = ".json") -> Path:
        return folder / "trials" / self.group / f"{self.trial}{ending}"


class Done(NamedTuple):
    case: Case
    result: Any
    pictures: Mapping[str, Array] = MappingProxyType({})  # of failures, by what ends their names


@dataclass(frozen=True)
class Suite:
    """Making one checks its input, so that bad input never claims a folder."""

    name: str  # of its results' file
    settings: dict[str, Any]
    cases: Sequence[Case]
    run: Callable[[list[Case]], Iterable[Done]]  # for one batch; it goes to another process
    conclude: Callable[[list[Any]], Report]  # from the cases' results, in their order
    record: type[BaseModel] | None = None  # With this kind of result, each is kept as it comes.
    batch: Callable[[Case], Hashable] = lambda case: case  # Cases with the same one share a world.
    prepare: Callable[[list[Case], Workers], None] = lambda due, workers: None
    identity: dict[str, Any] = field(default_factory=dict)  # what else a folder must agree in
    defaults: dict[str, Any] = field(default_factory=dict)  # of settings that old folders lack


def run_suite(suite: Suite, folder: Path, workers: Workers) -> str:
    """Run whatever `folder` lacks. Returns the report's text."""
    results = {}
    if suite.record:
        identity = {"version": VERSION, **suite.identity, **suite.settings}
        claim_folder(folder / "bench.json", identity, suite.defaults)
        for case in suite.cases:
            if case.path(folder).exists():
                results[case] = suite.record.model_validate_json(read_text(case.path(folder)))
    due = [case for case in suite.cases if case not in results]
    suite.prepare(due, workers)

    batches = defaultdict(list)
    for case in due:
        batches[suite.batch(case)].append(case)
    work = partial(_run_batch, suite.run, folder if suite.record else None)
    with tqdm(desc="Running", total=len(suite.cases), initial=len(results), unit="trial") as bar:
        for done in workers.map(work, list(batches.values())):
            results |= done
            bar.update(len(done))

    report = suite.conclude([results[case] for case in suite.cases])
    summary = {"version": VERSION, "settings": suite.settings, **report.summary}
    write_json(folder / f"{suite.name}.json", summary)
    if not suite.record:
        return as_text(report)
    failures = [
        (case.group, path, results[case])
        for case in suite.cases
        for path in _pictures_of(case, folder)
    ]
    with atomic_write(folder / "report.html") as scratch:
        scratch.write_text(as_page(report, suite.settings, failures), encoding="utf-8")
    return f"{as_text(report)}\n\nEach failure is drawn in {folder / 'report.html'}"


def _run_batch(
    run: Callable[[list[Case]], Iterable[Done]], folder: Path | None, cases: list[Case]
) -> dict[Case, Any]:
    results = {}
    for case, result, pictures in run(cases):
        results[case] = result
        if folder:
            for ending, picture in pictures.items():
                write_image(
                    case.path(folder, f"{ending}.png"), Image.fromarray(picture).quantize(32)
                )
            write_json(case.path(folder), result.model_dump(mode="json"))
    return results


def _pictures_of(case: Case, folder: Path) -> list[Path]:
    """A patrol has one for each leg that failed."""
    whole = case.path(folder, ".png")
    return [whole] if whole.exists() else sorted(whole.parent.glob(f"{case.trial}-*.png"))
