"""`pathlift bench`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from pathlift_core.bench.report import summarise, table
from pathlift_core.bench.trial import BenchSettings, run_trial
from pathlift_core.cli.options import add_settings, add_workers, settings_from
from pathlift_core.files import write_json
from pathlift_core.parallel import map_jobs


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser, BenchSettings)
    add_workers(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "bench"),
        help="The folder for results.json (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    settings = settings_from(args, BenchSettings)
    args.out.mkdir(parents=True, exist_ok=True)  # Fail before the trials, not after them.
    trials = map_jobs(partial(run_trial, settings), range(settings.trials), args.workers)
    progress = tqdm(trials, "Driving", total=settings.trials, unit="trial")
    summary = summarise(settings, [result for results in progress for result in results])
    print(table(summary))
    write_json(args.out / "results.json", summary)
    return 0
