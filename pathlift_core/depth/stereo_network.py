"""Fast-FoundationStereo, from its authors' single-graph ONNX export."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import check_size

CPU = "CPUExecutionProvider"
_PROVIDERS = ("TensorrtExecutionProvider", "CUDAExecutionProvider", CPU)  # the quickest first
_INPUTS = ("left_image", "right_image")
_OUTPUT = "disparity"
_MEAN, _DEVIATION = np.array([(123.675, 116.28, 103.53), (58.395, 57.12, 57.375)], np.float32)
_STRIDE = 32  # px
_MAX_BYTES = 2_000_000_000


class StereoNetwork:
    """A `Matcher`. `provider` names what runs it, and `fallback` why that is not the quickest."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        check_size(path, _MAX_BYTES)
        offered = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, offered)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ValueError(f"cannot load {path} as an ONNX graph: {error}") from error
        shapes = {one.name: one.shape for one in self._session.get_inputs()}
        outputs = [one.name for one in self._session.get_outputs()]
        if set(shapes) != set(_INPUTS) or _OUTPUT not in outputs:
            raise ValueError(
                f"{path} takes {', '.join(shapes)} and gives {', '.join(outputs)}. Use the"
                f" single-graph export (make_single_onnx.py), which takes {' and '.join(_INPUTS)}"
            )
        self._size = shapes[_INPUTS[0]][2:]  # height and width; a name where it is free
        self.provider: str = self._session.get_providers()[0]
        self.fallback = ""
        if self.provider != offered[0]:
            self.fallback = f"{offered[0]} did not start"
        elif self.provider == CPU:
            self.fallback = "this ONNX Runtime has no GPU support: install onnxruntime-gpu"

    def __call__(self, left: Array, right: Array, expected: range) -> Array:
        height, width = (
            fixed if isinstance(fixed, int) else _STRIDE * max(round(own / _STRIDE), 1)
            for fixed, own in zip(self._size, left.shape[:2], strict=True)
        )
        feed = {}
        for name, image in zip(_INPUTS, (left, right), strict=True):
            resized = np.atleast_3d(
                cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            )
            feed[name] = ((resized - _MEAN) / _DEVIATION).transpose(2, 0, 1)[None].copy()
        disparity = self._session.run([_OUTPUT], feed)[0].reshape(height, width)
        disparity = cv2.resize(disparity, left.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return disparity * (left.shape[1] / width)
