"""An animation of a demo: the camera's view, the goal, and the floor plan as it is learned."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import canonicalise, from_origin, has_direction
from pathlift_core.geometry.poses import Pose
from pathlift_core.io import ros_map
from pathlift_core.io.files import check_writable, write_image
from pathlift_core.sim import floor_plan, people
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.simulation import TICK, Simulation
from pathlift_core.types import PriorOutput
from pathlift_core.viz.drawing import (
    INK,
    OBSTACLE,
    PAPER,
    PATH,
    PRIOR,
    Colour,
    TopView,
    camera_panel,
    write,
)
from pathlift_core.viz.floor_plan import Occupancy
from pathlift_core.viz.lift_comparison import with_comparison

_SUFFIXES = (".gif", ".webp")
_PERIOD = 0.5  # s from one picture to the next
_SPEED_UP = 5
_HOLD = 1200  # ms for the last picture of each part
_COLOURS, _PALETTE_PICTURES = 255, 16  # GIF's last colour stands for "as before".
# The usual palette would spend its colours on the scenery, and grey the thin lines.
_OCTREE = 2  # Pillow 9.0, which Humble has, names it and the next differently from later ones.
_NO_DITHER: Any = 0
_HEIGHT, _PLAN_WIDTH, _GOAL_HEIGHT, _COMPARISON_HEIGHT = 360, 340, 102, 260  # px
_MARGIN, _HEADER, _FOOTER = 16, 72, 36  # px
_SURROUNDINGS = 2.7  # m shown round the route
_WHITE, _UNSEEN, _WALL, _QUIET = (255, 255, 255), (222, 227, 234), (62, 70, 88), (110, 116, 128)
_ROBOT, _TAUGHT, _PERSON = (30, 110, 220), (165, 198, 240), (150, 60, 200)
_NO_PATH, _NO_PRIORS = np.empty((0, 2)), np.empty((0, 1, 2))
_ARROW = np.array([(0.75, 0), (-0.5, 0.55), (-0.2, 0), (-0.5, -0.55)])  # in radii of the robot


class Animation:
    def __init__(self, simulation: Simulation, path: Path, compares: bool = False) -> None:
        """With `compares`, a second row sets the lift beside a fixed scale."""
        if path.suffix.lower() not in _SUFFIXES:
            raise ValueError(f"the animation {path} must end in {' or '.join(_SUFFIXES)}")
        check_writable(path.parent)
        self._simulation = simulation
        self.path = path
        self._compares = compares
        self._pictures: list[Array] = []
        self._durations: list[int] = []  # ms
        self._title = ""
        self._goal: Array | None = None
        self._trail: list[Array] = []
        self._start = pose_along(simulation.scenario.route, 0)
        self._floor = self._drawn(_true_floor(simulation.scenario), Pose())
        self._floor_title = "The building, of which it has no map"

    def begin(self, title: str, goal: Array | None = None) -> None:
        """The next part: the teaching, or a drive to where the `goal` image was taken."""
        self._title, self._goal, self._trail = title, goal, []

    def learn(self, floor: Occupancy) -> None:
        """The map's floor plan. Its frame lies where the teaching began."""
        self._floor = self._drawn(floor, self._start)
        self._floor_title = "The floor plan, as it has learned it"

    def add_teaching(self) -> None:
        if self._is_due:
            self._keep(self._picture("driven by joystick"))

    def add(self, prior_output: PriorOutput, path: Array, status: str) -> None:
        """A tick of a drive. `path` is in the body frame."""
        if self._is_due:
            self._keep(self._picture(status, prior_output.samples, path))

    def end(self, outcome: str) -> None:
        """The part's last picture, which stays for a moment."""
        self._keep(self._picture(outcome))
        self._durations[-1] = _HOLD

    def save(self) -> None:
        # With one palette for all, what stands still is stored once.
        some = self._pictures[:: math.ceil(len(self._pictures) / _PALETTE_PICTURES)]
        montage = Image.fromarray(np.vstack(some))
        palette = montage.quantize(_COLOURS, method=_OCTREE)
        first, *rest = (
            Image.fromarray(one).quantize(palette=palette, dither=_NO_DITHER)
            for one in self._pictures
        )
        options = {"append_images": rest, "duration": self._durations, "loop": 0}
        write_image(self.path, first, save_all=True, **options)

    @property
    def _is_due(self) -> bool:
        return self._simulation.ticks % round(_PERIOD / TICK) == 0

    def _keep(self, picture: Array) -> None:
        self._pictures.append(picture)
        self._durations.append(round(1000 * _PERIOD / _SPEED_UP))

    def _picture(self, status: str, priors: Array = _NO_PRIORS, path: Array = _NO_PATH) -> Array:
        simulation, rig = self._simulation, self._simulation.rig
        view = camera_panel(simulation.picture(), rig.colour_camera, rig.mount, path, _HEIGHT)
        if self._goal is not None:
            _inset(view, self._goal)
        gap = np.full((_HEIGHT, _MARGIN, 3), PAPER, np.uint8)
        row = np.hstack([gap, view, gap, self._from_above(priors, path), gap])
        page = cv2.copyMakeBorder(row, _HEADER, _FOOTER, 0, 0, cv2.BORDER_CONSTANT, value=PAPER)

        right, bottom = view.shape[1] + 2 * _MARGIN, len(page) - 13
        clock = f"{simulation.time - simulation.started_at:.0f} s, at {_SPEED_UP}x speed"
        write(page, self._title, (_MARGIN, 34), INK, 0.8)
        write(page, clock, (page.shape[1] - 140, 32), _QUIET, 0.5)
        write(page, f"The robot's camera: {status}"[:60], (_MARGIN, _HEADER - 9), _QUIET, 0.5)
        write(page, self._floor_title, (right, _HEADER - 9), _QUIET, 0.5)
        key = [("taught route", _TAUGHT)]
        if self._goal is not None:
            _key(
                page,
                (_MARGIN, bottom),
                [(self._path_name, PATH), ("prior: only a direction", PRIOR)],
            )
            key += [("obstacle", OBSTACLE)] * bool(len(simulation.scenario.obstacles))
            key += [("person", _PERSON)] * bool(simulation.people.everyone)
        _key(page, (right, bottom), key)
        if not self._compares:
            return page
        return with_comparison(
            page, simulation.depth(), priors, path, self._radius, _COMPARISON_HEIGHT
        )

    @property
    def _path_name(self) -> str:
        return "lifted path" if self._compares else "lifted path, or the guard's own"

    @property
    def _radius(self) -> float:
        return self._simulation.rig.robot.outline.outer_radius

    def _canvas(self) -> TopView:
        route = self._simulation.scenario.route
        low, high = route.min(axis=0) - _SURROUNDINGS, route.max(axis=0) + _SURROUNDINGS
        metres = ((high - low) * (1, _HEIGHT / _PLAN_WIDTH)).max()
        return TopView((low + high) / 2, metres, (_PLAN_WIDTH, _HEIGHT))

    def _drawn(self, floor: Occupancy, frame: Pose) -> Array:
        top = self._canvas()
        corner = frame.compose(Pose(*floor.origin))
        top.image[:] = _UNSEEN
        top.cells(floor.cells != ros_map.UNKNOWN, corner, floor.cell, _WHITE)
        top.cells(floor.cells > 0, corner, floor.cell, _WALL)
        return top.image

    def _from_above(self, priors: Array, path: Array) -> Array:
        simulation = self._simulation
        scenario, pose = simulation.scenario, simulation.base.true_pose
        self._trail.append(pose.position)
        top = self._canvas()
        top.image[:] = self._floor
        top.line(np.array(self._trail) if self._goal is None else scenario.route, _TAUGHT, 3)
        if self._goal is not None:
            for radius, colour in ((0.3, INK), (0.22, _WHITE), (0.12, INK)):
                top.disc(scenario.route[-1], radius, colour)
            top.line(np.array(self._trail), _ROBOT, 1)
        for centre in scenario.obstacles:
            top.disc(centre, 0.2, OBSTACLE)
        for person in simulation.people.everyone:
            top.disc(person.position, people.RADIUS, _PERSON)
        top.line(pose.to_world(from_origin(path)), PATH, 3)
        for sample in filter(has_direction, priors):
            top.line(pose.to_world(from_origin(canonicalise(sample))), PRIOR)
        top.disc(pose.position, self._radius, _ROBOT)
        top.fill(pose.to_world(self._radius * _ARROW), _WHITE)
        return top.image


