"""Priors: policies that say which way to go."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlift_core.priors.learned.policy import Policy

__all__ = ["load_prior"]


def load_prior(path: str | Path, device: str = "auto") -> "Policy":
    """Load a GNM, ViNT, NoMaD or FlowNav file. Nothing that the file names is imported or run."""
    # Imported here, so that the nodes which need no network start without PyTorch.
    from pathlift_core.priors.learned.loading import load_network
    from pathlift_core.priors.learned.policy import Policy

    return Policy(load_network(Path(path).expanduser()), device)
