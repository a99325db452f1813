"""Takes the body's wobble out of a frame, and finds the ground in it."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.mount import MAX_TILT, Mount, rotation_about
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Tracing
from pathlift_core.perception.ground import Ground
from pathlift_core.perception.ground_cells import DIRECTIONS, GroundCells
from pathlift_core.perception.ground_tracer import GroundTracer


def levelled(mount: Mount, points: Array) -> Mount:
    """As one frame's floor corrects it. `points` are (N, 3) readings by that mount, or NaN."""
    tilt = GroundCells.of(points, mount.position).wheel_plane(mount.position, MAX_TILT)
    return mount if tilt is None else _without_tilt(mount, tilt)


def _without_tilt(mount: Mount, tilt: Array) -> Mount:
    """To a milliradian, so that what follows from a mount can be kept for the next frames."""
    return _turned(mount, *(round(slope, 3) for slope in tilt.tolist()))


@lru_cache(maxsize=64)
def _turned(mount: Mount, along_x: float, along_y: float) -> Mount:
    correction = rotation_about(1, along_x) @ rotation_about(0, -along_y)
    return Mount.from_optical_pose(correction @ mount.rotation, (mount.x, mount.y, mount.z))


class GroundEstimator:
    def __init__(self, robot: Robot, max_tilt: float) -> None:
        self._robot = robot
        self._max_tilt = max_tilt  # rad
        self._usual_tilt = np.zeros(2)  # slopes along x and y: the mount's own error
        self._wobble = 0.0  # how far the tilt has lately been from that

    def estimate(
        self, frame: DepthFrame, points: Array, was_driveable: Callable[[Array], Array] | None
    ) -> tuple[Mount, Ground]:
        """The mount without the body's wobble, and the ground as that mount sees it.

        `points` are (N, 3) readings by the frame's own mount, or NaN. `was_driveable` says which of
        some places earlier frames have found a way to.
        """
        mount = frame.mount
        eye = mount.position
        cells = GroundCells.of(points, eye)
        tilt = cells.wheel_plane(eye, self._max_tilt)
        is_anchored = tilt is not None
        if tilt is None:
            tilt = self._usual_tilt
        else:
            departure = float(np.abs(tilt - self._usual_tilt).max())
            self._wobble = max(Tracing.WOBBLE_DECAY * self._wobble, departure)
            self._usual_tilt = self._usual_tilt + Tracing.TILT_GAIN * (tilt - self._usual_tilt)
        cells = cells.levelled(tilt)
        mount = _without_tilt(mount, tilt)

        # The slopes of a true horizontal, in that frame. With no attitude, the wheels stand level.
        horizontal = np.zeros(2)
        limit = math.tan(self._robot.max_slope) + Tracing.LEVEL
        if frame.attitude is not None:
            horizontal = np.tan([frame.attitude[1], -frame.attitude[0]]) - tilt
        elif not is_anchored:
            limit += self._wobble
        is_known = np.zeros(len(cells.ranges), bool)
        if was_driveable is not None:
            is_known = was_driveable(cells.offsets.T + eye[:2])
        tracer = GroundTracer(
            cells, horizontal @ DIRECTIONS, limit, self._robot.step_height, is_known
        )
        return mount, tracer.ground(eye, is_anchored)
