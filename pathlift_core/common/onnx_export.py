"""A PyTorch network as an ONNX graph."""

import io
import warnings
from typing import Any

import torch


def onnx_graph(network: torch.nn.Module, inputs: dict[str, torch.Tensor], **options: Any) -> bytes:
    """It is traced on these inputs, which are named so. `options` are `torch.onnx.export`'s."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamo=False,
            **options,
        )
    return file.getvalue()
