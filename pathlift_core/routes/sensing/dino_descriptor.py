"""DINOv2's patch tokens as a place descriptor, from a model in Hugging Face's layout."""

from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from pathlift_core.common.arrays import Array
from pathlift_core.io.hub import weights_file
from pathlift_core.priors.images import DEVIATION, MEAN
from pathlift_core.priors.learned.dino import Dino
from pathlift_core.priors.learned.shapes import TensorShapes

_SIZE = (224, 126)  # px
_PATCH = 14  # px
_MEAN, _DEVIATION = np.array([MEAN, DEVIATION], np.float32)
_RENAMES = {
    "embeddings.cls_token": "cls_token",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "layer_scale1.lambda1": "ls1.gamma",
    "layer_scale2.lambda1": "ls2.gamma",
    "layernorm": "norm",
}


class DinoDescriptor:
    """Only the tensors are read: no code comes with the model."""

    columns = _SIZE[0] // _PATCH
    stride = 1

    def __init__(self, name: str | Path) -> None:
        path = weights_file(name, "descriptor")
        try:
            tensors = _renamed(load_file(path))
            self._network = Dino(TensorShapes({key: tuple(t.shape) for key, t in tensors.items()}))
            self._network.load_state_dict(tensors)
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise ValueError(f"{path} is not a DINOv2 model: {error!s:.200}") from error

    @torch.inference_mode()
    def grid(self, image: Array) -> Array:
        pixels = cv2.resize(image, _SIZE, interpolation=cv2.INTER_AREA) / np.float32(255)
        batch = torch.from_numpy((pixels - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
        tokens = self._network(batch)[0].T.numpy()
        return tokens.reshape(_SIZE[1] // _PATCH, self.columns, -1).astype(np.float16)

    def patches(self, grid: Array) -> Array:
        return grid


def _renamed(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Under the names of DINOv2's own code, which keeps query, key and value in one matrix."""
    renamed = {}
    for name, tensor in tensors.items():
        if ".attention.query." in name:
            parts = [tensors[name.replace("query", part)] for part in ("query", "key", "value")]
            name = name.replace("attention.attention.query", "attn.qkv")
            tensor = torch.cat(parts)
        elif ".attention.attention." in name or name.endswith("mask_token"):
            continue
        for theirs, ours in _RENAMES.items():
            name = name.replace(theirs, ours)
        renamed[name] = tensor
    return renamed
