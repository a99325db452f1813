"""A route taught in an empty world, and the obstacles then placed on it (§4.2.1)."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.paths import arc_lengths, points_at
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.buildings import generate_building
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.grid_planner import GridPlanner
from pathlift_core.sim.surface import Surface, box, cylinder
from pathlift_core.sim.world import World

ROUTE_LENGTHS = (10.0, 20.0)  # m
OBSTACLE_COUNTS = (2, 4)
OBSTACLE_WIDTHS = (0.2, 0.5)  # m
OBSTACLE_HEIGHTS = (0.25, 0.5, 1.2)  # m
OBSTACLE_SCATTER = 0.2  # m, standard deviation across the route
DETOUR_REACH = 1.1  # m from the route, within which a way round exists
MARGIN = 0.1  # m beyond the robot's radius, on the route and on that way round
_ATTEMPTS = 200


class Split(IntEnum):
    """Separate streams of worlds: what is trained or tuned on is never benchmarked on."""

    TRAINING = 1
    TUNING = 2
    BENCHMARK = 3
    HELD_OUT = 4

    def rng(self, *seeds: int) -> Generator:
        return np.random.default_rng([self.value, *seeds])


@dataclass(frozen=True)
class Scenario:
    taught_world: World
    route: Array  # polyline
    obstacles: Array  # (N, 2) centres
    world: World  # with the obstacles
    plan: FloorPlan  # of `world`

    @classmethod
    def clear(cls, world: World, route: Array, robot: Robot) -> "Scenario":
        """With no obstacles."""
        return cls(world, route, np.empty((0, 2)), world, FloorPlan(world, robot, around=route))

    @property
    def length(self) -> float:
        return float(arc_lengths(self.route)[-1])


def pose_along(route: Array, distance: float) -> Pose:
    """The pose of a robot that follows the route."""
    behind, here, ahead = points_at(route, distance + np.array([-0.2, 0, 0.2]))
    return Pose(float(here[0]), float(here[1]), bearing_of(ahead - behind))


def make_scenario(
    rng: Generator,
    robot: Robot,
    world: World | None = None,
    route_lengths: tuple[float, float] = ROUTE_LENGTHS,
) -> Scenario:
    """Teach a route and obstruct it, in `world` or else in a newly generated building."""
    for _ in range(_ATTEMPTS):
        taught = world or generate_building(rng)
        route = draw_route(rng, grid_planner_for(taught, robot), taught.doors, route_lengths)
        if route is None:
            continue
        count = int(rng.integers(*OBSTACLE_COUNTS, endpoint=True))
        scenario = obstruct(rng, robot, taught, route, count)
        if len(scenario.obstacles) == count:
            return scenario
    raise ValueError(
        f"found no route of {route_lengths[0]:g} to {route_lengths[1]:g} m with room for obstacles"
        f" and a robot of radius {robot.outline.outer_radius:g} m:"
        " the world is too small, or on its side"
    )


@lru_cache(maxsize=3)
def grid_planner_for(world: World, robot: Robot) -> GridPlanner:
    return GridPlanner(FloorPlan(world, robot), robot.outline.outer_radius + MARGIN)


def draw_route(
    rng: Generator,
    ways: GridPlanner,
    doors: Array | None,
    lengths: tuple[float, float],
    end: Array | None = None,
) -> Array | None:
    """A polyline to `end`, or to anywhere, through one of `doors` if they are known."""
    roomy = ways.clearance >= ways.clearance.min(initial=np.inf) + 0.25
    if not roomy.any():
        return None
    end = rng.choice(ways.points[roomy]) if end is None else end
    to_goal = ways.to(end, max_cost=1.5 * lengths[1])
    starts = ways.points[roomy & (to_goal.cost >= lengths[0]) & np.isfinite(to_goal.cost)]
    for start in rng.permutation(starts)[:10]:
        route = to_goal.start_at(start)
        if route is None or not lengths[0] <= arc_lengths(route)[-1] <= lengths[1]:
            continue
        if doors is None or np.linalg.norm(route[:, None] - doors, axis=-1).min() < 0.3:
            return route
    return None


def obstruct(rng: Generator, robot: Robot, taught: World, route: Array, count: int) -> Scenario:
    """Add up to `count` obstacles one by one, drawing again whenever one leaves no way round."""
    length = arc_lengths(route)[-1]
    world = taught
    centres = np.empty((0, 2))
    for _ in range(6 * count):
        on_route = pose_along(route, rng.uniform(min(1.5, length / 2), max(length - 1, length / 2)))
        centre = on_route.to_world(np.array([0, rng.normal(0, OBSTACLE_SCATTER)]))
        if (np.linalg.norm(centres - centre, axis=1) < OBSTACLE_WIDTHS[1]).any():
            continue
        pose = Pose(centre[0], centre[1], rng.uniform(0, math.tau))
        width = rng.uniform(*OBSTACLE_WIDTHS)
        height = rng.choice(OBSTACLE_HEIGHTS)
        is_box = rng.random() < 0.5
        shape = box(pose, width, width, 0, height) if is_box else cylinder(pose, width, 0, height)
        obstructed = world.with_added(Surface.patterned(shape, (1.0, 0.5, 0.15)))
        plan = FloorPlan(obstructed, robot, around=route)
        if way_round(plan, route, robot.outline.outer_radius + MARGIN) is None:
            continue
        world = obstructed
        centres = np.vstack([centres, centre])
        if len(centres) == count:
            return Scenario(taught, route, centres, world, plan)
    return Scenario(taught, route, centres, world, FloorPlan(world, robot, around=route))


def way_round(plan: FloorPlan, route: Array, clearance: float) -> Array | None:
    if plan.clearance_at(route[[0, -1]]).min() < clearance + 0.05:
        return None
    return GridPlanner(plan, clearance, route, DETOUR_REACH).to(route[-1]).start_at(route[0])
