"""`pathlift bench`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, Field
from tqdm import tqdm

from pathlift_core.bench import (
    endurance,
    hazards,
    mission_report,
    missions,
    open_loop,
    real_drives,
    real_routes,
    report,
    speed,
    variants,
)
from pathlift_core.bench.drive_files import Sensor
from pathlift_core.bench.methods import ABLATIONS, DEFAULT, LIFT_GUARD, METHODS, NAMED
from pathlift_core.bench.missions import MissionRun, MissionSettings
from pathlift_core.bench.run import BenchmarkRun
from pathlift_core.bench.settings import ROUTE, BenchSettings
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import Settings
from pathlift_core.common.threads import limit_threads
from pathlift_core.io.files import atomic_write, check_writable, write_json
from pathlift_core.lift.lifter import Lifter
from pathlift_core.navigator import NavigatorSettings
from pathlift_core.priors.choice import FEATURES, MAP
from pathlift_core.sim.missions import ELSEWHERE, FREE, MISSIONS
from pathlift_core.sim.troubles import TROUBLES

_SPEED_TRIALS = 5
_MISSION_TRIALS = 30
_HAZARD_TRIALS = 60
_PATROLS = 10
_MISSIONS = (*MISSIONS, ELSEWHERE)
_METHODS = (LIFT_GUARD, "lift", "fixed-scale")
_GROUPS = {"all": list(METHODS), "ablations": list(ABLATIONS)}


class RunSettings(Settings):
    trials: int = Field(default=200, ge=1, le=100_000, description="Trials of each method")
    speed: bool = Field(
        default=False,
        description=f"Instead, time each stage and its baseline; {_SPEED_TRIALS} trials by default",
    )
    endurance: bool = Field(
        default=False,
        description=f"Instead, patrol a large map that changes; {_PATROLS} patrols by default",
    )
    open_loop: bool = Field(
        default=False, description="Also sweep the share of invalid pixels, and the tube threshold"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--methods",
        nargs="+",
        metavar="NAME",
        help=f"Any of {', '.join([*NAMED, *_GROUPS])}."
        " Each is compared with the first. NAME:key=value retunes it"
        f" (default: {' '.join(_METHODS)};"
        f" for missions, {DEFAULT}, or {LIFT_GUARD} with --weights)",
    )
    parser.add_argument(
        "--missions",
        nargs="*",
        metavar="NAME",
        type=str.lower,
        choices=(*_MISSIONS, FREE),
        help=f"Instead, teach and repeat: any of {', '.join(_MISSIONS)}, or else all; or {FREE}."
        f" {_MISSION_TRIALS} trials by default",
    )
    parser.add_argument(
        "--troubles",
        nargs="*",
        metavar="NAME",
        type=str.lower,
        choices=TROUBLES,
        help=f"Missions that invite a wrong arrival: any of {', '.join(TROUBLES)}, or else all."
        " Given with --missions, they share its maps",
    )
    parser.add_argument(
        "--hazards",
        nargs="*",
        metavar="NAME",
        type=str.lower,
        choices=(*hazards.NAMES, hazards.BARN),
        help=f"Instead, try the guard on any of {', '.join(hazards.NAMES)}, or else all; or barn."
        f" {_HAZARD_TRIALS} trials by default",
    )
    parser.add_argument(
        "--routes",
        type=Path,
        metavar="FOLDER",
        help="Instead, localise each real traversal in this folder against another",
    )
    parser.add_argument(
        "--drives",
        type=Path,
        metavar="FOLDER",
        help="Instead, teach the first pass of each real drive here, and replay the others",
    )
    parser.add_argument(
        "--sensor",
        type=str.lower,
        choices=get_args(Sensor),
        help="For --drives: the robot's own scan, by default, or that drawn as a depth image",
    )
    add_settings(parser, NavigatorSettings, only=("descriptor", "localiser"))
    add_settings(parser, hazards.HazardSettings, only=("barn_speed",))
    add_settings(parser, endurance.EnduranceSettings, only=("blocks", "patrol_length"))
    for group in (RunSettings, BenchSettings, variants.TrainingBudget, Workers):
        add_settings(parser, group)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "bench"),
        help="The run's folder; run again to resume or extend it (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    check_writable(args.out)
    settings = settings_from(args, BenchSettings)
    extent = settings_from(args, RunSettings)
    if args.drives:
        return _score_drives(args)
    if args.sensor:
        raise ValueError("--sensor is for --drives: the simulator's is --depth")
    if extent.speed:
        return _time_stages(settings, extent.trials if args.trials else _SPEED_TRIALS, args.out)
    if extent.endurance:
        return _patrol(args, extent.trials if args.trials else _PATROLS)
    if args.routes:
        return _score_routes(args)
    if args.missions is not None or args.troubles is not None:
        return _drive_missions(args, settings, extent.trials if args.trials else _MISSION_TRIALS)
    if args.hazards is not None:
        return _drive_hazards(args, extent.trials if args.trials else _HAZARD_TRIALS)
    run = BenchmarkRun(settings, _methods(args.methods or _METHODS), args.out)
    workers = settings_from(args, Workers)
    run.prepare(settings_from(args, variants.TrainingBudget), workers)
    summary = report.summary_of(run, run.results(extent.trials, workers))
    if extent.open_loop:
        lifter = Lifter.load(settings.weights, settings.device)
        learned = "" if settings.prior.lower() in (ROUTE, FEATURES, MAP) else settings.prior
        summary["open_loop"] = open_loop.sweeps(lifter, learned=learned)
    write_json(args.out / "results.json", summary)
    with atomic_write(args.out / "report.html") as scratch:
        scratch.write_text(report.as_page(run, summary), encoding="utf-8")
    print(f"{report.as_text(summary)}\n\nEach failure is drawn in {args.out / 'report.html'}")
    return 0


def _methods(words: Sequence[str]) -> tuple[str, ...]:
    names = (name for word in map(str.lower, words) for name in _GROUPS.get(word, [word]))
    return tuple(dict.fromkeys(names))


def _drive_missions(args: Namespace, bench: BenchSettings, trials: int) -> int:
    _refuse_other_flags(args, MissionSettings, "missions")
    shared = bench.model_dump(include=set(MissionSettings.model_fields) - {"prior"})
    settings = settings_from(args, MissionSettings, **shared, prior=MAP, descriptor="")
    asked = ((args.missions, _MISSIONS), (args.troubles, TROUBLES))
    chosen = (name for some, every in asked if some is not None for name in some or every)
    names = tuple(dict.fromkeys(chosen))
    methods = _methods(args.methods or [LIFT_GUARD if settings.weights else DEFAULT])
    run = MissionRun(settings, names, args.out, methods)
    workers = settings_from(args, Workers)
    run.prepare(settings_from(args, variants.TrainingBudget), workers)
    results = run.results(trials, workers)
    _write_trials(args.out / "missions.json", missions.VERSION, settings, results)
    print(f"{mission_report.as_text(results)}\n\nEach failure is drawn in {args.out / 'trials'}")
    return 0


def _drive_hazards(args: Namespace, trials: int) -> int:
    _refuse_other_flags(args, hazards.HazardSettings, "hazards")
    settings = settings_from(args, hazards.HazardSettings)
    run = hazards.HazardRun(settings, tuple(dict.fromkeys(args.hazards or hazards.NAMES)), args.out)
    results = run.results(trials, settings_from(args, Workers))
    _write_trials(args.out / "hazards.json", hazards.VERSION, settings, results)
    print(report.as_markdown(hazards.table(results)))
    print(f"\nEach failure is drawn in {args.out / 'trials'}")
    return 0


def _patrol(args: Namespace, patrols: int) -> int:
    _refuse_other_flags(args, endurance.EnduranceSettings, "patrols")
    settings = settings_from(args, endurance.EnduranceSettings)
    run = endurance.EnduranceRun(settings, args.out)
    results = run.results(patrols, settings_from(args, Workers))
    _write_trials(args.out / "endurance.json", endurance.VERSION, settings, results)
    print(report.as_markdown(endurance.table(results)))
    print(f"\nEach failure is drawn in {args.out / 'trials'}")
    return 0


def _write_trials(
    path: Path, version: int, settings: Settings, results: Sequence[BaseModel]
) -> None:
    trials = [result.model_dump(mode="json") for result in results]
    write_json(path, {"version": version, "settings": settings.model_dump(), "trials": trials})


def _refuse_other_flags(args: Namespace, allowed: type[Settings], suite: str) -> None:
    chosen = given(args, BenchSettings) | given(args, NavigatorSettings)
    for name in chosen.keys() - allowed.model_fields.keys():
        raise ValueError(f"the {suite}' difficulty is fixed: leave out --{name.replace('_', '-')}")


def _score_routes(args: Namespace) -> int:
    prior = (args.prior or MAP).lower()
    scores = real_routes.score_folder(args.routes, prior, args.descriptor or None)
    summary = {
        "version": real_routes.VERSION,
        "settings": {"prior": prior, "descriptor": args.descriptor or ""},
        "pairs": [score.model_dump() for score in scores],
    }
    write_json(args.out / "routes.json", summary)
    print(report.as_markdown(real_routes.table(scores)))
    return 0


def _score_drives(args: Namespace) -> int:
    _refuse_other_flags(args, Workers, "real drives")
    sensor: Sensor = args.sensor or "scan"
    scores = real_drives.score_folder(args.drives, sensor, settings_from(args, Workers))
    summary = {"version": real_drives.VERSION, "settings": {"sensor": sensor}, "drives": scores}
    write_json(args.out / f"drives-{sensor}.json", summary)
    print(report.as_markdown(real_drives.table(scores)))
    return 0


def _time_stages(settings: BenchSettings, trials: int, folder: Path) -> int:
    if settings.depth != "rgbd":
        raise ValueError("--speed times 640x480 depth images: leave out --depth")
    limit_threads(1)
    stages = speed.SpeedBenchmark(settings)
    for trial in tqdm(range(trials), "Timing", unit="drive"):
        stages.measure(settings.simulation(trial))
    summary = {"version": speed.VERSION, "settings": settings.model_dump(), "ms": stages.times}
    write_json(folder / "speed.json", summary)
    print(f"{len(stages.times[speed.STEP])} frames of 640x480, on one core.\n")
    print(report.as_markdown(stages.table()))
    return 0
