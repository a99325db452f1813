"""The sizes of a network, as the shapes of its tensors."""

from collections.abc import Mapping

from torch import nn


class TensorShapes:
    def __init__(self, shapes: Mapping[str, tuple[int, ...]], prefix: str = "") -> None:
        self._shapes = shapes
        self._prefix = prefix

    def __getitem__(self, name: str) -> tuple[int, ...]:
        full_name = self._prefix + name
        if full_name not in self._shapes:
            raise ValueError(f"it lacks the tensor {full_name}")
        return self._shapes[full_name]

    def __contains__(self, name: str) -> bool:
        """Whether there is such a tensor or module."""
        return any(f"{known}.".startswith(f"{self._prefix}{name}.") for known in self._shapes)

    def under(self, module: str | int) -> "TensorShapes":
        return TensorShapes(self._shapes, f"{self._prefix}{module}.")

    def numbered(self, module: str, step: int = 1) -> list["TensorShapes"]:
        inside = self.under(module)
        found = list[TensorShapes]()
        while str(number := step * len(found)) in inside:
            found.append(inside.under(number))
        if not found:
            raise ValueError(f"it lacks the tensors of {self._prefix}{module}")
        return found

    def linear(self) -> nn.Linear:
        outputs, inputs = self["weight"]
        return nn.Linear(inputs, outputs)

    def relu_stack(self, module: str) -> nn.Sequential:
        """Linear layers 0, 2, 4, ..., each followed by a ReLU."""
        layers = self.numbered(module, step=2)
        return nn.Sequential(*(part for layer in layers for part in (layer.linear(), nn.ReLU())))
