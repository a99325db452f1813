"""Runs the network on a CPU, without PyTorch."""

from pathlib import Path

import numpy as np
import onnxruntime

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import HORIZON
from pathlift_core.lift.weights_file import Weights, loading


class OnnxRuntime:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self._weights = Weights.read(path)
        self.config = self._weights.config
        self._threads = threads
        with loading(path, Exception):  # ONNX Runtime's errors share no narrower base.
            self._any_shape = self._session()
            self._one_prior = self._session(priors=1, horizon=HORIZON)  # twice as quick

    def __call__(self, patches: Array, priors: Array) -> Array:
        """(256, 16) and (P, H, 12) to (P, H, 2)."""
        session = self._one_prior if priors.shape[:2] == (1, HORIZON) else self._any_shape
        return session.run(None, {"patches": patches, "priors": np.ascontiguousarray(priors)})[0]

    def _session(self, **sizes: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        tensors = self._weights.tensors
        options.intra_op_num_threads = self._threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        for axis, size in sizes.items():
            options.add_free_dimension_override_by_name(axis, size)
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in tensors.values()]
        options.add_external_initializers(list(tensors), values)
        return onnxruntime.InferenceSession(self._weights.graph, options, ["CPUExecutionProvider"])
