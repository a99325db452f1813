"""The array type of the whole package, and the checks on what callers hand in."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def as_floats(value: ArrayLike, name: str, *shapes: tuple[int | str, ...]) -> Array:
    return as_numbers(value, name, *shapes).astype(np.float64, copy=False)


def as_numbers(value: ArrayLike, name: str, *shapes: tuple[int | str, ...]) -> Array:
    """`value` as an array in one of `shapes`, where a string stands for any length."""
    wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must have shape {wanted}, but its rows differ") from error
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    for shape in shapes:
        if len(shape) == array.ndim and all(
            isinstance(size, str) or size == actual
            for size, actual in zip(shape, array.shape, strict=True)
        ):
            return array
    raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")


def to_complex(points: Array) -> Array:
    """(..., 2) points as (...) numbers x + iy, on which plane geometry takes one NumPy call."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def to_points(numbers: Array | complex) -> Array:
    return np.asarray(numbers)[..., None].view(np.float64)


def lengths(vectors: Array) -> Array:
    """Of (..., 2) vectors. Several times as quick as `np.linalg.norm`."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def check_rgb(image: Array) -> None:
    is_bytes = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.size
    if not is_bytes or np.shape(image)[2:] != (3,):
        raise ValueError("an image must be a uint8 RGB array of shape (height, width, 3)")


def check_kind(value: object, name: str, kind: type) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def check_stamp(stamp: object) -> None:
    if not isinstance(stamp, Real) or not math.isfinite(stamp):
        raise ValueError(f"stamp must be a finite number of seconds, not {stamp!r}")
