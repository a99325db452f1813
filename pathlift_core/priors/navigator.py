"""The chosen prior, and the missions that it can take on. The node and the simulator share it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from pathlift_core.arrays import Array
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.priors import load_prior
from pathlift_core.priors.features import FeaturePrior
from pathlift_core.priors.localiser import LocaliserSettings
from pathlift_core.priors.prior import PRIOR_PERIOD, Guidance

FEATURES, SMALL_VINT = "features", "small-vint"
_SHIPPED = {SMALL_VINT: Path(__file__).parent / "weights" / f"{SMALL_VINT}.safetensors"}


class NavigatorSettings(LocaliserSettings):
    prior: str = Field(
        default=FEATURES,
        description=f"features, {SMALL_VINT}, or a GNM, ViNT, NoMaD or FlowNav file",
    )
    prior_device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="Where that runs"
    )
    samples: int = Field(default=8, ge=1, le=64, description="Paths that a generative prior draws")
    period: float = Field(
        default=PRIOR_PERIOD, ge=0.05, le=1, description="Between frames in its training, s"
    )


def prior_file(name: str) -> Path:
    """A shipped prior's, or the user's own."""
    path = _SHIPPED.get(name.lower(), Path(name).expanduser())
    if not path.is_file():
        raise ValueError(f"the prior {name} is neither {FEATURES}, {SMALL_VINT} nor a file")
    return path


class Mission(Protocol):
    def guide(self, frames: list[Array]) -> Guidance:
        """Call once a period, with uint8 RGB frames, oldest first."""


class Navigator:
    def __init__(self, settings: NavigatorSettings) -> None:
        self.settings, self._policy = settings, None
        if settings.prior.lower() != FEATURES:
            self._policy = load_prior(prior_file(settings.prior), settings.prior_device)
        self.frame_count = self._policy.frame_count if self._policy else 1

    def __str__(self) -> str:
        return str(self._policy or FEATURES)

    @property
    def needs_calibration(self) -> bool:
        return self._policy is None

    def mission(
        self, goal: Array | None, topomap: Iterable[Array], lens: tuple[Camera, Mount] | None
    ) -> Mission:
        """With no goal, it explores. `lens` is for a prior that needs calibration."""
        if self._policy is None:
            if goal is None or lens is None:
                raise ValueError(f"{FEATURES} needs a goal: only NoMaD and FlowNav can explore")
            return FeaturePrior(*lens, goal, topomap)
        from pathlift_core.priors.learned.missions import Exploration, Journey  # They need PyTorch.

        self._policy.reset()
        if goal is None:
            return Exploration(self._policy, self.settings.samples)
        return Journey(self._policy, goal, topomap, self.settings.samples, self.settings)
