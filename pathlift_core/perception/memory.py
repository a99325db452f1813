"""What the robot has seen around it, in odom: obstacles as points, the floor, and what moves.

All sensors feed it. Two rules say what each may do:

- Cameras clear each other's obstacles. A scanner meets things that a camera misses, and passes
  over others, so it clears only its own, and only it does.
- On a robot with a camera, only cameras vouch for the floor. A scanner adds room to turn.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from pathlift_core.common.arrays import Array, lengths, to_complex, to_points
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.sensor_order import PAIRING_GAP
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.perception.constants import Memory, Tracking
from pathlift_core.perception.depth_camera import DepthCamera
from pathlift_core.perception.depth_scan import DepthScan
from pathlift_core.perception.floor_memory import FloorMemory
from pathlift_core.perception.local_map import DistanceField, LocalMap
from pathlift_core.perception.movers import MoverTracker
from pathlift_core.perception.obstacle_points import ObstaclePoints
from pathlift_core.perception.ray_scan import RayScan, SweepScan
from pathlift_core.perception.scan import Reading, Scan
from pathlift_core.perception.settings import PerceptionSettings


class ObstacleMemory:
    _main: tuple[Scan, Reading]  # what timed the last update

    def __init__(self, robot: Robot, settings: PerceptionSettings | None = None) -> None:
        self._robot = robot
        self._settings = settings = settings or PerceptionSettings()
        self._cameras: dict[str, DepthCamera] = defaultdict(partial(DepthCamera, robot, settings))
        self._floor = FloorMemory(robot.outline, settings)
        self._tracker = MoverTracker()
        self._filmed = ObstaclePoints(robot, settings)  # by all the cameras
        new_layer = partial(ObstaclePoints, robot, settings)
        self.scanners: dict[str, ObstaclePoints] = defaultdict(new_layer)  # by name
        self._latest: dict[str, tuple[Scan, Array]] = {}  # by sensor, with the places that it added
        self.sees_ahead = False  # At the last update, the sensors covered the lane ahead.
        self.places = np.empty((0, 2))  # of all obstacles, at the last update
        self.distant = np.empty((0, 2))  # coarse places of those that the robot has left behind

    def on_level_ground(self) -> Reading:
        """The first reading of the last update, as it would be if the ground were flat."""
        scan, reading = self._main
        return scan.on_level_ground() if isinstance(scan, DepthScan) else reading

    @property
    def has_camera(self) -> bool:
        return bool(self._cameras)

    def update(
        self, sensed: Reading | dict[str, Reading], pose: Pose, extra: Array | None = None
    ) -> LocalMap:
        """From one reading, or from several by their sensors' names. The first one times it.

        `extra` is (N, 2) body-frame obstacles, which hold for this update only.
        """
        readings = sensed if isinstance(sensed, dict) else {type(sensed).__name__: sensed}
        scans = [self._scan_of(*entry, pose) for entry in readings.items()]
        self._main = scans[0], readings[scans[0].sensor]
        stamp = scans[0].stamp
        others = (scan for name, (scan, _) in self._latest.items() if name not in readings)
        fresh = scans + [scan for scan in others if abs(scan.stamp - stamp) < PAIRING_GAP]

        # The sensors may share the lane ahead: each has its middle, or an edge, from some way on.
        lanes = {scan: scan.lane_starts() for scan in fresh if self._vouches(scan)}
        starts = reduce(np.minimum, lanes.values(), np.full(3, math.inf))
        self.sees_ahead = bool(starts.max() < math.inf)
        self._floor.follow(pose, stamp)
        self._floor.lay_strip(float(starts.max()), pose, self.places)
        for scan in scans:
            self._add(scan)
        self.places = self._all_places(fresh, pose, extra)
        is_crowded = any(scan.is_crowded and lanes[scan][0] < math.inf for scan in lanes)
        blind_range = min(float(starts[0]), self._settings.sight) + Memory.FLOOR_CELL / 2
        return self._local_map(fresh, is_crowded, blind_range)

    def add(self, sensor: str, reading: Reading, pose: Pose) -> None:
        """Between updates, from a sensor that keeps its own time."""
        self._add(self._scan_of(sensor, reading, pose))

    def add_returns(
        self, sensor: str, returns: Array, eye: Array, pose: Pose, stamp: float | None
    ) -> None:
        """The same for (N, 3) body-frame returns. With no stamp, they are not tracked."""
        scan = RayScan(sensor, returns, eye, pose, stamp or 0.0, self._robot, self._settings)
        self._add(scan, is_timed=stamp is not None)

    def shift(self, drift: Pose) -> None:
        """Move the obstacles, as odom has drifted by this."""
        for layer in (self._filmed, *self.scanners.values()):
            layer.points[:, :2] = drift.to_world(layer.points[:, :2])
        self._tracker.shift(drift)

    def start_again(self) -> None:
        """The robot has backed to here. It gets a strip ahead on trust, as wide as it turns."""
        self._floor.allow_strip(Footprint(self._robot.outline.outer_radius + Memory.FLOOR_CELL))

    def has_failed(self, sensor: str) -> None:
        """Its last scan does not stand for the present."""
        self._latest.pop(sensor, None)

    def _scan_of(self, sensor: str, reading: Reading, pose: Pose) -> Scan:
        if isinstance(reading, PlanarScan):
            return SweepScan(sensor, reading, pose, self._robot, self._settings)
        if not self._cameras:  # What a scanner has vouched for does not hold beside a camera.
            self._floor = FloorMemory(self._robot.outline, self._settings)
        return self._cameras[sensor].scan(sensor, reading, pose, self._floor)

    def _vouches(self, scan: Scan) -> bool:
        return scan.sees_floor or (isinstance(scan, SweepScan) and not self._cameras)

    def _add(self, scan: Scan, is_timed: bool = True) -> None:
        self._floor.centre_on(scan.pose)
        if self._vouches(scan):
            self._floor.add(scan, self.places)
        self._tracker.lost_while_nearing = []
        if self._settings.predict and is_timed:
            self._tracker.update(scan, self._was_free)
        for points in (self._filmed, *self.scanners.values()):
            points.drop_tracks(self._tracker.moving_numbers)
        layer = self._filmed if scan.sees_floor else self.scanners[scan.sensor]
        added, left_behind = layer.update(scan, self._floor, self._tracker, self._vouches(scan))
        self._latest[scan.sensor] = (scan, added)
        if len(left_behind):
            cell = 2 * Memory.FLOOR_CELL
            cells = np.rint(np.concatenate([self.distant, left_behind]) / cell)
            distant = cell * to_points(np.unique(to_complex(cells)))
            self.distant = distant[lengths(distant - scan.pose.position) < Memory.DISTANT]

    def _was_free(self, points: Array) -> bool:
        """A table's leg has seen floor all round it too, but is remembered."""
        low = points[points[:, 2] < self._robot.height, :2]
        if not len(low) or self._floor.is_well_seen(low).mean() <= 0.5:
            return False
        return bool(lengths(self.places - low.mean(axis=0)).min(initial=np.inf) > Tracking.RADIUS)

    def _local_map(self, fresh: Sequence[Scan], is_crowded: bool, blind_range: float) -> LocalMap:
        pose, stamp = fresh[0].pose, fresh[0].stamp
        far = self._robot.outline.outer_radius + Memory.WIDEST_GAP
        scanners = [scan for scan in fresh if not self._vouches(scan)]
        unseen, unseeable, assumed = self._floor.fields(blind_range, far, scanners)
        return LocalMap(
            pose,
            stamp,
            is_crowded,
            blind_range,
            obstacles=DistanceField.from_points(self.places, pose.position, far),
            unseen=unseen,
            unseeable=unseeable,
            assumed=assumed,
            places=self.places,
            distant=self.distant,
            movers=self._tracker.movers(stamp),
            trail=self._floor.trail,
        )

    def _all_places(self, fresh: Sequence[Scan], pose: Pose, extra: Array | None) -> Array:
        layers = [self._filmed.points[:, :2]]
        cameras = [scan for scan in fresh if isinstance(scan, DepthScan)]
        if len(cameras) > 1:  # What one of them sees counts, though the next sees through it.
            layers += [self._latest[scan.sensor][1] for scan in cameras]
        for scanner in self.scanners.values():
            points = scanner.points
            for scan in cameras:  # A scanner sees a ramp as a wall.
                ground = scan.ground.height_at(scan.pose.to_body(points[:, :2]))
                is_ramp = (ground > 0) & (np.abs(points[:, 2] - ground) < self._robot.step_height)
                points = points[~is_ramp]
            layers.append(points[:, :2])
        if extra is not None:
            layers.append(pose.to_world(extra))
        return np.concatenate(layers)
