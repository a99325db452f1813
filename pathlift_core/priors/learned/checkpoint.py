"""The tensors in a PyTorch or safetensors file, by name, without running any of it."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from pathlift_core.io.files import check_size
from pathlift_core.io.pickles import Record, read_pickle

MAX_BYTES = 2_000_000_000
_MAX_PICKLE_BYTES = 50_000_000
_MAX_ENTRIES = 20_000
_MAX_DEPTH = 16
_DTYPES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
}
_OTHER_FILES = {
    b"<": "a web page: the download probably ended at a sign-in or a warning",
    b"version https://git-lfs": "a Git LFS pointer, not the weights: run git lfs pull",
    b"\x80": "a bare pickle, or from PyTorch 1.5 or older: save it again with a newer one",
    b"\x08": "probably an ONNX graph: give the .pth file",
}


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors, and a safetensors file's metadata. The caller names the file in errors."""
    check_size(path, MAX_BYTES)
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(b"PK\x03\x04"):
        return _read_archive(path), {}
    if start[8:9] == b"{":
        return _read_safetensors(path)
    kinds = (kind for magic, kind in _OTHER_FILES.items() if start.lstrip().startswith(magic))
    raise ValueError(f"it is {next(kinds, 'no PyTorch or safetensors file') if start else 'empty'}")


def _read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, framework="pt") as file:
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
            return tensors, file.metadata() or {}
    except SafetensorError as error:
        raise ValueError(f"it is a damaged or truncated safetensors file ({error})") from error


def _read_archive(path: Path) -> dict[str, Tensor]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {info.filename.partition("/")[2]: info for info in archive.infolist()}
            if "data.pkl" not in members:
                raise ValueError("it is a zip archive, not a checkpoint: unpack it first")
            if "constants.pkl" in members:
                raise ValueError("it is a TorchScript program, not a checkpoint")
            unpacked = sum(info.file_size for info in members.values())
            if unpacked > MAX_BYTES or members["data.pkl"].file_size > _MAX_PICKLE_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES / 1e9:g} GB")
            content = read_pickle(archive.read(members["data.pkl"]))
            budget = MAX_BYTES
            tensors = {}
            for count, (name, record) in enumerate(_walk(_model_in(content))):
                if count > _MAX_ENTRIES:
                    raise ValueError(f"it holds more than {_MAX_ENTRIES} entries")
                if record is None:
                    continue
                (_, kind, key, *_), offset, shape, strides = record.arguments[:4]
                storage = bytearray(archive.read(members[f"data/{key}"]))
                budget = budget - max(len(storage), 4 * math.prod(shape))
                if budget < 0:
                    raise ValueError(f"its tensors exceed the limit of {MAX_BYTES / 1e9:g} GB")
                flat = torch.frombuffer(storage, dtype=_DTYPES[kind.name])
                tensors[name.removeprefix("module.")] = flat.as_strided(shape, strides, offset)
            return tensors
    except (
        zipfile.BadZipFile,
        EOFError,
        KeyError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise ValueError(f"it is a damaged or truncated PyTorch file ({error})") from error


def _model_in(content: Any) -> Any:
    """Training saves the model beside its optimiser."""
    keys = ("model", "state_dict", "model_state_dict") if isinstance(content, dict) else ()
    return next((content[key] for key in keys if key in content), content)


def _walk(node: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Record | None]]:
    """Each entry of a pickled module or state dict, with its record if it is a tensor."""
    if isinstance(node, Record) and node.name.startswith("_rebuild_parameter"):
        node = node.arguments[0]
    is_tensor = isinstance(node, Record) and node.name == "_rebuild_tensor_v2"
    yield name, node if is_tensor else None
    if is_tensor or not isinstance(node, dict) or depth > _MAX_DEPTH:
        return
    state = node.state if isinstance(node, Record) and isinstance(node.state, dict) else {}
    for group in (node, *(state.get(kind, {}) for kind in ("_parameters", "_buffers", "_modules"))):
        for key, child in group.items():
            if isinstance(key, str):
                yield from _walk(child, f"{name}.{key}" if name else key, depth + 1)
