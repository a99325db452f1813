"""From the `prior` setting to a policy."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Literal

from pydantic import Field

from pathlift_core.common.settings import explain
from pathlift_core.common.threads import ThreadSettings
from pathlift_core.priors import load_prior
from pathlift_core.priors.external.contracts import ServerContract, read_contract
from pathlift_core.priors.external.navdp import NavDpPolicy
from pathlift_core.priors.external.onnx_policy import OnnxDistancePolicy, OnnxPolicy
from pathlift_core.priors.interface import Policy
from pathlift_core.priors.prior import ENCODER

MAP = "map"
FEATURES = "features"
SMALL_VINT = "small-vint"
RESNET_NOMAD = "resnet-nomad"
ENTRY_POINTS = "pathlift.policies"
_SHIPPED = (SMALL_VINT, RESNET_NOMAD)
_CONTRACTS = (".yaml", ".yml")
_MOST_FRAMES = 64


class PolicySettings(ThreadSettings):
    prior: str = Field(
        default=MAP,
        description=f"{MAP}, {FEATURES}, {RESNET_NOMAD}, {SMALL_VINT}, a GNM, ViNT, NoMaD or"
        " FlowNav file, a policy's YAML contract, or an installed policy's name",
    )
    prior_device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="Where a learned prior runs"
    )
    samples: int = Field(default=8, ge=1, le=64, description="Paths that a generative prior draws")
    encoder: str = Field(
        default=ENCODER, description=f"The hub name or folder of {RESNET_NOMAD}'s ResNet-18"
    )
    policy_timeout: float = Field(
        default=0.7, gt=0, le=600, description="An ONNX, served or installed policy may take, s"
    )

    @property
    def is_external(self) -> bool:
        is_contract = Path(self.prior).suffix.lower() in _CONTRACTS
        return is_contract or self.prior.lower() in _installed()


def prior_file(name: str) -> Path:
    """A shipped prior's, or the user's own."""
    path = Path(name).expanduser()
    if name.lower() in _SHIPPED:
        path = Path(__file__).parent / "weights" / f"{name.lower()}.safetensors"
    if not path.is_file():
        known = ", ".join([MAP, FEATURES, *_SHIPPED, *_installed()])
        raise ValueError(f"the prior {name} is neither {known} nor a file")
    return path


def load_policy(settings: PolicySettings) -> Policy | None:
    """None for the priors that are no policy."""
    name = settings.prior
    if name.lower() in (MAP, FEATURES):
        return None
    if name.lower() in _installed():
        return _from_entry_point(_installed()[name.lower()])
    path = prior_file(name)
    if path.suffix.lower() == ".onnx":
        raise ValueError(f"give the YAML contract of {path}, and not the ONNX file itself")
    if path.suffix.lower() in _CONTRACTS:
        return _from_contract(path, settings)
    device = settings.prior_device
    return load_prior(path, device, encoder=settings.encoder, samples=settings.samples)


def _installed() -> dict[str, EntryPoint]:
    """No package can take the name of one of our own."""
    found = {point.name.lower(): point for point in entry_points(group=ENTRY_POINTS)}
    return {name: found[name] for name in sorted(found) if name not in (MAP, FEATURES, *_SHIPPED)}


def _from_contract(path: Path, settings: PolicySettings) -> Policy:
    contract = read_contract(path)
    if isinstance(contract, ServerContract):
        return NavDpPolicy(contract, settings.samples)
    kind = OnnxDistancePolicy if contract.distance_output else OnnxPolicy
    try:
        return kind(contract, path.parent, settings.samples, settings.threads)
    except ValueError as error:
        raise ValueError(f"{path} does not fit its model: {error}") from error


def _from_entry_point(point: EntryPoint) -> Policy:
    try:
        policy = point.load()()
    except Exception as error:  # It is other people's code.
        cause = f"{type(error).__name__}: {explain(error)}"
        raise ValueError(f"the policy {point.name} cannot be made: {cause}") from error
    if not isinstance(policy, Policy):
        raise ValueError(f"{point.value} must be a subclass of pathlift_core.priors.Policy")
    if policy.frame_count not in range(1, _MOST_FRAMES + 1):
        raise ValueError(f"{point.value}.frame_count must be from 1 to {_MOST_FRAMES}")
    return policy
