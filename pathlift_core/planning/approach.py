"""Repeats a station's approach, slowly. It waits for whatever is in the way. All in odom."""

import math

import numpy as np

from pathlift_core.geometry.paths import arc_lengths, points_at, progress_along
from pathlift_core.geometry.poses import Pose, bearing_of, wrap_angle
from pathlift_core.planning.scene import Scene
from pathlift_core.safety.lane import AHEAD, PLAY
from pathlift_core.types import Approach, Mode, Plan, Status

_LOOKAHEAD = 0.25  # m
_SPEEDS = (0.07, 0.15)  # m/s, at the end and well before it
_ASKEW = 0.5  # rad beyond which it first turns on the spot
_SHORT_STOP = 0.01  # m before a path's end, at which the tracker comes to rest


def along(approach: Approach, scene: Scene) -> Plan:
    """On the arc to a point a little ahead, which may lie beyond the end."""
    pose, sweeper = scene.pose, scene.sweeper
    if scene.intent.heading is not None:
        turn = wrap_angle(scene.intent.heading - pose.yaw)
        return scene.turn(turn, Status.DOCKING, least=0.01) or Plan.stop(Status.BLOCKED)

    line = approach.line
    last = line[-1] - points_at(line, arc_lengths(line)[-1] - PLAY)
    line = np.vstack([line, line[-1] + AHEAD * last / max(math.hypot(*last), 1e-9)])
    distances = arc_lengths(line)[:-1]
    done = progress_along(line, pose.position)
    left = distances[-1] - done + _SHORT_STOP
    if left <= _SHORT_STOP:
        return Plan.stop(Status.CONFIRMING)
    ahead = approach.poses[(distances > done + 2 * sweeper.margin) & (distances < done + AHEAD)]
    if scene.local_map.obstacles.gaps(sweeper.body, ahead).min(initial=1) < sweeper.margin - PLAY:
        return Plan.stop(Status.BLOCKED)

    front = pose._replace(yaw=pose.yaw + math.pi * approach.is_reverse)
    offset = math.dist(points_at(line, done), pose.position)
    target = front.to_body(points_at(line, done + _LOOKAHEAD + offset))
    bearing, distance = bearing_of(target), math.hypot(*target)
    if abs(bearing) > _ASKEW and (plan := scene.turn(bearing, Status.DOCKING)):
        return plan
    curvature = 2 * math.sin(bearing) / distance
    lengths = np.linspace(0, min(distance, left), 8).tolist()
    arc = np.array([Pose.advanced(front, one, curvature * one)[:2] for one in lengths])
    speed = min(float(np.interp(left, (0.1, 0.4), _SPEEDS)), scene.intent.max_speed)
    return Plan(Mode.DRIVE, Status.DOCKING, arc, max_speed=speed, is_reverse=approach.is_reverse)
