"""Fast-FoundationStereo, from its authors' single-graph ONNX export."""

import hashlib
import os
import platform
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import check_size

CPU = "CPUExecutionProvider"
_TENSOR_RT = "TensorrtExecutionProvider"
_PROVIDERS = (_TENSOR_RT, "CUDAExecutionProvider", CPU)  # the quickest first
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
        tuning = [_engine_options(path) if name == _TENSOR_RT else {} for name in offered]
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, offered, tuning)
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
            is_arm = platform.machine() == "aarch64"
            wheel = "NVIDIA's onnxruntime-gpu for your JetPack" if is_arm else "onnxruntime-gpu"
            self.fallback = f"this ONNX Runtime has no GPU support: install {wheel}"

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


def _engine_options(path: Path) -> dict[str, str]:
    """TensorRT takes minutes to build an engine, and would reuse one after the weights changed."""
    status = path.stat()
    source = (path.resolve(), status.st_size, status.st_mtime_ns, onnxruntime.__version__)
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = caches / "pathlift" / "tensorrt" / hashlib.sha256(repr(source).encode()).hexdigest()
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "trt_fp16_enable": "True",  # as its authors build it
        "trt_engine_cache_enable": "True",
        "trt_engine_cache_path": str(folder),
    }
