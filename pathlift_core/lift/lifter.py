"""The paper's single pass."""

from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pathlift_core.common.arrays import Array, as_floats
from pathlift_core.common.threads import ThreadSettings
from pathlift_core.depth.frame import DepthFrame, check_frame
from pathlift_core.geometry.paths import HORIZON, canonicalise
from pathlift_core.lift.tokens import patch_tokens, prior_tokens

SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / "compact.safetensors"


class LifterSettings(ThreadSettings):
    weights: str = Field(default="", description="A weights file; empty for the shipped one")
    device: Literal["cpu", "cuda"] = Field(
        default="cpu", description="cpu runs in ONNX Runtime, and cuda in PyTorch"
    )


class Lifter:
    """Turns a direction and a depth frame into a path in metres. Nothing checks that path."""

    def __init__(self, runtime: Callable[[Array, Array], Array]) -> None:
        self._runtime = runtime

    @classmethod
    def load(
        cls, weights: str | Path | None = None, device: str = "cpu", threads: int = 1
    ) -> "Lifter":
        """Load the shipped weights, or a file that `pathlift train` wrote."""
        path = Path(weights or SHIPPED_WEIGHTS).expanduser()
        # Imported here, so that each node loads only the runtime that it uses.
        if device == "cpu":
            from pathlift_core.lift.onnx_runtime import OnnxRuntime

            return cls(OnnxRuntime(path, threads))
        from pathlift_core.lift.torch_runtime import TorchRuntime

        return cls(TorchRuntime(path, device))

    def lift(self, prior: ArrayLike, frame: DepthFrame, horizon: int = HORIZON) -> Array:
        """Lift (N, 2) body-frame waypoints of any unit to a path in metres, in the body frame.

        It returns the first `horizon` of 24 waypoints. A batch (P, N, 2) gives (P, horizon, 2) in
        one pass.
        """
        priors = as_floats(prior, "prior", ("N", 2), ("P", "N", 2))
        check_frame(frame)
        if not isinstance(horizon, Integral) or not 1 <= horizon <= HORIZON:
            raise ValueError(f"horizon must be a whole number from 1 to {HORIZON}, not {horizon}")
        if not priors.size:
            raise ValueError("the prior is empty")
        canonical = np.stack([canonicalise(one) for one in priors.reshape(-1, *priors.shape[-2:])])
        paths = self._runtime(patch_tokens(frame.upright()), prior_tokens(canonical)[:, :horizon])
        return paths if priors.ndim == 3 else paths[0]
