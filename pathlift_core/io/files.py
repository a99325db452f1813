"""Reading users' files within size limits, and writing files whole or not at all."""

import io
import json
import os
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import yaml
from PIL import Image, ImageOps

from pathlift_core.common.arrays import Array

MAX_TEXT_BYTES = 1_000_000
MAX_IMAGE_PIXELS = 50_000_000
_MAX_YAML_VALUES = 100_000


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(f"cannot write {path}: {error.strerror}") from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def check_size(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes / 1e6:g} MB")


def read_text(path: Path) -> str:
    check_size(path, MAX_TEXT_BYTES)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from error


class _Loader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys in silence."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases of aliases can make a short file stand for billions of values."""
        pending = [node]
        for _ in range(_MAX_YAML_VALUES):
            if not pending:
                return super().construct_document(node)
            inner = pending.pop()
            if isinstance(inner, yaml.MappingNode):
                pending += [value for _, value in inner.value]
            elif isinstance(inner, yaml.SequenceNode):
                pending += inner.value
            if len(pending) > _MAX_YAML_VALUES:
                break
        raise yaml.YAMLError(f"with its aliases, it holds over {_MAX_YAML_VALUES} values")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = Counter(key.value.lower() for key, _ in node.value if isinstance(key.value, str))
        for key, count in keys.most_common(1):
            if count > 1:
                raise yaml.YAMLError(f"it gives {key} twice")
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """The first document's mapping, with its keys in lower case."""
    text = re.sub(r"^%YAML:.*|!!opencv-matrix", "", read_text(path))  # OpenCV's own dialect
    try:
        content = next(yaml.load_all(text, _Loader), None)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold YAML 'key: value' lines")
    return {str(key).lower(): value for key, value in content.items()}


def read_image(path: Path | io.BytesIO) -> Image.Image:
    """Upright, as its EXIF orientation says."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise ValueError(f"it has more than {MAX_IMAGE_PIXELS / 1e6:g} megapixels")
            return ImageOps.exif_transpose(image) or image.copy()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = path if isinstance(path, Path) else "in a message"
        raise ValueError(f"cannot read the image {name}: {error}") from error


def read_picture(path: Path | io.BytesIO, mode: str = "RGB") -> Array:
    """As uint8. Pillow would turn 16-bit grey to white."""
    image = read_image(path)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image.convert(mode))


def check_writable(folder: Path) -> None:
    """Raise now, and not after long work, if no file can be made there. It leaves nothing."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        raise OSError(f"cannot write in {folder}: {error.strerror}") from error


def encoded(image: Image.Image | Array, kind: str, **options: Any) -> bytes:
    """The bytes of a file of that kind, such as "JPEG"."""
    file = io.BytesIO()
    picture = image if isinstance(image, Image.Image) else Image.fromarray(image)
    picture.save(file, kind, **options)
    return file.getvalue()


def write_image(path: Path, image: Image.Image, **options: Any) -> None:
    with atomic_write(path) as scratch:
        image.save(scratch, **options)


def write_durably(path: Path, content: bytes) -> None:
    """Atomically, and to the disk itself, so that a power cut leaves no empty file."""
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_json(path: Path, content: Any) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def claim_folder(
    marker: Path, settings: dict[str, Any], defaults: dict[str, Any] | None = None
) -> None:
    """Record the settings that a folder's contents come from, and refuse to mix in others.

    `defaults` stand for the settings that were added after the folder was made.
    """
    if not marker.exists():
        write_json(marker, settings)
        return
    found = _completed(json.loads(read_text(marker)), defaults or {})
    changed = [name for name, value in settings.items() if found.get(name) != value]
    if changed:
        raise ValueError(
            f"{marker.parent} was made with a different {', '.join(changed)} (see {marker.name}):"
            " use the same settings to resume it, or choose another folder"
        )


def _completed(found: Any, defaults: Any) -> Any:
    if not (isinstance(found, dict) and isinstance(defaults, dict)):
        return found
    return defaults | {name: _completed(found[name], defaults.get(name)) for name in found}
