"""The errors on held-out data, as a run goes on: in a file, in words and in a plot."""

import json
from pathlib import Path

from pathlift_core.io.files import atomic_write, read_text, write_json

VERSION = 1
HELD_OUT_SHARE = 0.1  # of the data


class LearningCurve:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "held_out.json"
        self._plot_path = folder / "held_out.png"
        self._errors: dict[str, dict[str, float]] = {}  # by their names, and then by step
        if self._path.exists():
            stored = json.loads(read_text(self._path))
            if stored.get("version") != VERSION:
                raise ValueError(f"{self._path} is not of format version {VERSION}")
            self._errors = stored["errors"]

    def has(self, step: int) -> bool:
        return any(str(step) in curve for curve in self._errors.values())

    def add(self, step: int, errors: dict[str, float]) -> None:
        """Later steps are dropped: a crash has lost them."""
        for name, error in errors.items():
            earlier = self._errors.get(name, {}).items()
            self._errors[name] = {at: e for at, e in earlier if int(at) < step} | {str(step): error}
        write_json(self._path, {"version": VERSION, "errors": self._errors})

    def report(self) -> list[str]:
        """It draws the plot too."""
        lines = []
        for name, curve in self._errors.items():
            (first, before), *later = curve.items()
            for last, after in later[-1:]:
                lines.append(f"  {name}: {before:.3f} at step {first}, {after:.3f} at step {last}")
        if not lines:
            return []
        self._plot()
        return ["Held-out error, before and after:", *lines, f"Plot: {self._plot_path}"]

    def _plot(self) -> None:
        from matplotlib.figure import Figure  # It is slow to import.

        figure = Figure((4 * len(self._errors), 3.2))
        figure.subplots_adjust(left=0.15 / len(self._errors), bottom=0.15, right=0.97, wspace=0.25)
        (panels,) = figure.subplots(1, len(self._errors), squeeze=False)
        for panel, (name, curve) in zip(panels, self._errors.items(), strict=True):
            panel.plot([int(step) for step in curve], list(curve.values()), marker="o")
            panel.set_title(name, size=9)
            panel.set(xlabel="Step", ylim=(0, 1.1 * max(curve.values()) or 1))
        with atomic_write(self._plot_path) as scratch:
            figure.savefig(scratch)
