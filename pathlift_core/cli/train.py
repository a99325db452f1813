"""`pathlift train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core.cli.options import add_settings, add_workers, settings_from
from pathlift_core.train.dataset import Dataset
from pathlift_core.train.recipe import PRESETS, DataRecipe, Recipe
from pathlift_core.train.trainer import Trainer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--preset", choices=PRESETS, default="compact", help="The recipe (default: %(default)s)"
    )
    add_settings(parser, Recipe, only=("seed", "steps", "batch_frames", "learning_rate"))
    add_settings(parser, DataRecipe, "data_", only=("seed", "frames"))
    parser.add_argument("--out", type=Path, help="The run's folder (default: out/PRESET)")
    parser.add_argument("--dataset", type=Path, help="The data's folder (default: OUT/data)")
    parser.add_argument("--until", type=int, metavar="STEP", help="Pause after this step")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add_workers(parser)


def run(args: Namespace) -> int:
    preset, folder = PRESETS[args.preset], args.out or Path("out", args.preset)
    data = settings_from(args, DataRecipe, "data_", **dict(preset.data))
    recipe = settings_from(args, Recipe, **{**dict(preset), "data": data})
    trainer = Trainer(recipe, folder, args.device)
    trainer.run(Dataset(args.dataset or folder / "data", data, args.workers), args.until)
    print(f"Weights after step {trainer.steps_done} of {recipe.steps}: {trainer.weights_path}")
    return 0
