"""The planner as an expert. It is shown every obstacle, hidden ones too, and the true line.

So its costs are those that judge a lifted path: clearance, unseen floor, the line and turns.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points
from pathlift_core.geometry.paths import (
    arc_lengths,
    canonicalise,
    points_at,
    progress_fractions,
)
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import DistanceField, LocalMap
from pathlift_core.planner import PlannerSettings
from pathlift_core.planning.intent import Intent
from pathlift_core.planning.progress import ProgressClock
from pathlift_core.planning.scene import Hindsight, Scene, Way
from pathlift_core.safety.check import ROOMY
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import CHECK_STEP, Sweeper
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.train.expert import EXPERT_REACH

_SETTINGS = GuardSettings(reach=2.2)  # It looks past the path's end, and so begins to turn in time.
_NEAR = 4.0  # m within which obstacles count
_POINTS = 30  # of a way, as it is smoothed
_BENDS = (1.0, 0.6, 0.35, 0.2)  # shares of the gentlest bend, which are tried in turn


class PlannerExpert:
    def __init__(self, plan: FloorPlan, robot: Robot, bend: float) -> None:
        """Where there is room, it spreads each turn over about `bend` metres."""
        self._robot = robot
        self._bend = bend
        starts, ends = to_complex(plan.outline).T
        counts = 2 + (np.abs(ends - starts) / CHECK_STEP).astype(int)
        edges = (np.linspace(*edge) for edge in zip(starts, ends, counts, strict=True))
        self._obstacles = to_points(np.unique(np.concatenate([[], *edges]).round(2)))

    def obstacles_near(self, pose: Pose) -> Array:
        return np.asarray(self._obstacles[lengths(self._obstacles - pose.position) < _NEAR])

    def path(self, seen: LocalMap, obstacles: Array, line: Array) -> Array:
        """(24, 2) in the body frame. `line` is a polyline from the robot on. Odom is the world."""
        pose = seen.pose
        field = DistanceField.from_points(obstacles, pose.position, seen.obstacles.far)
        truth = replace(seen, obstacles=field, places=obstacles)
        sweeper = Sweeper(truth, self._robot.outline, _SETTINGS.margin)
        intent = Intent(canonicalise(pose.to_body(line[1:]))[None], 0.0, line=line)
        turn_angle = PlannerSettings().turn_angle
        way = Scene(sweeper, intent, _SETTINGS, turn_angle, ProgressClock(), Hindsight()).way
        if way is None:  # It stops short.
            polyline, length = line, max(sweeper.along(line).safe_length - ROOMY, CHECK_STEP)
        else:
            polyline = self._smoothest(way, sweeper)
            length = min(arc_lengths(polyline)[-1], EXPERT_REACH)
        return pose.to_body(points_at(polyline, length * progress_fractions()))

    def _smoothest(self, way: Way, sweeper: Sweeper) -> Array:
        """Of the curves along it that set off straight ahead, and have as much room as it has."""
        pose = sweeper.local_map.pose
        step = way.sweep.length / _POINTS
        points = pose.to_body(points_at(way.polyline, step * np.arange(1, _POINTS + 1)))
        for share in _BENDS if self._bend and step else ():
            stiffness = (share * self._bend / step) ** 4 / 4
            curve = pose.to_world(_stiffened(points, step, stiffness))
            sweep = sweeper.along(curve)
            spare = np.interp(sweep.along, way.sweep.along, way.sweep.spare.clip(max=ROOMY))
            is_as_seen = sweep.safe_length >= min(way.sweep.safe_length - 2 * step, 1.0)
            if is_as_seen and sweep.is_clear and (sweep.spare > spare - CHECK_STEP).all():
                return curve
        return way.polyline


def _stiffened(points: Array, step: float, stiffness: float) -> Array:
    """The polyline nearest to them, for its squared bends, that leaves the origin along x."""
    bends = _second_differences()
    behind = np.array([(-step, 0), (0, 0)])
    free = bends[:, 2:]
    pull = points - stiffness * free.T @ bends[:, :2] @ behind
    curve = np.linalg.solve(np.eye(_POINTS) + stiffness * free.T @ free, pull)
    return np.vstack([behind[1], curve])


@cache
def _second_differences() -> Array:
    return np.diff(np.eye(_POINTS + 2), 2, axis=0)
