"""A dataset on disk: shards of examples, each from its own seed, beside the recipe."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from pathlift_core.arrays import Array
from pathlift_core.files import atomic_write, claim_folder
from pathlift_core.lift import tokens
from pathlift_core.lift.lifter import Lifter
from pathlift_core.parallel import map_jobs
from pathlift_core.sim.scenario import Split
from pathlift_core.train.examples import EXAMPLE, example_of, generate_views
from pathlift_core.train.practice import practise
from pathlift_core.train.recipe import DataRecipe

VERSION = 1
_SHARD_FRAMES = 2000
_MIRROR = np.ones(tokens.PATCH_TOKEN_SIZE, np.float32)
_MIRROR[tokens.RAY] = _MIRROR[tokens.ANCHOR] = (1, -1, 1)
_MIRROR[tokens.MOMENT] = (-1, 1, -1)


class Dataset:
    layout = EXAMPLE

    def __init__(self, folder: Path, recipe: DataRecipe, workers: int) -> None:
        """Open the folder, first generating whatever shards it lacks."""
        claim_folder(folder / "dataset.json", {"version": VERSION, **recipe.model_dump()})
        indices = range(-(-recipe.frames // _SHARD_FRAMES))
        missing = [index for index in indices if not _shard_path(folder, index).exists()]
        written = map_jobs(partial(self._write_shard, folder, recipe), missing, workers)
        present = len(indices) - len(missing)
        for _ in tqdm(written, "Generating", total=len(indices), initial=present, unit="shard"):
            pass
        self._shards = [np.load(_shard_path(folder, index), mmap_mode="r") for index in indices]
        self._frames = recipe.frames

    def draw(self, count: int, rng: Generator) -> Array:
        places = (divmod(index, _SHARD_FRAMES) for index in rng.integers(self._frames, size=count))
        return np.array([self._shards[shard][row] for shard, row in places], self.layout)

    def scenes(self, examples: Array, mirrored: Array) -> Array:
        """What the network is shown of each example."""
        return examples["patches"] * np.where(mirrored[:, None, None], _MIRROR, 1)

    @staticmethod
    def generate(recipe: DataRecipe, rng: Generator) -> Iterator[tuple[Array, ...]]:
        views = partial(practise, Lifter.load(recipe.driver)) if recipe.driver else generate_views
        for view in views(recipe.image_size, rng):
            yield example_of(*view, recipe.admissibility)

    @classmethod
    def _write_shard(cls, folder: Path, recipe: DataRecipe, index: int) -> None:
        count = min(_SHARD_FRAMES, recipe.frames - index * _SHARD_FRAMES)
        examples = cls.generate(recipe, Split.TRAINING.rng(recipe.seed, index))
        with atomic_write(_shard_path(folder, index)) as scratch:
            np.save(scratch, np.array(list(islice(examples, count)), cls.layout))


def _shard_path(folder: Path, index: int) -> Path:
    return folder / f"{index:05d}.npy"
