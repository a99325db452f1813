"""`pathlift train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core.cli.options import add_settings, add_workers, settings_from
from pathlift_core.lift.weights_file import Weights
from pathlift_core.train import demonstrations
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.prior_trainer import FINE_TUNING, FROM_NOTHING, PriorRecipe, PriorTrainer
from pathlift_core.train.recipe import PRESETS, DataRecipe, Recipe, Schedule
from pathlift_core.train.small_priors import SMALL_PRIORS
from pathlift_core.train.trainer import Trainer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--preset",
        choices=PRESETS,
        default="compact",
        help="A lifter's recipe (default: %(default)s)",
    )
    add_settings(parser, Recipe, only=("start",))
    add_settings(parser, PriorRecipe, only=("prior", "drives", "goal_encoder", "bfloat16"))
    add_settings(parser, Schedule, only=("seed", "steps", "batch_frames", "learning_rate"))
    add_settings(parser, DataRecipe, "data_", only=("seed", "frames"))
    parser.add_argument("--out", type=Path, help="The run's folder (default: under out)")
    parser.add_argument(
        "--dataset",
        type=Path,
        help="The data's folder (default: OUT/data). A prior's may be your own",
    )
    parser.add_argument("--until", type=int, metavar="STEP", help="Pause after this step")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add_workers(parser)


def run(args: Namespace) -> int:
    trainer = _train_prior(args) if args.prior else _train_lifter(args)
    if trainer.steps_done:
        print(f"Weights after step {trainer.steps_done}: {trainer.weights_path}")
    return 0


def _train_lifter(args: Namespace) -> Trainer:
    preset, folder = PRESETS[args.preset], args.out or Path("out", args.preset)
    if args.preset == "practice" and not args.start:
        raise ValueError("--preset practice needs --start, the weights that are to practise")
    driver = args.start if args.preset == "practice" else ""
    data = settings_from(args, DataRecipe, "data_", **{**dict(preset.data), "driver": driver})
    network = Weights.read(Path(args.start)).config if args.start else preset.network
    recipe = settings_from(args, Recipe, **{**dict(preset), "data": data, "network": network})
    trainer = Trainer(recipe, folder, args.device)
    trainer.run(Dataset(args.dataset or folder / "data", data, args.workers), args.until)
    return trainer


def _train_prior(args: Namespace) -> PriorTrainer:
    defaults = FROM_NOTHING if args.prior in SMALL_PRIORS else FINE_TUNING
    recipe = settings_from(args, PriorRecipe, "", **defaults)
    folder = args.out or Path("out", Path(args.prior).stem)
    trainer, dataset = PriorTrainer(recipe, folder, args.device), args.dataset or folder / "data"
    # A mistyped folder must not turn into simulated data, so --drives has to ask for that.
    if (
        not args.dataset
        or (args.drives and not dataset.exists())
        or (dataset / demonstrations.MARKER).exists()
    ):
        demonstrations.simulate(dataset, recipe.drives, recipe.seed, args.workers)
    trainer.run(dataset, args.until)
    return trainer
