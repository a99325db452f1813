"""A generated floor of any size: a grid of corridors, with furniture, fire doors and places."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import shortest_path

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.grid_graph import nodes_after, smoothed
from pathlift_core.geometry.mount import rotation_about
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.sim.buildings import CEILING, DOOR_HEIGHT, WALL
from pathlift_core.sim.furniture import random_piece
from pathlift_core.sim.missions import RIG
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.site import Stretch
from pathlift_core.sim.surface import Surface, box, moved
from pathlift_core.sim.world import World

PLACES = 20
_LENGTHS = (14.0, 22.0)  # m between two junctions
_WIDTHS = (2.0, 3.2)  # m, of a corridor
_BARE_SHARE = 0.4  # of the corridors, whose walls have no pattern
_DOOR_SPACING = (3.0, 7.0)  # m between the shut doors along a wall
_FIRE_DOOR_SHARE = 0.25  # of the corridors
_FIRE_DOOR_WIDTH = 1.3  # m
_SHUT_SHARE = 0.25  # of the fire doors, at any time
_FURNITURE_SPACING = 4.0  # m; a piece may stand in each such stretch
_FURNISHED_SHARE = 0.5  # of those stretches
_MOVED_SHARE = 0.3  # of the pieces, at each change
_LANE = 0.45  # m to each side of the middle, which furniture leaves free while it is taught
_PASSAGE = 0.9  # m that it leaves afterwards
_UNCHANGED = 7.0  # m around the robot, within which nothing moves by itself


@dataclass(frozen=True)
class Corridor:
    ends: tuple[int, int]  # junctions
    start: Pose  # at the first, facing the second
    length: float  # m
    width: float  # m

    def at(self, along: float, left: float = 0.0, yaw: float = 0.0) -> Pose:
        return self.start.compose(Pose(along, left, yaw))


@dataclass(frozen=True, eq=False)
class _Stand:
    """A stretch of corridor in which one piece of furniture may stand."""

    middle: Pose
    width: float  # m
    piece: Surface | None = None


class Campus:
    """`blocks` along each side. Five give about 1.1 km of corridors, and two about 0.2 km."""

    def __init__(self, rng: Generator, blocks: int, is_solid: bool = False) -> None:
        """Solid furniture reaches from the floor to its top, so that a planar LiDAR sees it all."""
        self._is_solid = is_solid
        self._side = blocks + 1
        lines = [np.append(0, rng.uniform(*_LENGTHS, blocks).cumsum()) for _ in "xy"]
        widths = rng.uniform(*_WIDTHS, (2, self._side))
        self._junctions = np.array(list(product(*lines)))
        self._fire_doors: dict[Corridor, Pose] = {}
        self._shut: set[Corridor] = set()
        self._stands: list[_Stand] = []
        self._corridors: list[Corridor] = []
        parts = _shell(lines, widths)
        for index, step, axis in product(range(self._side), range(blocks), (0, 1)):
            first = (step * self._side + index, index * self._side + step)[axis]
            ends = (first, first + (self._side, 1)[axis])
            x, y = self._junctions[first]
            start = Pose(x, y, axis * math.pi / 2)
            length = lines[axis][step + 1] - lines[axis][step]
            corridor = Corridor(ends, start, length, widths[1 - axis, index])
            parts += self._add_corridor(rng, corridor, widths[axis, step : step + 2] / 2)
        self._walls = Surface.join(parts)
        chosen = rng.permutation(len(self._corridors))[:PLACES]
        self.places = {f"place {n + 1}": self._corridors[index] for n, index in enumerate(chosen)}

    @property
    def length(self) -> float:
        """Of all corridors, m."""
        return sum(corridor.length for corridor in self._corridors)

    def position_of(self, place: str) -> Array:
        corridor = self.places[place]
        return corridor.at(0.65 * corridor.length).position

    def world(self) -> World:
        """As it stands now."""
        pieces = [stand.piece for stand in self._stands if stand.piece]
        if self._is_solid:
            pieces = [_solid(piece) for piece in pieces]
        leaves = [
            _bare(box(door, 0.05, _FIRE_DOOR_WIDTH, 0, DOOR_HEIGHT), (0.7, 0.2, 0.2))
            for corridor, door in self._fire_doors.items()
            if corridor in self._shut
        ]
        return World(Surface.join([self._walls, *pieces, *leaves]))

    def tour(self) -> list[Stretch]:
        """Along every corridor: to and fro one way, and then the other."""
        grid = np.arange(self._side**2).reshape(self._side, -1)
        onward = grid[::-1, :: 1 if self._side % 2 == 0 else -1].T
        passes = [*grid, *onward]
        order = [*range(self._side), *range(self._side)]
        nodes = np.concatenate([row[:: (-1) ** n] for n, row in zip(order, passes, strict=True)])
        return [(smoothed(self._junctions[nodes], 0.1, sigma=4), self.places)]

    def leg(self, start: str, goal: str, robot: Array, rng: Generator) -> Scenario:
        self.change(rng, robot)
        return Scenario.clear(self.world(), resample(self.way(start, goal), 0.1), RIG.robot)

    def way(self, start: str, goal: str) -> Array:
        """The shortest polyline between two places, past no shut door."""
        spent, previous = shortest_path(self._links(), directed=False, return_predecessors=True)
        ends = self.position_of(start), self.position_of(goal)
        options = []
        for first, last in product(self._exits(start), self._exits(goal)):
            nodes = [first, *nodes_after(first, previous[last])]
            approaches = np.linalg.norm(self._junctions[[first, last]] - ends, axis=1)
            options.append((spent[first, last] + approaches.sum(), nodes))
        return np.vstack([ends[0], self._junctions[min(options)[1]], ends[1]])

    def change(self, rng: Generator, robot: Array) -> None:
        """Move some furniture, and shut other fire doors. Every place can still be reached."""
        for index, stand in enumerate(self._stands):
            is_far = math.dist(stand.middle.position, robot) > _UNCHANGED
            if is_far and rng.random() < _MOVED_SHARE:
                self._stands[index] = _refurnished(stand, rng, self._is_at_a_place(stand))
        for corridor, door in self._fire_doors.items():
            if math.dist(door.position, robot) > _UNCHANGED:
                self._shut.discard(corridor)
                if rng.random() < _SHUT_SHARE:
                    self._shut.add(corridor)
                    if np.isinf(shortest_path(self._links(), directed=False, indices=0)).any():
                        self._shut.discard(corridor)

    def _is_at_a_place(self, stand: _Stand) -> bool:
        gaps = (math.dist(stand.middle.position, self.position_of(name)) for name in self.places)
        return min(gaps) < _FURNITURE_SPACING * 0.7

    def _exits(self, place: str) -> tuple[int, ...]:
        """A fire door stands between a place and its corridor's first junction."""
        corridor = self.places[place]
        return corridor.ends[corridor in self._shut :]

    def _links(self) -> Array:
        lengths = np.zeros((len(self._junctions),) * 2)
        for corridor in set(self._corridors) - self._shut:
            lengths[corridor.ends] = corridor.length
        return lengths

    def _add_corridor(self, rng: Generator, corridor: Corridor, gaps: Array) -> list[Surface]:
        """`gaps` are half the widths of the two corridors that cross its ends."""
        self._corridors.append(corridor)
        first = gaps[0]
        last = corridor.length - gaps[1]
        paint = _bare if rng.random() < _BARE_SHARE else Surface.patterned
        walls = []
        leaves = []
        for side in (1, -1):
            middle = corridor.at((first + last) / 2, side * (corridor.width + WALL) / 2)
            walls.append(box(middle, last - first, WALL, 0, CEILING))
            alongs = first - 2 + rng.uniform(*_DOOR_SPACING, 8).cumsum()
            for along in alongs[alongs < last - 1]:
                door = corridor.at(along, side * corridor.width / 2)
                leaves.append(box(door, 0.9, 0.03, 0, DOOR_HEIGHT))
        if rng.random() < _FIRE_DOOR_SHARE:
            first += 2.5
            self._fire_doors[corridor] = corridor.at(first)
            jamb = (corridor.width - _FIRE_DOOR_WIDTH) / 2
            for side in (1, -1):
                middle = corridor.at(first, side * (corridor.width - jamb) / 2)
                walls.append(box(middle, WALL, jamb, 0, CEILING))
        for near, far in pairwise(np.arange(first + 1, last, _FURNITURE_SPACING)):
            stand = _Stand(corridor.at((near + far) / 2), corridor.width)
            self._stands.append(_refurnished(stand, rng, keeps_lane=True))
        return [
            paint(np.concatenate(walls), rng.uniform(0.7, 1, 3)),
            _bare(np.concatenate(leaves), rng.uniform(0.2, 0.55, 3)),
        ]


