"""Gazebo's world as the tests know it, and a person who drives in it."""

import math

import numpy as np
from geometry_msgs.msg import Twist
from system.harness import DRIVE_PATIENCE

from pathlift_core.geometry.conversions import pose_from
from pathlift_core.geometry.paths import points_at, progress_along
from pathlift_core.geometry.poses import bearing_of
from pathlift_ros.conversions.messages import twist_message

OBSTACLES = np.array([(1.9, 0.15, 0.2, 0.2), (5.7, 0.3, 0.2, 0.2)])  # centres and half sizes
WALLS = np.array(
    [(4, -1.35, 0.05, 1.15), (4, 1.9, 0.05, 0.6), (4, 2.5, 5, 0.05), (4, -2.5, 5, 0.05)]
)
CHARGER = np.array([(-0.85, 1.5, 0.1, 0.15)])
BODY_RADIUS = 0.29  # m, with the wheels


def poses_of(messages):
    return [pose_from(m.pose.pose.position, m.pose.pose.orientation) for m in messages]


def trail_of(messages):
    return np.array([pose.position for pose in poses_of(messages)])


def steer_along(way, user, truth, joystick):
    """As a person with a joystick would, to a stop at its end."""

    def steer():
        (pose,) = poses_of(truth[-1:])
        target = points_at(way, progress_along(way, pose.position) + 0.7)
        is_there = math.dist(pose.position, way[-1]) < 0.1
        bearing = bearing_of(pose.to_body(target))
        command = twist_message(
            0.4 * (abs(bearing) < 0.8), float(np.clip(1.5 * bearing, -0.8, 0.8))
        )
        joystick.publish(Twist() if is_there else command)
        return is_there

    user.until(steer, DRIVE_PATIENCE)
    user.pause(2)


def least_gap(trail, boxes):
    outside = np.abs(trail[:, None] - boxes[:, :2]) - boxes[:, 2:]
    return np.linalg.norm(outside.clip(min=0), axis=-1).min() - BODY_RADIUS
