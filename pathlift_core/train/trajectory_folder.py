"""The GNM dataset format: a folder for each drive, with 0.jpg, 1.jpg, ... and traj_data.pkl."""

import pickle
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import check_size
from pathlift_core.io.pickles import Record, read_pickle

POSES = "traj_data.pkl"
TAUGHT = "taught"  # Our optional subfolder: another drive of that route, in the same coordinates
_MAX_BYTES = 20_000_000


def find_trajectories(dataset: Path) -> list[Path]:
    folders = sorted(path.parent for path in dataset.glob(f"*/{POSES}"))
    return [folder for folder in folders if not folder.name.startswith(".")]


def write_trajectory(folder: Path, poses: Array, images: Iterable[Array]) -> None:
    """All of it or nothing. `poses` is (T, 3): x, y and yaw."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        complete = Path(scratch, "drive")
        complete.mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(complete / f"{number}.jpg", quality=90)
        content = {"position": poses[:, :2].copy(), "yaw": poses[:, 2].copy()}
        (complete / POSES).write_bytes(pickle.dumps(content, protocol=4))
        complete.replace(folder)


def read_poses(folder: Path) -> Array:
    path = folder / POSES
    check_size(path, _MAX_BYTES)
    try:
        content = read_pickle(path.read_bytes())
        position, yaw = (_numbers(content[key]) for key in ("position", "yaw"))
        poses = np.column_stack([position[:, :2], yaw.reshape(len(position))])
        if poses.shape[1] != 3 or not np.isfinite(poses).all():
            raise ValueError("some are missing or not finite")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} must hold position (T x 2) and yaw (T): {error}") from error
    return poses


def _numbers(value: Any) -> Array:
    """From lists, or from the records that NumPy's arrays and scalars pickle as."""
    if not isinstance(value, Record):
        return np.array(
            [_numbers(part) for part in value] if isinstance(value, list | tuple) else value, float
        )
    order: Any
    if value.name == "scalar":
        kind, content = value.arguments
        shape = ()
        order = "C"
    elif value.name == "_frombuffer":
        content, kind, shape, order = value.arguments[:4]
    else:
        _, shape, kind, is_fortran, content = value.state
        order = "F" if is_fortran else "C"
    if isinstance(content, list):  # An array of objects, as some of the public datasets have.
        return _numbers(content).reshape(*shape, -1).squeeze(axis=-1)
    if isinstance(content, Record):  # Protocol 2 writes bytes as text.
        content = content.arguments[0].encode("latin-1")
    dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
    return np.frombuffer(content, dtype).astype(float).reshape(shape, order=order)