def _true_floor(scenario: Scenario) -> Occupancy:
    """The floor that the route lies on, and what bounds it."""
    plan = scenario.plan
    patches = cv2.connectedComponents((plan.clearance > 0).astype(np.uint8), connectivity=4)[1]
    is_floor = patches == patches[tuple(plan.cells(scenario.route[0]))]
    is_near = cv2.dilate(is_floor.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    cells = np.select([is_floor, is_near], [0, 100], ros_map.UNKNOWN).astype(np.int8)
    x, y = plan.corner - floor_plan.CELL / 2
    return Occupancy(cells.T, (x, y), floor_plan.CELL)


def _inset(view: Array, goal: Array) -> None:
    """In a top corner, where it hides no path."""
    width = round(_GOAL_HEIGHT * goal.shape[1] / goal.shape[0])
    small = cv2.resize(goal, (width, _GOAL_HEIGHT), interpolation=cv2.INTER_AREA)
    card = cv2.copyMakeBorder(small, 22, 3, 3, 3, cv2.BORDER_CONSTANT, value=INK)
    write(card, "Goal", (6, 16), _WHITE, 0.5)
    view[8 : 8 + len(card), 8 : 8 + card.shape[1]] = card


def _key(page: Array, at: tuple[int, int], entries: list[tuple[str, Colour]]) -> None:
    left, bottom = at
    for text, colour in entries:
        cv2.circle(page, (left + 6, bottom - 5), 5, colour, cv2.FILLED, cv2.LINE_AA)
        left += 34 + write(page, text, (left + 17, bottom), INK, 0.5)