def _shell(lines: list[Array], widths: Array) -> list[Surface]:
    """The floor, the ceiling and the outer walls."""
    low = -widths[:, 0] / 2 - WALL / 2
    high = np.array([line[-1] for line in lines]) + widths[:, -1] / 2 + WALL / 2
    middle = Pose(*(low + high) / 2)
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1]), low])
    walls = [
        box(
            Pose(*(a + b) / 2)._replace(yaw=bearing_of(b - a)),
            math.dist(a, b),
            WALL / 2,
            0,
            CEILING,
        )
        for a, b in pairwise(corners)
    ]
    length, width = high - low
    return [
        _bare(box(middle, length, width, -0.1, 0), (0.5, 0.47, 0.45)),
        _bare(box(middle, length, width, CEILING, CEILING + 0.1), (1.0, 1.0, 1.0)),
        _bare(np.concatenate(walls), (0.85, 0.85, 0.85)),
    ]


def _refurnished(stand: _Stand, rng: Generator, keeps_lane: bool) -> _Stand:
    """With another piece, or none. Unless it keeps the lane free, it may stand in the way."""
    piece = random_piece(rng) @ rotation_about(2, rng.integers(4) * math.pi / 2).T
    reach = np.abs(piece[..., 1]).max()
    farthest = stand.width / 2 - reach
    nearest = reach + _LANE if keeps_lane else max(reach + _PASSAGE - stand.width / 2, 0)
    if rng.random() > _FURNISHED_SHARE or nearest > farthest:
        return replace(stand, piece=None)
    left = rng.choice([-1, 1]) * rng.triangular(nearest, farthest, farthest)
    pose = stand.middle.compose(Pose(rng.uniform(-0.6, 0.6), left))
    return replace(stand, piece=Surface.patterned(moved(piece, pose), rng.uniform(0.35, 0.9, 3)))


def _solid(piece: Surface) -> Surface:
    low, high = piece.triangles.min(axis=(0, 1)), piece.triangles.max(axis=(0, 1))
    if high[2] < RIG.robot.step_height:  # a mat
        return piece
    x, y, _ = (low + high) / 2
    length, width, _ = high - low
    return _bare(box(Pose(x, y), length, width, 0, max(high[2], RIG.robot.height)), (0.6, 0.6, 0.6))


def _bare(triangles: Array, colour: Array | tuple[float, ...]) -> Surface:
    """In one texel of the pattern. A texture of its own would be copied at each change."""
    surface = Surface.patterned(triangles, colour)
    return replace(surface, uv=np.zeros_like(surface.uv))
