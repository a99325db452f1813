"""An animation of a drive: the camera's view, depth, and the plan from above."""

from pathlib import Path

import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.paths import canonicalise, from_origin, has_direction
from pathlift_core.io.files import check_writable, write_image
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.overview import draw_world
from pathlift_core.sim.simulation import Simulation
from pathlift_core.types import PriorOutput
from pathlift_core.viz import drawing
from pathlift_core.viz.drawing import FAINT, INK, PATH, PRIOR, captioned
from pathlift_core.viz.lift_comparison import with_comparison

_SUFFIXES = (".gif", ".webp")
_SPEED_UP = 3
_OCTREE = 2  # Pillow 9.0, which Humble has, names it differently from later ones.
_VIEW_SIZE = 6.0  # m


class Animation:
    def __init__(self, simulation: Simulation, path: Path, compares: bool = False) -> None:
        """With `compares`, a second row sets the lift beside a fixed scale."""
        if path.suffix.lower() not in _SUFFIXES:
            raise ValueError(f"the animation {path} must end in {' or '.join(_SUFFIXES)}")
        check_writable(path.parent)
        self._simulation = simulation
        self.path = path
        self._compares = compares
        self._pictures: list[Image.Image] = []
        self._trail: list[Array] = []

    def add(self, frame: DepthFrame, prior_output: PriorOutput, path: Array, status: str) -> None:
        """Draw this tick if it has a colour image. `path` is in the body frame."""
        simulation = self._simulation
        rig = self._simulation.rig
        if not simulation.image_due:
            return
        view = drawing.camera_panel(simulation.image(), rig.colour_camera, rig.mount, path)
        depth = drawing.camera_panel(drawing.shade_depth(frame), frame.camera, frame.mount, path)
        legend = (("prior", PRIOR), ("path", PATH), ("taught route", FAINT))
        panels = [
            captioned(view, ("camera", INK), (f"{simulation.time:.0f} s", INK), (str(status), INK)),
            captioned(depth, ("depth", INK)),
            captioned(self._from_above(prior_output, path), *legend),
        ]
        picture = np.hstack(panels)
        if self._compares:
            radius = rig.robot.outline.outer_radius
            picture = with_comparison(picture, frame, prior_output.samples, path, radius)
        self._pictures.append(Image.fromarray(picture))

    def save(self) -> None:
        # GIF's usual palette would spend its colours on the scenery, and grey the thin lines.
        first, *rest = (picture.quantize(method=_OCTREE) for picture in self._pictures)
        durations = [round(1000 * PRIOR_PERIOD / _SPEED_UP)] * len(rest) + [1500]  # ms
        write_image(self.path, first, save_all=True, append_images=rest, duration=durations, loop=0)

    def _from_above(self, prior_output: PriorOutput, path: Array) -> Array:
        pose = self._simulation.base.true_pose
        self._trail.append(pose.position)
        top = drawing.TopView(pose.position, _VIEW_SIZE, (320, drawing.PANEL_HEIGHT))
        draw_world(top, self._simulation, np.array(self._trail))
        for sample in filter(has_direction, prior_output.samples):
            top.line(pose.to_world(from_origin(canonicalise(sample))), PRIOR)
        top.line(pose.to_world(from_origin(path)), PATH)
        return top.image
