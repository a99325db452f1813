"""`pathlift bench`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pydantic import Field
from tqdm import tqdm

from pathlift_core.bench import open_loop, report, speed, variants
from pathlift_core.bench.methods import ABLATIONS, METHODS
from pathlift_core.bench.run import Run
from pathlift_core.bench.settings import ROUTE, BenchSettings
from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.files import atomic_write, write_json
from pathlift_core.lift.lifter import Lifter
from pathlift_core.parallel import Workers
from pathlift_core.priors.navigator import FEATURES
from pathlift_core.settings import Settings
from pathlift_core.threads import limit_threads

_SPEED_TRIALS = 5
_GROUPS = {"all": list(METHODS), "ablations": list(ABLATIONS)}


class Extent(Settings):
    trials: int = Field(default=200, ge=1, le=100_000, description="Trials of each method")
    speed: bool = Field(
        default=False,
        description=f"Instead, time each stage and its baseline; {_SPEED_TRIALS} trials by default",
    )
    open_loop: bool = Field(
        default=False, description="Also sweep the share of invalid pixels, and the tube threshold"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--methods",
        nargs="+",
        metavar="NAME",
        default=["lift-guard", "lift", "fixed-scale"],
        help=f"Any of {', '.join([*METHODS, *ABLATIONS, *_GROUPS])}."
        " Each is compared with the first. NAME:key=value retunes it (default: %(default)s)",
    )
    for group in (Extent, BenchSettings, variants.Budget, Workers):
        add_settings(parser, group)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "bench"),
        help="The run's folder; run again to resume or extend it (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    settings, extent = settings_from(args, BenchSettings), settings_from(args, Extent)
    if extent.speed:
        return _time_stages(settings, extent.trials if args.trials else _SPEED_TRIALS, args.out)
    names = (name for word in map(str.lower, args.methods) for name in _GROUPS.get(word, [word]))
    run, workers = (
        Run(settings, tuple(dict.fromkeys(names)), args.out),
        settings_from(args, Workers),
    )
    run.prepare(settings_from(args, variants.Budget), workers)
    summary = report.summary_of(run, run.results(extent.trials, workers))
    if extent.open_loop:
        lifter = Lifter.load(settings.weights, settings.device)
        learned = "" if settings.prior.lower() in (ROUTE, FEATURES) else settings.prior
        summary["open_loop"] = open_loop.sweeps(lifter, learned=learned)
    write_json(args.out / "results.json", summary)
    with atomic_write(args.out / "report.html") as scratch:
        scratch.write_text(report.as_page(run, summary), encoding="utf-8")
    print(f"{report.as_text(summary)}\n\nEach failure is drawn in {args.out / 'report.html'}")
    return 0


def _time_stages(settings: BenchSettings, trials: int, folder: Path) -> int:
    if settings.depth != "rgbd":
        raise ValueError("--speed times 640x480 depth images: leave out --depth")
    limit_threads(1)
    stages = speed.Speed(settings)
    for trial in tqdm(range(trials), "Timing", unit="drive"):
        stages.measure(settings.simulation(trial))
    summary = {"version": speed.VERSION, "settings": settings.model_dump(), "ms": stages.times}
    write_json(folder / "speed.json", summary)
    print(f"{len(stages.times[speed.STEP])} frames of 640x480, on one core.\n")
    print(report.as_markdown(stages.table()))
    return 0
