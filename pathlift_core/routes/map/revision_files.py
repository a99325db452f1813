"""What a map has learned: a file in `learned/` for each keyframe whose place has changed.

What was taught is never touched, so deleting that folder undoes all learning.
"""

import zlib
from pathlib import Path
from typing import Literal

from pydantic import Base64Bytes

from pathlift_core.common.settings import Settings, explain
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import check_size, write_durably
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.storage import AnyCamera

LEARNED = "learned"
_MAX_BYTES = 1_000_000


class _Revision(Settings):
    """The mounts are in the body frame of the taught keyframe."""

    version: Literal[1] = 1
    taught_crc32: int  # of that keyframe's image
    own_crc32: int  # of the image and the depth here
    jpeg: Base64Bytes
    camera: AnyCamera
    mount: Mount
    depth_png: Base64Bytes
    depth_camera: AnyCamera
    depth_mount: Mount


def write_revision(folder: Path, number: int, taught: Keyframe, revised: Keyframe) -> None:
    """It replaces any earlier one, so a keyframe never has more than one."""
    record = _Revision.model_construct(
        taught_crc32=zlib.crc32(taught.jpeg),
        own_crc32=_crc32(revised),
        **{name: value for name, value in vars(revised).items() if name in _Revision.model_fields},
    )
    write_durably(folder / LEARNED / f"{number}.json", record.model_dump_json().encode())


def read_revisions(folder: Path, taught: list[Keyframe], damage: list[str]) -> dict[int, Keyframe]:
    """By keyframe. For a file that cannot be used, the taught keyframe stands."""
    revisions = {}
    present = set((folder / LEARNED).glob("*.json"))
    for number, keyframe in enumerate(taught if present else ()):
        path = folder / LEARNED / f"{number}.json"
        try:
            if path in present:
                revisions[number] = _read(path, keyframe)
        except (OSError, ValueError) as error:
            damage.append(f"{path} is passed over: {explain(error):.200}")
    return revisions


def _read(path: Path, taught: Keyframe) -> Keyframe:
    check_size(path, _MAX_BYTES)
    values = dict(_Revision.model_validate_json(path.read_bytes()))
    del values["version"]
    sums = values.pop("taught_crc32"), values.pop("own_crc32")
    revised = Keyframe(**values)
    if sums != (zlib.crc32(taught.jpeg), _crc32(revised)):
        raise ValueError("it is damaged, or from another map")
    return revised


def _crc32(keyframe: Keyframe) -> int:
    return zlib.crc32(keyframe.jpeg + keyframe.depth_png)
