"""From a file to the network that its tensors describe, and back."""

import logging
import re
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from pathlift_core.io.files import atomic_write
from pathlift_core.priors.learned.checkpoint import read_checkpoint
from pathlift_core.priors.learned.generative import FlowNav, Nomad
from pathlift_core.priors.learned.network import PolicyNetwork
from pathlift_core.priors.learned.regression import Gnm, Vint
from pathlift_core.priors.learned.resnet import load_resnet
from pathlift_core.priors.learned.resnet_nomad import ResNetNomad
from pathlift_core.priors.learned.shapes import TensorShapes
from pathlift_core.priors.prior import ENCODER

FORMAT = "pathlift-prior"
VERSION = "1"
_TELLTALES = {  # in order: FlowNav has all that NoMaD has
    "vision_encoder.depth_encoder": FlowNav,
    "vision_encoder": Nomad,
    "matcher": ResNetNomad,
    "obs_mobilenet": Gnm,
    "obs_encoder": Vint,
}
_OTHER_MODELS = {
    "states_pred_net": "NaviBridger, which plugs in by publishing a path",
    "embed_patches": "a lifter's weights, which go in the lifter's weights parameter",
    "state": "an optimiser's state, which training saves beside the model",
}
_STORED_BUT_UNUSED = re.compile(r"\.(_fc|sa_layer)\.|\.mask_token$")
_IMAGE_SIZE = re.compile(r"([1-9]\d\d?)x([1-9]\d\d?)")  # width and height, px
_log = logging.getLogger(__name__)


def load_network(path: Path, encoder: str | Path = ENCODER) -> PolicyNetwork:
    """`encoder` is the hub name or the folder of a frozen encoder, for a network that has one."""
    try:
        tensors, metadata = read_checkpoint(path)
        if metadata.get("format") != FORMAT:
            return _fill(tensors, encoder)
        version = metadata.get("version")
        if version != VERSION:
            raise ValueError(f"its format version is {version}; this PathLift reads {VERSION}")
        size = _IMAGE_SIZE.fullmatch(metadata.get("image_size", ""))
        if not size:
            raise ValueError("its metadata lacks an image_size such as 85x64")
        return _fill(tensors, encoder, (int(size[1]), int(size[2])))
    except ValueError as error:
        raise ValueError(f"cannot load {path} as a prior: {error}") from error


def save_network(network: PolicyNetwork, path: Path, recipe: str) -> None:
    state = network.state_dict()
    tensors = {name: state[name].contiguous() for name in state if not name.startswith("frozen.")}
    size = "x".join(map(str, network.image_size))
    metadata = {"format": FORMAT, "version": VERSION, "image_size": size, "recipe": recipe}
    with atomic_write(path) as scratch:
        scratch.write_bytes(save(tensors, metadata))


def build_network(shapes: TensorShapes, image_size: tuple[int, int] | None = None) -> PolicyNetwork:
    """No tensor tells the image size, so it defaults to the published one."""
    for module, kind in _OTHER_MODELS.items():
        if module in shapes:
            raise ValueError(f"it holds {kind}")
    for module, model in _TELLTALES.items():
        if module in shapes:
            network = model(shapes)
            network.image_size = image_size or network.image_size
            return network
    raise ValueError("its tensors are not those of GNM, ViNT, NoMaD or FlowNav")


def _fill(
    tensors: dict[str, Tensor], encoder: str | Path, image_size: tuple[int, int] | None = None
) -> PolicyNetwork:
    tensors = {name: t for name, t in tensors.items() if not _STORED_BUT_UNUSED.search(name)}
    found = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
    try:
        with torch.device("meta"):  # No memory is spent on a file that does not fit.
            network = build_network(TensorShapes(found), image_size)
        wanted = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        odd = sorted(name for name in wanted if wanted[name] != found.get(name))
        if odd:
            raise ValueError(
                f"it looks like {network.name}, but {len(odd)} tensors do not fit: {odd[0]} is"
                f" {found.get(odd[0], 'missing')}, and should be {wanted[odd[0]]}"
            )
        surplus = sorted(found.keys() - wanted.keys())
        if surplus:  # The authors' own loader passes over them too.
            _log.warning(
                f"{network.name} does not use {len(surplus)} tensors, such as {surplus[0]}"
            )
        tensors = {name: tensors[name] for name in wanted}
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not finite")
        network.to_empty(device="cpu").load_state_dict(tensors)
        if isinstance(network, ResNetNomad):
            network.frozen = load_resnet(encoder)
        _try_once(network.eval())
    except (RuntimeError, AssertionError, IndexError, ZeroDivisionError) as error:
        raise ValueError(f"the sizes of its tensors do not fit together ({error})") from error
    return network


@torch.no_grad()
def condition_of_blank(network: PolicyNetwork) -> Tensor:
    frames = torch.zeros(network.frame_count, 3, *network.image_size[::-1])
    return network.condition(frames[None], network.embed(frames)[None], frames[:1])


@torch.no_grad()
def _try_once(network: PolicyNetwork) -> None:
    conditions = condition_of_blank(network)
    network.distances(conditions)
    network.waypoints(conditions, 1, torch.zeros)
