"""`pathlift train`."""

import math
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pydantic import Field

from pathlift_core.cli.options import add_settings, settings_from
from pathlift_core.common.devices import resolve_device
from pathlift_core.common.parallel import Workers
from pathlift_core.common.settings import Settings
from pathlift_core.lift.lifter import weights_path
from pathlift_core.lift.weights_file import Weights
from pathlift_core.priors.choice import RESNET_NOMAD
from pathlift_core.train import demonstrations, distributed
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.learning_curve import HELD_OUT_SHARE
from pathlift_core.train.loop import PauseRequest, TrainingLoop
from pathlift_core.train.prior_trainer import FINE_TUNING, FROM_NOTHING, PriorRecipe, PriorTrainer
from pathlift_core.train.recipe import (
    PRACTISING,
    PRESETS,
    DataRecipe,
    LossWeights,
    Recipe,
    Schedule,
)
from pathlift_core.train.recorded import open_recordings
from pathlift_core.train.resnet_nomad_trainer import SCHEDULE, ResNetNomadRecipe, ResNetNomadTrainer
from pathlift_core.train.small_priors import SMALL_PRIORS
from pathlift_core.train.trainer import Trainer
from pathlift_core.train.view_dataset import open_views

_NO_FLAGS = {"image_size", "driver", "admissibility"}


class TimeLimit(Settings):
    until: float = Field(default=math.inf, ge=0, description="Pause after this step")
    minutes: float = Field(
        default=math.inf, gt=0, description="Pause after this long, once the shards begun are done"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        default="compact",
        help="A lifter's recipe (default: %(default)s)",
    )
    add_settings(parser, Recipe, only=("start", "recorded_share"))
    for name in ("recordings", "earlier"):
        meaning = Recipe.model_fields[name].description
        parser.add_argument(f"--{name}", nargs="+", metavar="FOLDER", help=meaning)
    add_settings(parser, PriorRecipe, only=("prior", "drives", "goal_encoder", "bfloat16"))
    add_settings(
        parser, ResNetNomadRecipe, only=("buildings", "encoder", "recovery_share", "detour_share")
    )
    add_settings(parser, Schedule, only=("seed", "steps", "batch_frames", "learning_rate"))
    add_settings(parser, DataRecipe, "data_", only=DataRecipe.model_fields.keys() - _NO_FLAGS)
    add_settings(parser, LossWeights, "loss_", only=LossWeights.model_fields)
    parser.add_argument("--out", type=Path, help="The run's folder (default: under out)")
    parser.add_argument(
        "--dataset",
        type=Path,
        help="The data's folder (default: OUT/data). A prior's may be your own",
    )
    add_settings(parser, TimeLimit, only=TimeLimit.model_fields)
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add_settings(parser, Workers)


def run(args: Namespace) -> int:
    piece = settings_from(args, TimeLimit)
    workers = settings_from(args, Workers)
    pause = PauseRequest(piece.until, time.time() + 60 * piece.minutes)
    with distributed.joined(resolve_device(args.device)):
        if args.prior and (distributed.size() > 1 or args.recordings):
            raise ValueError("torchrun and --recordings are for lifters, not for --prior")
        if args.prior == RESNET_NOMAD:
            trainer: TrainingLoop = _train_resnet_nomad(args, workers, pause)
        else:
            trainer = (_train_prior if args.prior else _train_lifter)(args, workers, pause)
        if distributed.is_leader():
            print(trainer.report())
    return 0


def _train_lifter(args: Namespace, workers: Workers, pause: PauseRequest) -> Trainer:
    preset = PRESETS[args.preset]
    folder = args.out or Path("out", args.preset)
    driver = args.start if args.preset in PRACTISING else ""
    if driver is None:
        raise ValueError(f"--preset {args.preset} needs --start, the weights that are to practise")
    data = settings_from(args, DataRecipe, "data_", **{**dict(preset.data), "driver": driver})
    network = Weights.read(weights_path(args.start)).config if args.start else preset.network
    added = {name: True for name in ("memory", "body") if getattr(preset.network, name)}
    losses = settings_from(args, LossWeights, "loss_", **dict(preset.losses))
    parts = {"data": data, "losses": losses, "network": network.model_copy(update=added)}
    recipe = settings_from(args, Recipe, **{**dict(preset), **parts})
    recorded = open_recordings(Path(name).expanduser() for name in recipe.recordings)
    trainer = Trainer(recipe, folder, args.device)
    dataset = Dataset(args.dataset or folder / "data", data, workers, pause.deadline)
    if dataset.is_whole:
        dataset.aggregate(Path(name).expanduser() for name in recipe.earlier)
        trained_on, unseen = recorded.split(HELD_OUT_SHARE)
        dataset.mix_in(trained_on, recipe.recorded_share)
        is_measuring = distributed.is_leader() and pause.step > 0
        held_out = {"simulated": dataset.held_out(), "recorded": unseen} if is_measuring else None
        trainer.run(dataset, pause, held_out)
    return trainer


def _train_prior(args: Namespace, workers: Workers, pause: PauseRequest) -> PriorTrainer:
    defaults = FROM_NOTHING if args.prior in SMALL_PRIORS else FINE_TUNING
    recipe = settings_from(args, PriorRecipe, "", **defaults)
    folder = args.out or Path("out", Path(args.prior).stem)
    trainer = PriorTrainer(recipe, folder, args.device)
    dataset = args.dataset or folder / "data"
    # A mistyped folder must not turn into simulated data, so --drives has to ask for that.
    if (
        not args.dataset
        or (args.drives and not dataset.exists())
        or (dataset / demonstrations.MARKER).exists()
    ):
        demonstrations.simulate(dataset, recipe.drives, recipe.seed, workers)
    trainer.run(dataset, pause)
    return trainer


def _train_resnet_nomad(args: Namespace, workers: Workers, pause: PauseRequest) -> TrainingLoop:
    recipe = settings_from(args, ResNetNomadRecipe, "", **SCHEDULE)
    folder = args.out or Path("out", RESNET_NOMAD)
    dataset = args.dataset or folder / "data"
    views = open_views(
        dataset, recipe.buildings, recipe.seed, recipe.encoder, recipe.recovery_share, workers
    )
    trainer = ResNetNomadTrainer(recipe, folder, args.device)
    trainer.run(views, pause)
    return trainer
