"""A benchmark run, kept in a folder: one file for each drive, so that it can resume and grow."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from PIL import Image
from tqdm import tqdm

from pathlift_core.bench import variants
from pathlift_core.bench.methods import parse_method
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.bench.trial import Result, run_trial
from pathlift_core.common.parallel import Workers
from pathlift_core.io.files import claim_folder, read_text, write_image, write_json
from pathlift_core.lift.lifter import weights_path
from pathlift_core.sim.overview import overview
from pathlift_core.sim.simulation import Outcome

VERSION = 1


@dataclass(frozen=True)
class BenchmarkRun:
    settings: BenchSettings
    methods: tuple[str, ...]
    folder: Path

    def prepare(self, budget: variants.TrainingBudget, workers: Workers) -> None:
        """Check the request against the folder, and train the variants that its methods need."""
        methods = [parse_method(name) for name in self.methods]
        for method in methods:
            method.check(self.settings, self.settings.prior)
        first = self.settings.simulation(0)
        self.settings.guide(first)(first.observe())  # Bad input must not claim the folder.
        weights = weights_path(self.settings.weights).read_bytes()
        identity = {"version": VERSION, "weights_sha256": hashlib.sha256(weights).hexdigest()}
        claim_folder(self.folder / "bench.json", identity | self.settings.model_dump())
        for method in methods:
            method.prepare(budget, self.folder / "variants", workers)

    def results(self, trials: int, workers: Workers) -> list[Result]:
        """Drive whatever is missing."""
        due = [trial for trial in range(trials) if self._missing(trial)]
        due.sort(key=lambda trial: str(self.settings.file(trial)))  # A world is slow to load.
        done = workers.map(self._drive, due)
        for _ in tqdm(done, "Driving", total=trials, initial=trials - len(due), unit="trial"):
            pass
        paths = (self._record(method, trial) for method in self.methods for trial in range(trials))
        return [Result.model_validate_json(read_text(path)) for path in paths]

    def picture(self, method: str, trial: int) -> Path:
        """Each failure has one."""
        return self._record(method, trial).with_suffix(".png")

    def _record(self, method: str, trial: int) -> Path:
        return self.folder / "trials" / quote(method, safe="=") / f"{trial}.json"

    def _missing(self, trial: int) -> list[str]:
        return [method for method in self.methods if not self._record(method, trial).exists()]

    def _drive(self, trial: int) -> None:
        settings = self.settings
        simulation = self.settings.simulation(trial)
        for method in self._missing(trial):
            simulation.reset()
            driver, policy = parse_method(method).contestant(
                simulation, settings, settings.prior, self.folder / "variants"
            )
            guide = settings.guide(simulation, policy)
            result, trail = run_trial(trial, method, simulation, driver, guide)
            if result.outcome != Outcome.ARRIVED:
                picture = Image.fromarray(overview(simulation, trail)).quantize(32)
                write_image(self.picture(method, trial), picture)
            write_json(self._record(method, trial), result.model_dump(mode="json"))
