"""A topomap on disk: a folder of `0.png`, `1.png`, ..., in the order that they were taken."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import read_image, write_image

MAX_NODES = 2000
_SUFFIXES = (".png", ".jpg", ".jpeg")


def read_topomap(folder: Path) -> Iterator[Array]:
    """Its RGB images, one at a time. Files that are not numbered images are passed over."""
    return map(read_rgb, numbered_images(folder).values())


def read_rgb(path: Path) -> Array:
    return np.asarray(read_image(path).convert("RGB"))


def numbered_images(folder: Path) -> dict[int, Path]:
    """In the order of their numbers."""
    if not folder.is_dir():
        raise ValueError(f"the topomap {folder} is not a folder")
    paths: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        is_node = path.stem.isdecimal() and path.suffix.lower() in _SUFFIXES
        if is_node and (other := paths.setdefault(int(path.stem), path)) != path:
            raise ValueError(f"{other} and {path.name} have the same number")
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
