"""A lifter's data: simulated shards, each from its own seed, and any that came from bags."""

import math
import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.io.files import claim_folder
from pathlift_core.lift import tokens
from pathlift_core.sim.scenario import Split
from pathlift_core.train import distributed
from pathlift_core.train.examples import EXAMPLE, example_of, generate_views
from pathlift_core.train.learning_curve import HELD_OUT_SHARE
from pathlift_core.train.practice import practice_examples
from pathlift_core.train.recipe import DataRecipe
from pathlift_core.train.shards import Shards, shard_path, write_shard

VERSION = 1
_MOST_HELD_OUT = 600  # frames
_MIRROR = np.ones(tokens.PATCH_TOKEN_SIZE, np.float32)
_MIRROR[tokens.RAY] = _MIRROR[tokens.ANCHOR] = (1, -1, 1)
_MIRROR[tokens.MOMENT] = (-1, 1, -1)


class Dataset:
    layout = EXAMPLE

    def __init__(
        self, folder: Path, recipe: DataRecipe, workers: Workers, deadline: float = math.inf
    ) -> None:
        """Open the folder, first generating the shards that it lacks.

        None is begun after `deadline`, a Unix time: see `is_whole`.
        """
        settings = {"version": VERSION, **recipe.model_dump()}
        claim_folder(folder / "dataset.json", settings, DataRecipe().model_dump())
        indices = range(math.ceil(recipe.frames / recipe.shard_frames))
        own = indices[distributed.own_share()]
        missing = [index for index in own if not shard_path(folder, index).exists()]
        written = workers.map(partial(self._write_shard, folder, recipe, deadline), missing)
        present = len(own) - len(missing)
        is_quiet = not distributed.is_leader()
        bar = tqdm(written, "Generating", len(own), initial=present, unit="shard", disable=is_quiet)
        self.is_whole = distributed.all_agree(sum(bar) == len(missing))
        paths = [shard_path(folder, index) for index in indices if self.is_whole]
        self._folder = folder
        self._recipe = recipe
        self._paths = paths
        self._simulated = Shards(paths, self.layout)
        self._recorded = Shards([], self.layout)
        self._recorded_share = 0.0

    def aggregate(self, folders: Iterable[Path]) -> None:
        """Add the shards of earlier runs."""
        for folder in folders:
            shards = sorted(folder.glob("[0-9]*.npy"))
            if not shards:
                raise ValueError(f"{folder} holds no dataset: name an earlier run's data folder")
            self._paths += shards
        self._simulated = Shards(self._paths, self.layout)

    def held_out(self) -> Shards:
        """Examples of the same kind from other worlds, which are made when first asked for."""
        recipe = self._recipe
        path = shard_path(self._folder / "held-out", 0)
        if not path.exists():
            count = min(math.ceil(HELD_OUT_SHARE * recipe.frames), _MOST_HELD_OUT)
            examples = self.generate(recipe, Split.HELD_OUT.rng(recipe.seed))
            write_shard(path, islice(examples, count), self.layout)
        return Shards([path], self.layout)

    def mix_in(self, recorded: Shards, share: float) -> None:
        self._recorded = recorded
        self._recorded_share = share

    def draw(self, count: int, rng: Generator) -> Array:
        """This process's share of them."""
        places = [(self._simulated, i) for i in rng.integers(len(self._simulated), size=count)]
        if len(self._recorded):
            for slot in np.flatnonzero(rng.random(count) < self._recorded_share):
                places[slot] = self._recorded, rng.integers(len(self._recorded))
        return np.array(
            [shards[index] for shards, index in places[distributed.own_share()]], self.layout
        )

    def scenes(self, examples: Array, mirrored: Array) -> Array:
        """What the network is shown of each example."""
        return examples["patches"] * np.where(mirrored[:, None, None], _MIRROR, 1)

    @staticmethod
    def generate(recipe: DataRecipe, rng: Generator) -> Iterator[tuple[Array, ...]]:
        if recipe.driver:
            return practice_examples(recipe, rng)
        return (example_of(*view, recipe.admissibility) for view in generate_views(recipe, rng))

    @classmethod
    def _write_shard(cls, folder: Path, recipe: DataRecipe, deadline: float, index: int) -> bool:
        if time.time() > deadline:
            return False
        count = min(recipe.shard_frames, recipe.frames - index * recipe.shard_frames)
        examples = cls.generate(recipe, Split.TRAINING.rng(recipe.seed, index))
        write_shard(shard_path(folder, index), islice(examples, count), cls.layout)
        return True
