"""The paper's single pass."""

from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from pathlift_core.common.arrays import Array, as_floats, check_kind
from pathlift_core.common.extras import naming_extras
from pathlift_core.common.threads import ThreadSettings
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import HORIZON, canonicalise
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.body_tokens import USUAL_BODY, body_offsets, with_body
from pathlift_core.lift.config import NetworkConfig
from pathlift_core.lift.memory_tokens import nearest_by_sector, with_memory
from pathlift_core.lift.tokens import patch_tokens, prior_tokens

MEMORY = "memory"  # the name of the usual weights, which can take remembered obstacles too
COMPACT = "compact"  # and of those that were trained on the paper's targets alone
SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / f"{MEMORY}.safetensors"


class LifterSettings(ThreadSettings):
    weights: str = Field(
        default="",
        description=f"The lifter: {MEMORY}, {COMPACT} or a file. Empty lets the guard plan alone,"
        f" and is {MEMORY} where a lifter is needed",
    )
    device: Literal["cpu", "cuda"] = Field(
        default="cpu", description="cpu runs in ONNX Runtime, and cuda in PyTorch"
    )

    def load(self) -> "Lifter":
        return Lifter.load(self.weights, self.device, self.threads)

    def load_if_named(self) -> "Lifter | None":
        """For a robot with its guard on, which needs no lifter."""
        return self.load() if self.weights else None


def weights_path(weights: str | Path | None) -> Path:
    """A file of the user's comes before the shipped one of its name."""
    path = Path(weights or SHIPPED_WEIGHTS).expanduser()
    name = str(weights).lower()
    is_named = name in (COMPACT, MEMORY) and not path.is_file()
    return SHIPPED_WEIGHTS.with_stem(name) if is_named else path


class Runtime(Protocol):
    config: NetworkConfig

    def __call__(self, patches: Array, priors: Array) -> Array:
        """Scene tokens and (P, H, 12) prior tokens to (P, H, 2) paths."""


def _cpu_runtime(path: Path, threads: int) -> Runtime:
    # Imported here, so that each node loads only the runtime that it uses.
    from pathlift_core.lift.onnx_runtime import OnnxRuntime

    return OnnxRuntime(path, threads)


_shipped_runtime = cache(_cpu_runtime)


class Lifter:
    """Turns a direction and a depth frame into a path in metres. Nothing checks that path."""

    def __init__(self, runtime: Runtime, robot: Robot = USUAL_BODY) -> None:
        self._runtime = runtime
        self._body = body_offsets(robot)
        self.has_memory = runtime.config.memory

    def sized_for(self, robot: Robot) -> "Lifter":
        """The same network, told this body's size. Weights trained without a size pass over it."""
        return Lifter(self._runtime, robot)

    @classmethod
    def load(
        cls, weights: str | Path | None = None, device: str = "cpu", threads: int = 1
    ) -> "Lifter":
        """Load the weights "memory", the default, or "compact", or a `pathlift train` file."""
        path = weights_path(weights)
        if device == "cpu":
            is_shipped = path.parent == SHIPPED_WEIGHTS.parent  # Those files never change.
            return cls((_shipped_runtime if is_shipped else _cpu_runtime)(path, threads))
        with naming_extras():
            from pathlift_core.lift.torch_runtime import TorchRuntime

        return cls(TorchRuntime(path, device))

    def lift(
        self,
        prior: ArrayLike,
        frame: DepthFrame,
        horizon: int = HORIZON,
        *,
        obstacles: ArrayLike | None = None,
    ) -> Array:
        """Lift (N, 2) body-frame waypoints of any unit to a path in metres, in the body frame.

        It returns the first `horizon` of 24 waypoints. A batch (P, N, 2) gives (P, horizon, 2) in
        one pass. `obstacles` are (M, 2) remembered body-frame points, which the paper's method
        does without. Weights that were trained without memory pass over them.
        """
        priors = as_floats(prior, "prior", ("N", 2), ("P", "N", 2))
        check_kind(frame, "frame", DepthFrame)
        if not isinstance(horizon, Integral) or not 1 <= horizon <= HORIZON:
            raise ValueError(f"horizon must be a whole number from 1 to {HORIZON}, not {horizon}")
        if not priors.size:
            raise ValueError("the prior is empty")
        canonical = np.stack([canonicalise(one) for one in priors.reshape(-1, *priors.shape[-2:])])
        places = np.empty((0, 2)) if obstacles is None else obstacles
        places = as_floats(places, "obstacles", ("N", 2))
        scene = patch_tokens(frame.upright())
        if self.has_memory:
            scene = with_memory(scene, nearest_by_sector(places))
        intent = prior_tokens(canonical)[:, :horizon]
        if self._runtime.config.body:
            intent = with_body(intent, self._body)
        paths = self._runtime(scene, intent)
        return paths if priors.ndim == 3 else paths[0]
