"""Priors: policies that say which way to go."""

from pathlib import Path
from typing import TYPE_CHECKING

from pathlift_core.common.extras import naming_extras
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.priors.prior import ENCODER

if TYPE_CHECKING:
    from pathlift_core.priors.learned.policy import NetworkPolicy

__all__ = ["Policy", "Subgoal", "load_prior"]


def load_prior(
    path: str | Path, device: str = "auto", *, encoder: str | Path = ENCODER, samples: int = 8
) -> "NetworkPolicy":
    """Load a GNM, ViNT, NoMaD or FlowNav file. Nothing that the file names is imported or run.

    `encoder` is the hub name or the folder of ResNet-NoMaD's frozen encoder.
    """
    with naming_extras():
        from pathlift_core.priors.learned.loading import load_network
        from pathlift_core.priors.learned.policy import NetworkPolicy

    return NetworkPolicy(load_network(Path(path).expanduser(), encoder), device, samples)
