"""`pathlift bench`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pydantic import Field

from pathlift_core.bench import (
    comparison,
    endurance,
    hazards,
    missions,
    paper,
    real_drives,
    real_routes,
    speed,
    stations,
)
from pathlift_core.bench.drive_files import Sensor
from pathlift_core.bench.endurance import EnduranceSettings
from pathlift_core.bench.hazards import HazardSettings
from pathlift_core.bench.methods import ABLATIONS, BOUNDS, GUARD, LIFT_GUARD, METHODS, NAMED
from pathlift_core.bench.missions import MissionSettings
from pathlift_core.bench.runner import Suite, TrialSeeds, run_suite
from pathlift_core.bench.settings import BenchSettings
from pathlift_core.bench.variants import TrainingBudget
from pathlift_core.cli.options import add_settings, given, settings_from
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import Settings
from pathlift_core.common.threads import limit_threads
from pathlift_core.io.files import check_writable
from pathlift_core.navigator import NavigatorSettings
from pathlift_core.priors.choice import MAP
from pathlift_core.sim.missions import ELSEWHERE, FREE, MISSIONS
from pathlift_core.sim.troubles import TROUBLES

_SPEED_TRIALS = 5
_MISSION_TRIALS = 30
_HAZARD_TRIALS = 60
_PATROLS = 10
_PAPER_TRIALS = 100
_MISSIONS = (*MISSIONS, ELSEWHERE)
_METHODS = (LIFT_GUARD, "lift", "fixed-scale")
_GROUPS = {"all": list(METHODS), "ablations": list(ABLATIONS)}


class RunSettings(Settings):
    trials: int = Field(default=200, ge=1, le=100_000, description="Trials of each method")
    tuning_trials: int = Field(
        default=10, ge=1, le=1000, description="For --paper: of each setting, on each kind of route"
    )
    speed: bool = Field(
        default=False,
        description=f"Instead, time each stage and its baseline; {_SPEED_TRIALS} trials by default",
    )
    endurance: bool = Field(
        default=False,
        description=f"Instead, patrol a large map that changes; {_PATROLS} patrols by default",
    )
    stations: bool = Field(
        default=False, description=f"Instead, dock at chargers; {stations.TRIALS} trials by default"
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
        f" for missions and --policy, {GUARD}, or {LIFT_GUARD} with --weights)",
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
        "--paper",
        nargs="*",
        metavar="TABLE",
        choices=paper.TABLES,
        help=f"Instead, make the paper's Tables {', '.join(paper.TABLES)}, or those named."
        f" {_PAPER_TRIALS} trials by default",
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
    add_settings(parser, HazardSettings, only=("barn_speed",))
    add_settings(parser, EnduranceSettings, only=("blocks", "patrol_length"))
    for group in (RunSettings, BenchSettings, TrainingBudget, Workers):
        add_settings(parser, group)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out", "bench"),
        help="The run's folder; run again to resume or extend it (default: %(default)s)",
    )


def run(args: Namespace) -> int:
    check_writable(args.out)
    workers = settings_from(args, Workers)
    if args.speed:
        limit_threads(1)
        workers = Workers(workers=1)
    if args.paper is None:
        print(run_suite(_suite(args), args.out, workers))
    else:
        print(_paper(args, workers).run(args.paper or list(paper.TABLES)))
    return 0


def _paper(args: Namespace, workers: Workers) -> paper.PaperRun:
    for name in ("methods", "missions", "troubles", "hazards", "policy", "free", "explore"):
        if getattr(args, name) is not None:
            raise ValueError(f"--paper chooses its own methods and routes: leave out --{name}")
    extent = settings_from(args, RunSettings, trials=_PAPER_TRIALS)
    settings, budget = settings_from(args, BenchSettings), settings_from(args, TrainingBudget)
    return paper.PaperRun(settings, extent.trials, extent.tuning_trials, budget, args.out, workers)


def _suite(args: Namespace) -> Suite:
    bench = settings_from(args, BenchSettings)
    extent = settings_from(args, RunSettings)
    trials = args.trials and extent.trials
    training = args.out / "variants", settings_from(args, TrainingBudget)
    if args.drives:
        _refuse_other_flags(args, Workers, "real drives")
        return real_drives.suite(args.drives, args.sensor or "scan")
    if args.sensor:
        raise ValueError("--sensor is for --drives: the simulator's is --depth")
    if extent.speed:
        return speed.suite(bench, trials or _SPEED_TRIALS)
    if extent.endurance:
        _refuse_other_flags(args, EnduranceSettings, "patrols")
        patrols = settings_from(args, EnduranceSettings)
        return endurance.suite(patrols, trials or _PATROLS, args.out / "maps")
    if extent.stations:
        _refuse_other_flags(args, TrialSeeds, "stations")
        docks = settings_from(args, TrialSeeds)
        return stations.suite(docks, trials or stations.TRIALS)
    if args.routes:
        return real_routes.suite(args.routes, (args.prior or MAP).lower(), args.descriptor or "")
    if args.missions is not None or args.troubles is not None:
        _refuse_other_flags(args, MissionSettings, "missions")
        shared = bench.model_dump(include=set(MissionSettings.model_fields) - {"prior"})
        settings = settings_from(args, MissionSettings, **shared, prior=MAP, descriptor="")
        asked = ((args.missions, _MISSIONS), (args.troubles, TROUBLES))
        names = [name for some, every in asked if some is not None for name in some or every]
        methods = _methods(args.methods or [LIFT_GUARD if settings.weights else GUARD])
        return missions.suite(settings, names, methods, trials or _MISSION_TRIALS, *training)
    if args.hazards is not None:
        _refuse_other_flags(args, HazardSettings, "hazards")
        chosen = dict.fromkeys(args.hazards or hazards.NAMES)
        return hazards.suite(settings_from(args, HazardSettings), chosen, trials or _HAZARD_TRIALS)
    methods = _methods(args.methods or _METHODS)
    if bench.policy:
        methods = _methods([*(args.methods or [LIFT_GUARD if bench.weights else GUARD]), *BOUNDS])
    return comparison.suite(bench, methods, extent.trials, *training, extent.open_loop)


def _methods(words: Sequence[str]) -> tuple[str, ...]:
    names = (name for word in map(str.lower, words) for name in _GROUPS.get(word, [word]))
    return tuple(dict.fromkeys(names))


def _refuse_other_flags(args: Namespace, allowed: type[Settings], suite: str) -> None:
    chosen = given(args, BenchSettings) | given(args, NavigatorSettings)
    for name in chosen.keys() - allowed.model_fields.keys():
        raise ValueError(f"the {suite}' difficulty is fixed: leave out --{name.replace('_', '-')}")
