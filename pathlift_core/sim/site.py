"""Where a robot patrols: a campus, or places in someone else's building."""

from collections.abc import Collection
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, resample
from pathlift_core.sim.missions import RIG, any_route, way_across
from pathlift_core.sim.scenario import Scenario, draw_route, grid_planner_for, obstruct
from pathlift_core.sim.world import World

_PLACES = 8
_BRANCH_LENGTHS = (10.0, 40.0)  # m
_APART = 3.0  # m from a place to the way to any other
_BOX_SPACING = 15.0  # m of a leg for each box on it
_ATTEMPTS = 200

Stretch = tuple[Array, Collection[str]]  # a polyline to teach, and the places to name along it


class Site(Protocol):
    @property
    def places(self) -> Collection[str]: ...

    def position_of(self, place: str) -> Array: ...

    def world(self) -> World: ...

    def tour(self) -> list[Stretch]: ...

    def leg(self, start: str, goal: str, robot: Array, rng: Generator) -> Scenario:
        """The way between two places, after whatever has changed since the last leg."""


class Premises:
    """Places at the ends of ways that branch from one spot. Boxes come and go on them."""

    def __init__(self, world: World, rng: Generator) -> None:
        self._world = world
        ways = grid_planner_for(world, RIG.robot)
        fork = any_route(world, rng)[-1]
        branches: list[Array] = []
        for _ in range(_ATTEMPTS):
            inward = draw_route(rng, ways, None, _BRANCH_LENGTHS, end=fork)
            if inward is None:
                continue
            if all(_are_apart(inward[::-1], one) for one in branches):
                branches.append(inward[::-1])
            if len(branches) == _PLACES:
                break
        if len(branches) < 2:
            raise ValueError("found no two places to patrol: the world is too small")
        self.places = {f"place {n}": branch for n, branch in enumerate(branches, 1)}

    def position_of(self, place: str) -> Array:
        return self.places[place][-1]

    def world(self) -> World:
        return self._world

    def tour(self) -> list[Stretch]:
        names = list(self.places)
        starts = [names[-1], *names[:-1]]
        return [(self._way(start, goal), [goal]) for start, goal in zip(starts, names, strict=True)]

    def leg(self, start: str, goal: str, robot: Array, rng: Generator) -> Scenario:
        way = self._way(start, goal)
        boxes = rng.poisson(arc_lengths(way)[-1] / _BOX_SPACING)
        return obstruct(rng, RIG.robot, self._world, way, boxes)

    def _way(self, start: str, goal: str) -> Array:
        return resample(way_across(self.places[start], self.places[goal]), 0.1)


def _are_apart(one: Array, other: Array) -> bool:
    gaps = [KDTree(one).query(other[-1])[0], KDTree(other).query(one[-1])[0]]
    return bool(np.min(gaps) > _APART)
