"""Arrays that are slow to derive from a map, kept in its `.cache/`. That may be deleted at will."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import atomic_write
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.view_rows import parts_of

Arrays = dict[str, Array]


def fingerprint(keyframes: Iterable[Keyframe]) -> str:
    """It changes with anything that those keyframes saw, and with their sensors."""
    digest = hashlib.sha256()
    for keyframe in keyframes:
        parts = [(part.sensor, zlib.crc32(part.content)) for part in parts_of(keyframe)]
        digest.update(repr(parts).encode())
    return digest.hexdigest()


def cached(folder: Path, name: str, source: str, make: Callable[[], Arrays]) -> Arrays:
    """What `make` returns. It is called only if nothing sound is kept for that name and source.

    `source` stands for all that the arrays depend on, with the version of the code that makes
    them. Each name keeps its latest arrays only. A folder that cannot be written keeps none.
    """
    path = folder / ".cache" / f"{re.sub(r'[^A-Za-z0-9-]', '_', name):.100}.npz"
    key = f"{name}\n{source}"
    # Whatever is wrong with the file, the answer is to make it again.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as kept:
        is_plain = all(item.compress_type == zipfile.ZIP_STORED for item in kept.zip.infolist())
        if is_plain and kept[".source"] == key:
            return {item: kept[item] for item in kept.files if item != ".source"}
    arrays = make()
    if folder.is_dir():
        with suppress(OSError), atomic_write(path) as scratch:
            np.savez(scratch, **arrays, **{".source": np.array(key)})  # type: ignore[arg-type]
    return arrays
