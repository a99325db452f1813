"""Examples in numbered files, which are mapped into memory and never read whole."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import atomic_write

_MOST_OPEN = 500  # Each map holds a file open, and Linux allows 1024 by default.
_OPTIONAL = {"memory", "body", "view"}  # fields that are zero where a file lacks them


def shard_path(folder: Path, index: int) -> Path:
    return folder / f"{index:05d}.npy"


def write_shard(path: Path, examples: Iterable[tuple[Array, ...]], layout: np.dtype[Any]) -> None:
    with atomic_write(path) as scratch:
        np.save(scratch, np.fromiter(examples, layout))


class Shards:
    def __init__(
        self, paths: Sequence[Path], layout: np.dtype[Any], part: tuple[float, float] = (0, 1)
    ) -> None:
        """`part` is where it begins and ends in each file, as shares of that."""
        self._paths = paths
        self._layout = layout
        self._mapped = lru_cache(_MOST_OPEN)(partial(_map, layout=layout, part=part))
        self._starts = np.cumsum([0, *(len(self._mapped(path)) for path in paths)])

    def split(self, share: float) -> tuple["Shards", "Shards"]:
        """The second has that share of each file, from its end: neighbours are alike."""
        first, second = ((0, 1 - share), (1 - share, 1))
        return Shards(self._paths, self._layout, first), Shards(self._paths, self._layout, second)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> Any:
        shard = int(self._starts.searchsorted(index, "right")) - 1
        stored = self._mapped(self._paths[shard])[index - self._starts[shard]]
        if stored.dtype == self._layout:
            return stored
        example = np.zeros((), self._layout)
        for name in stored.dtype.names:
            example[name] = stored[name]
        return example[()]


def _map(path: Path, layout: np.dtype[Any], part: tuple[float, float]) -> Array:
    try:
        shard = np.lib.format.open_memmap(path, "r")
        fields = [field for field in layout.descr if field[0] in (shard.dtype.names or ())]
        lacked = set(layout.names or ()) - set(shard.dtype.names or ())
        if shard.dtype != np.dtype(fields) or shard.ndim != 1 or lacked - _OPTIONAL:
            raise ValueError("it holds something else")
    except ValueError as error:
        raise ValueError(f"cannot read {path} as training examples: {error}") from error
    start, end = (int(share * len(shard)) for share in part)
    return np.asarray(shard[start:end])
