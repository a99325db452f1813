"""The last word on every motion. It keeps no state, and can only shorten, slow or stop a plan."""

import math
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array, to_complex
from pathlift_core.geometry.paths import arc_lengths, points_at
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.local_map import LocalMap
from pathlift_core.safety.settings import GuardSettings
from pathlift_core.safety.sweep import CHECK_STEP, Sweep, Sweeper
from pathlift_core.types import Mode, Plan, Status

ROOMY = 0.2  # m of spare gap at which the robot keeps a brisk speed
BRISK = 0.5  # m/s; a faster robot needs that much more gap, and slows for bends
_FORESIGHT = 0.4  # m before a tight place at which it has slowed, and over which a bend counts
_STRAYING = 1 / 3  # share of the margin that the tracker may use


def check(
    plan: Plan, local_map: LocalMap, robot: Robot, settings: GuardSettings, speed: float = 0.0
) -> Plan:
    """As much of the plan as is safe. `speed` is how fast the robot goes forward now, in m/s.

    The plan's `max_speed` must hold every limit already: people are judged at the speed that is
    returned.
    """
    if plan.mode == Mode.STOP:
        return plan
    if local_map.is_crowded:
        return Plan.stop(Status.TOO_CLOSE)
    sweeper = Sweeper(local_map, robot.outline, settings.margin)
    if plan.mode == Mode.TURN:
        return _checked_turn(plan, sweeper, robot.stopping_distance(speed))
    if local_map.is_blinded and not plan.is_reverse:
        return Plan.stop(Status.NO_DEPTH)
    if not (np.isfinite(plan.path).all() and math.dist(plan.path[0], local_map.pose[:2]) < 1e-3):
        return Plan.stop(Status.BAD_PLAN)
    sweep = sweeper.along(plan.path, plan.is_reverse)
    if not sweep.safe_length > 0:
        return Plan.stop(Status.BLOCKED)
    max_speed = min(plan.max_speed, top_speed(sweep, local_map, robot, settings))
    if _meets_someone(sweep, max_speed, local_map, robot):
        return Plan.stop(Status.YIELDING)
    path, room = _safe_part(plan.path, sweep)
    leeway = room + _STRAYING * np.clip(sweeper.present_gap, 0, settings.margin)
    return replace(plan, path=path, leeway=leeway, max_speed=max_speed)


def top_speed(sweep: Sweep, local_map: LocalMap, robot: Robot, settings: GuardSettings) -> float:
    """From which the robot can slow in time for each tight place, bend and floor on trust."""
    slowest = settings.slow_pace * min(robot.max_speed, BRISK)
    roomy = ROOMY * max(robot.max_speed / BRISK, 1)
    speeds = np.interp(sweep.spare, (0, roomy), (slowest, robot.max_speed))
    speeds[local_map.assumed.is_marked(sweep.poses)] = slowest
    if robot.max_speed > BRISK:
        yaws = sweep.poses[:, 2]
        bends = np.abs(np.interp(sweep.along + _FORESIGHT, sweep.along, yaws) - yaws)
        cornering = 0.7 * robot.max_turn_rate * _FORESIGHT / np.maximum(bends, 1e-6)
        speeds = np.minimum(speeds, np.maximum(cornering, BRISK))
    spare_way = np.maximum(sweep.along - _FORESIGHT, 0)
    return float(np.hypot(speeds, robot.stopping_speed(spare_way)).min())


def _checked_turn(plan: Plan, sweeper: Sweeper, coasting: float) -> Plan:
    """A robot that still rolls turns both here and `coasting` metres on."""
    body = sweeper.body
    pose = sweeper.local_map.pose
    if not math.isfinite(plan.heading):
        return Plan.stop(Status.BAD_PLAN)
    for mover in sweeper.local_map.movers if body.swing else ():
        if math.dist(mover.position, pose.position) < body.swing + sweeper.margin + mover.radius:
            return Plan.stop(Status.YIELDING)
    turn = sweeper.free_turn(wrap_angle(plan.heading - pose.yaw))
    if body.swing and coasting > CHECK_STEP:
        turn = sweeper.free_turn(turn, pose.advanced(coasting, 0))
    if not turn and plan.heading != pose.yaw:
        return Plan.stop(Status.BLOCKED)
    return replace(plan, heading=wrap_angle(pose.yaw + turn))


def _meets_someone(sweep: Sweep, speed: float, local_map: LocalMap, robot: Robot) -> bool:
    """Whether it would drive into someone before it could stop, if they go on or if they halt."""
    if not local_map.movers:
        return False
    times = np.linspace(0, robot.latency + speed / robot.braking, 8)
    places = to_complex(sweep.poses[:, :2])
    ahead = np.minimum(speed * times, sweep.safe_length)
    here = np.interp(ahead, sweep.along, places)
    steps = np.interp(ahead + CHECK_STEP, sweep.along, places) - here
    for mover in local_map.movers:
        offsets = complex(*mover.position) + np.outer((0, complex(*mover.velocity)), times) - here
        is_touching = np.abs(offsets) < robot.outline.outer_radius + mover.radius
        if (is_touching & ((offsets * steps.conj()).real > 0)).any():
            return True
    return False


def _safe_part(polyline: Array, sweep: Sweep) -> tuple[Array, Array]:
    """That much of the polyline, and the least room near each of its points."""
    vertices = arc_lengths(polyline)
    if sweep.safe_length < sweep.length:
        vertices = np.append(vertices[vertices < sweep.safe_length], sweep.safe_length)
        polyline = points_at(polyline, vertices)
    safe = slice(sweep.last_safe + 1)
    middles = np.append(-1, (vertices[1:] + vertices[:-1]) / 2)
    firsts = np.searchsorted(sweep.along[safe], middles).clip(max=sweep.last_safe)
    return polyline, np.minimum.reduceat(sweep.room[safe], firsts).clip(min=0)
