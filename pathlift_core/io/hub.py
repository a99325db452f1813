"""Other people's weights, from Hugging Face's hub or from a folder of the user's choice."""

import re
from pathlib import Path

from pathlift_core.common.extras import naming_extras
from pathlift_core.io.files import check_size

_WEIGHTS = "model.safetensors"
_MAX_BYTES = 2_000_000_000
# Our shipped weights were trained behind exactly this encoder.
_REVISIONS = {"timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf"}


def weights_file(name: str | Path, role: str) -> Path:
    """`role` says in errors what the model is for."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        path = folder / _WEIGHTS
        if not path.is_file():
            raise ValueError(f"the {role}'s folder {folder} holds no {_WEIGHTS}")
    elif isinstance(name, Path) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise ValueError(f"the {role} {name} is neither a folder nor a name on the hub")
    else:
        path = _download(name, role)
    check_size(path, _MAX_BYTES)
    return path


def _download(name: str, role: str) -> Path:
    """A model that is cached is used as it is: the hub may be slow to fail, or have changed it."""
    with naming_extras():
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = _REVISIONS.get(name)
    try:
        cached = try_to_load_from_cache(name, _WEIGHTS, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(name, _WEIGHTS, revision=revision))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise ValueError(f"cannot download the {role} {name}: {error!s:.200}") from error
