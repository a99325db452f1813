"""A drive as on a real floor: the body tilts and wobbles, and commands take effect late."""

import math
from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.geometry.mount import Mount, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.depth_cameras import lost_to_gloss, with_flying_pixels
from pathlift_core.sim.hazard import Hazard
from pathlift_core.sim.missions import MissionSimulation
from pathlift_core.sim.scenario import pose_along
from pathlift_core.sim.sensors import PlanarScanner, rays_in_world
from pathlift_core.sim.simulation import TICK, Outcome, Rig, Simulation
from pathlift_core.sim.surface import Surface, cylinder
from pathlift_core.sim.world import Hits, World
from pathlift_core.types import Observation

DEPTH_PERIOD = 0.1  # s
LATENCY = 0.2  # s from a frame to the wheels
_WOBBLE_RATES = np.array([1.1, 1.7])  # Hz, of roll and pitch
_AT_THE_DOOR = 2.0  # m
LIDAR = PlanarScanner(beams=720)


class HazardSimulation(Simulation):
    """The robot has no colour camera."""

    def __init__(self, hazard: Hazard, seed: int) -> None:
        self.hazard = hazard
        self.extra_time = hazard.extra_time
        self.met: HazardSimulation | None = None  # a second robot's
        if hazard.taught:
            self.goal_radius = MissionSimulation.goal_radius
        self._floor_faces = len(hazard.terrain.triangles())
        rig = Rig(hazard.robot, hazard.mount, *hazard.camera, DEPTH_PERIOD)
        super().__init__(hazard.scenario, rig, seed)

    def reset(self) -> None:
        super().reset()
        hazard = self.hazard
        self.people.everyone = deepcopy(list(hazard.walkers))
        self.scenario = hazard.door.shut if hazard.door else hazard.scenario
        self.opens_at = math.inf  # s, when the door does
        self._further_rng = np.random.default_rng([self.seed, 1])
        self._shown: tuple[object, World] | None = None
        self._hits: dict[Mount, tuple[object, Array, Array, Hits]] = {}

    def tick(self) -> None:
        super().tick()
        robot, pose, door = self.rig.robot, self.base.true_pose, self.hazard.door
        if self.hazard.terrain.has_fallen(pose, robot.outline, robot.step_height):
            self.contact = Outcome.FELL
        if self.met:
            apart = math.dist(pose.position, self.met.base.true_pose.position)
            if apart < robot.radius + self.met.rig.robot.radius:
                self.contact = Outcome.CONTACT
        if door and door.x - pose.x < _AT_THE_DOOR:
            self.opens_at = min(self.opens_at, self.time + door.wait)
        if self.time >= self.opens_at:
            self.scenario = self.hazard.scenario

    def observe(self, with_colour: bool = False) -> Observation:
        hazard = self.hazard
        depth = self._with_attitude(self.depth()) if hazard.has_camera else None
        scan = self._scan(hazard.scanner) if hazard.scanner else None
        others = tuple(map(self._further_depth, hazard.further_cameras))
        odometry = self.base.odometry
        return Observation(pose=odometry, stamp=self.time, depth=depth, scan=scan, others=others)

    @property
    def measured_velocity(self) -> tuple[float, float] | None:
        return self.base.velocity if self.hazard.tells_velocity else None

    def stance(self) -> tuple[float, float, float]:
        """The body's true height, roll and pitch."""
        height, *angles = self.hazard.terrain.stance(self.base.true_pose, self.rig.robot.outline)
        wobble = self.hazard.wobble * np.sin(math.tau * _WOBBLE_RATES * self.time)
        roll, pitch = (angles + wobble).tolist()
        return height, roll, pitch

    def world(self) -> World:
        """It is built again only when something has moved."""
        world = self.hazard.world or self.scenario.world
        met = self.met and self.met.base.true_pose
        state = (world, met, [tuple(person.position) for person in self.people.everyone])
        if self._shown is None or self._shown[0] != state:
            if self.people.everyone:
                world = world.with_added(self.people.surface())
            if met:
                body = cylinder(met, 2 * self.rig.robot.radius, 0, self.rig.robot.height)
                world = world.with_added(Surface.plain(body, (0.3, 0.3, 0.3)))
            self._shown = (state, world)
        return self._shown[1]

    def _new_base(self, rng: Generator) -> Base:
        hazard = self.hazard
        start = hazard.start or pose_along(self.scenario.route, 0)
        delay = round(LATENCY / TICK)
        return Base(self.rig.robot, start, benchmark_errors(rng), delay, hazard.motors)

    def _further_depth(self, mount: Mount) -> DepthFrame:
        depth = self._read(self.world(), self.base.true_pose, mount, self._further_rng)
        frame = DepthFrame(depth, self.rig.depth_camera, mount, self.time)
        if self.people.everyone:
            self.people.note_seen(frame.points(), self.time, self.base.true_pose)
        return self._with_attitude(frame)

    def _with_attitude(self, frame: DepthFrame) -> DepthFrame:
        return replace(frame, attitude=self.stance()[1:]) if self.hazard.tells_attitude else frame

    def _cast(
        self, world: World, pose: Pose, mount: Mount, optical_rays: Array
    ) -> tuple[Array, Array, Hits]:
        """The rays' origin, directions and hits. They are kept until something moves."""
        state = (world, pose, self.stance())
        if self._hits.get(mount, (None,))[0] != state:
            height, roll, pitch = state[2]
            body = rotation_about(1, pitch) @ rotation_about(0, roll)
            x, y, z = (body @ mount.position).tolist()
            tilted = Mount.from_optical_pose(body @ mount.rotation, (x, y, z + height))
            origin, rays = rays_in_world(pose, tilted, optical_rays)
            self._hits[mount] = (state, origin, rays, world.cast(origin, rays))
        return self._hits[mount][1:]

    def _depth(self, world: World, pose: Pose) -> Array:
        return self._read(world, pose, self.hazard.mount, self.depth_rng)

    def _read(self, world: World, pose: Pose, mount: Mount, rng: Generator) -> Array:
        hazard = self.hazard
        camera, faults = hazard.camera
        origin, rays, hits = self._cast(world, pose, mount, camera.depth_rays().reshape(-1, 3))
        is_floor = (hits.face >= 0) & (hits.face < self._floor_faces)
        is_lost = (hits.face >= hazard.black.start) & (hits.face < hazard.black.stop)
        if hazard.is_glossy:
            is_lost |= is_floor & lost_to_gloss(hits, camera, rays, rng)
        true = hits.distance
        if hazard.lamps:
            true = hazard.lamps.mirrored(true, is_floor, origin, rays)
        true = true.reshape(camera.height, camera.width)
        depth = faults.apply(with_flying_pixels(true, rng), rng)
        depth[is_lost.reshape(depth.shape) | (true < faults.min_range)] = np.nan
        return depth

    def _scan(self, mount: Mount) -> PlanarScan:
        pose = self.base.true_pose
        hits = self._cast(self.world(), pose, mount, LIDAR.rays())[2]
        scan = LIDAR.reading(hits, mount, self.time, self._further_rng)
        if self.people.everyone:
            self.people.note_seen(scan.points(), self.time, pose)
        return scan
