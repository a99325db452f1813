"""The body's size as further numbers of each prior token. It is not in the paper."""

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.robot import Robot
from pathlift_core.lift.free_space import OBSTACLE_HEIGHTS

USUAL_BODY = Robot(radius=0.3, height=OBSTACLE_HEIGHTS[1])  # of weights that are told no other
BODY_SIZE = 2  # numbers
_UNITS = np.array([0.1, 1.0])  # m


def body_offsets(robot: Robot) -> Array:
    """By how many metres its half width and its height exceed the usual body's."""
    half_width = np.abs(robot.outline.border[:, 1]).max()
    return np.array([half_width - USUAL_BODY.radius, min(robot.height - USUAL_BODY.height, 0)])


def with_body(priors: Array, offsets: Array) -> Array:
    """Append (..., 2) offsets to (..., P, H, 12) prior tokens."""
    extra = np.broadcast_to(offsets[..., None, None, :] / _UNITS, (*priors.shape[:-1], BODY_SIZE))
    return np.concatenate([priors, extra], axis=-1, dtype=np.float32)
