"""The photos that rounds take, within a limit of bytes."""

import re
from datetime import datetime
from pathlib import Path

from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import write_image

_OURS = "????-??-??_??-??-??.??????_*.jpg"


def save_photo(folder: Path, disk_bytes: float, place: str, image: Array) -> Path:
    """Of uint8 RGB. The oldest photos there make room, and no other file is deleted."""
    name = re.sub(r"\W+", "_", place)[:50]
    path = folder / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}_{name}.jpg"
    write_image(path, Image.fromarray(image), quality=90)
    total = path.stat().st_size
    for older in sorted(set(folder.glob(_OURS)) - {path}, reverse=True):
        total += older.stat().st_size
        if total > disk_bytes:
            older.unlink()
    return path
