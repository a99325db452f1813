"""A policy in an ONNX file, called as its contract says."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import check_size
from pathlift_core.priors.external.contracts import OnnxContract
from pathlift_core.priors.images import shrunk
from pathlift_core.priors.interface import Policy, Subgoal
from pathlift_core.types import Observation

_MAX_BYTES = 2_000_000_000
_MAX_NOISE = 10_000_000  # numbers
_GOALS_AT_ONCE = 16


class OnnxPolicy(Policy):
    """It is tried once on loading, so that a contract which does not fit is refused then."""

    def __init__(self, contract: OnnxContract, folder: Path, samples: int, threads: int) -> None:
        self._contract = contract
        self._samples = samples
        self._path = folder / Path(contract.model).expanduser()
        self.frame_count = contract.frames
        self.needs_goal_pose = contract.goal == "pose"
        self.can_explore = contract.goal == "none" or bool(contract.explore_input)
        self._session = _session(self._path, threads)
        self._inputs = {tensor.name: tensor for tensor in self._session.get_inputs()}
        outputs = [tensor.name for tensor in self._session.get_outputs()]
        self._waypoints_name = contract.waypoints_output or outputs[0]
        self._blank = np.zeros((*contract.size[::-1], 3), np.uint8)
        self.reset()
        for name in filter(None, (self._waypoints_name, contract.distance_output)):
            _check_named(name, outputs, "output")
        self._try_once()

    def __str__(self) -> str:
        return self._path.name

    def reset(self) -> None:
        self._rng = np.random.default_rng(0)

    def prepare(self, image: Array) -> Array:
        return shrunk(image, self._contract.size, self._contract.crop)

    def act(self, recent: list[Observation], subgoal: Subgoal | None) -> Array:
        frames = [seen.colour() for seen in recent]
        return self._waypoints(self._feed(frames, [subgoal], self._samples))

    def _try_once(self) -> None:
        feed = self._feed([self._blank], [None], self._samples)
        self._check_inputs(feed)
        self._waypoints(feed)

    def _feed(
        self, frames: Sequence[Array], goals: Sequence[Subgoal | None], samples: int
    ) -> dict[str, Array]:
        contract = self._contract
        recent = list(frames[-contract.frames :])
        context = self._pixels(recent[:1] * (contract.frames - len(recent)) + recent)
        is_stacked = len(self._shape_of(contract.frames_input)) == 5
        feed = {contract.frames_input: (context if is_stacked else np.concatenate(context))[None]}
        if contract.goal == "image":
            images = [goal.image if goal else self._blank for goal in goals]
            feed[contract.goal_input] = self._pixels(images)
        elif contract.goal == "pose":
            x, y, yaw = (goals[0] and goals[0].pose) or (0, 0, 0)
            row = [x / contract.pose_unit, y / contract.pose_unit, math.cos(yaw), math.sin(yaw)]
            feed[contract.goal_input] = np.array([row], np.float32)
        if contract.explore_input:
            feed[contract.explore_input] = np.array([goals[0] is None], np.float32)
        if contract.noise_input:
            feed[contract.noise_input] = self._noise(samples)
        return feed

    def _pixels(self, images: Sequence[Array]) -> Array:
        """(N, 3, H, W), normalised."""
        contract = self._contract
        shares = np.stack([self.prepare(image) for image in images]) / 255
        values = (shares - contract.mean) / contract.deviation
        ordered = values[..., ::-1] if contract.channels == "bgr" else values
        return np.ascontiguousarray(ordered.transpose(0, 3, 1, 2), np.float32)

    def _noise(self, samples: int) -> Array:
        name = self._contract.noise_input
        first, *rest = self._shape_of(name) or [None, None]
        shape = [first if isinstance(first, int) else samples, *rest]
        sizes = [size for size in shape if isinstance(size, int)]
        if sizes != shape or math.prod(sizes) > _MAX_NOISE:
            raise ValueError(f"the input {name} is {shape}: too large, or free past its first axis")
        return self._rng.standard_normal(sizes, np.float32)

    def _shape_of(self, name: str) -> list[int | str | None]:
        _check_named(name, list(self._inputs), "input")
        return list(self._inputs[name].shape)

    def _check_inputs(self, feed: dict[str, Array]) -> None:
        for name, values in feed.items():
            shape = self._shape_of(name)
            sizes = zip(shape, values.shape, strict=False)
            fits = all(size == given for size, given in sizes if isinstance(size, int))
            if not fits or len(shape) != values.ndim:
                given = list(values.shape)
                raise ValueError(f"the input {name} is {shape}, but the contract gives it {given}")
            if self._inputs[name].type != "tensor(float)":
                raise ValueError(f"the input {name} is a {self._inputs[name].type}, not of floats")
        for name in self._inputs.keys() - feed.keys():
            raise ValueError(f"the contract gives the input {name} nothing")

    def _waypoints(self, feed: dict[str, Array]) -> Array:
        name = self._waypoints_name
        values = self._run(name, feed)
        if values.ndim == 4 and len(values) == 1:
            values = values[0]
        if values.ndim != 3 or not values.size or not 2 <= values.shape[-1] <= 4:
            raise ValueError(f"the output {name} is {list(values.shape)}, not (samples, N, 2 to 4)")
        return values[..., :2].cumsum(axis=1) if self._contract.steps else values[..., :2]

    def _run(self, name: str, feed: dict[str, Array]) -> Array:
        try:
            return np.asarray(self._session.run([name], feed)[0], float)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ValueError(f"{name} cannot be computed: {error!s:.300}") from error


class OnnxDistancePolicy(OnnxPolicy):
    """With a distance head, it is also a DistancePolicy. A goal's condition is just its image."""

    has_distance_head = True

    def assess(self, frames: Sequence[Array], goals: Sequence[Array]) -> tuple[Array, Array]:
        self._frames = frames
        name = self._contract.distance_output
        parts = []
        for first in range(0, len(goals), _GOALS_AT_ONCE):
            batch = [Subgoal(goal) for goal in goals[first : first + _GOALS_AT_ONCE]]
            parts.append(self._run(name, self._feed(frames, batch, 1)).ravel())
            if len(parts[-1]) != len(batch):
                raise ValueError(f"the output {name} does not hold one number for each goal")
        return np.array(goals), np.concatenate(parts)

    def sample(self, conditions: Array, samples: int) -> Array:
        feeds = (self._feed(self._frames, [Subgoal(goal)], samples) for goal in conditions)
        return np.array([self._waypoints(feed) for feed in feeds])

    def _try_once(self) -> None:
        super()._try_once()
        self._check_inputs(self._feed([self._blank], [None, None], 1))
        self.assess([self._blank], [self._blank] * 2)


def _session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise ValueError(f"the model {path} is not a file")
    check_size(path, _MAX_BYTES)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Its errors are raised too.
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise ValueError(f"{path} is no ONNX model that runs here: {error!s:.300}") from error


def _check_named(name: str, names: list[str], kind: str) -> None:
    if name not in names:
        raise ValueError(f"the model has no {kind} called {name}, only {', '.join(names):.300}")
