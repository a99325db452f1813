"""A topomap on disk: a folder of `0.png`, `1.png`, ..., in the order that they were taken."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import read_picture, write_image

MAX_NODES = 2000
_SUFFIXES = (".png", ".jpg", ".jpeg")
_MOST_NAMED = 10
_log = logging.getLogger(__name__)


def read_topomap(folder: Path) -> Iterator[Array]:
    """Its RGB images, one at a time. They must all have the first one's proportions."""
    return _alike_pictures(list(numbered_images(folder).values()))


def _alike_pictures(paths: list[Path]) -> Iterator[Array]:
    proportions = 0.0
    for path in paths:
        picture = read_picture(path)
        height, width = picture.shape[:2]
        proportions = proportions or width / height
        if not math.isclose(width / height, proportions, rel_tol=0.02):
            raise ValueError(
                f"{path} is {width}x{height}, and so not from {paths[0].name}'s camera"
            )
        yield picture


def numbered_images(folder: Path) -> dict[int, Path]:
    """In the order of their numbers."""
    if not folder.is_dir():
        raise ValueError(f"the topomap {folder} is not a folder")
    paths: dict[int, Path] = {}
    strays = []
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() not in Image.registered_extensions():
            continue
        if not (path.stem.isdecimal() and path.suffix.lower() in _SUFFIXES):
            strays.append(path.name)
        elif paths.setdefault(int(path.stem), path) != path:
            raise ValueError(f"{paths[int(path.stem)]} and {path.name} have the same number")
    if strays:
        names = ", ".join(strays[:_MOST_NAMED]) + ", ..." * (len(strays) > _MOST_NAMED)
        _log.warning(f"in {folder}, only 0.png, 1.png, ... (or .jpg) count, and not {names}")
    if not paths:
        raise ValueError(f"the topomap {folder} holds no images named 0.png, 1.png, ...")
    if len(paths) > MAX_NODES:
        raise ValueError(f"the topomap {folder} holds more than {MAX_NODES} images")
    return dict(sorted(paths.items()))


class TopomapWriter:
    """Never writes over another topomap. If it is interrupted, the nodes so far are whole."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise ValueError(f"{folder} is not empty: choose another folder for the topomap")
        self._folder = folder
        self._count = 0

    def add(self, image: Array) -> Path:
        if self._count == MAX_NODES:
            raise ValueError(f"the topomap {self._folder} is full, at {MAX_NODES} images")
        path = self._folder / f"{self._count}.png"
        write_image(path, Image.fromarray(image))
        self._count += 1
        return path


def write_topomap(folder: Path, images: list[Array]) -> None:
    writer = TopomapWriter(folder)
    for image in images:
        writer.add(image)
