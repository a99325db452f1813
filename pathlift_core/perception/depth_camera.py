"""What is carried from one of a camera's frames to the next."""

import math
from collections import deque

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Readings, Tracing
from pathlift_core.perception.depth_scan import DepthScan
from pathlift_core.perception.floor_memory import FloorMemory
from pathlift_core.perception.ground_estimator import GroundEstimator
from pathlift_core.perception.settings import PerceptionSettings


class DepthCamera:
    def __init__(self, robot: Robot, settings: PerceptionSettings) -> None:
        self._robot = robot
        self._settings = settings
        self._ground = GroundEstimator(robot, settings.max_tilt)
        self._ramp_seen_at = np.full(2, math.inf)
        self._earlier: deque[DepthScan] = deque(maxlen=Readings.EARLIER)

    def scan(self, sensor: str, frame: DepthFrame, pose: Pose, floor: FloorMemory) -> DepthScan:
        """A short ramp can lie wholly below the view. The floor past it was seen before."""

        def was_driveable(places: Array) -> Array:
            return floor.is_well_seen(pose.to_world(places))

        is_at_a_ramp = math.dist(pose.position, self._ramp_seen_at) < self._settings.sight
        witness = was_driveable if is_at_a_ramp else None
        scan = DepthScan(frame, self._robot, self._ground, self._settings, witness, sensor, pose)
        scan.disbelieve_mirror_images(self._earlier)
        if scan.ground.has_ramp:
            self._ramp_seen_at = pose.position
        if not self._earlier or math.dist(self._earlier[-1].pose[:2], pose[:2]) > Tracing.RING:
            self._earlier.append(scan)
        return scan
