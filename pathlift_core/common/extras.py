"""Which of the package's extras brings each optional library."""

from collections.abc import Iterator
from contextlib import contextmanager

EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "pytorch_mppi"), "torch"),
    **dict.fromkeys(("embreex", "trimesh"), "sim"),
    "huggingface_hub": "places",
    "ray": "ray",
}


class MissingExtra(ModuleNotFoundError):
    """Its text says what to install."""


@contextmanager
def naming_extras() -> Iterator[None]:
    """Goes round whatever imports an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in EXTRAS:
            raise
        raise MissingExtra(
            f"this needs {library}: install pathlift with its [{EXTRAS[library]}] extra,"
            f" or run `pip install {library}`",
            name=library,
        ) from error
