"""A drive as on a real floor: the body tilts and wobbles, and commands take effect late."""

import math
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.mount import Mount, rotation_about
from pathlift_core.geometry.poses import Pose, unit_vector
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.base import Base, benchmark_errors
from pathlift_core.sim.depth_cameras import D435, DepthCamera, lost_to_gloss, with_flying_pixels
from pathlift_core.sim.people import Person
from pathlift_core.sim.scenario import Scenario, pose_along
from pathlift_core.sim.sensors import rays_in_world
from pathlift_core.sim.simulation import TICK, Outcome, Rig, Simulation
from pathlift_core.sim.terrain import Terrain
from pathlift_core.sim.world import World

DEPTH_PERIOD = 0.1  # s
LATENCY = 0.2  # s from a frame to the wheels
_WOBBLE_RATES = np.array([1.1, 1.7])  # Hz, of roll and pitch
_IN_VIEW = 0.5  # s for which the robot must have seen someone, to be at fault
_LATELY = 4.0  # s before the contact, within which that counts
_MOVING = 0.05  # m/s


@dataclass(frozen=True)
class Hazard:
    """One trial. Contact is judged in `scenario`, where all stands at z = 0."""

    scenario: Scenario
    robot: Robot
    mount: Mount = field(default_factory=lambda: Mount(z=0.4))
    camera: DepthCamera = D435
    terrain: Terrain = field(default_factory=Terrain)
    world: World | None = None  # what the camera sees, with the terrain's triangles first
    wobble: float = 0.0  # rad
    is_glossy: bool = False
    black: range = range(0)  # the triangles that return nothing
    walkers: tuple[Person, ...] = ()
    has_way: bool = True  # Without one, the right end is a stop.
    tells_velocity: bool = False
    tells_attitude: bool = False
    reverse: float = 0.0  # m that the guard may reverse
    extra_time: float = 30.0  # s beyond three times the nominal time


class HazardSimulation(Simulation):
    def __init__(self, hazard: Hazard, seed: int) -> None:
        self.hazard = hazard
        self.extra_time = hazard.extra_time
        self._floor_faces = len(hazard.terrain.triangles())
        rig = Rig(hazard.robot, hazard.mount, *hazard.camera, DEPTH_PERIOD)
        super().__init__(hazard.scenario, rig, seed)

    def reset(self) -> None:
        super().reset()
        self.people.everyone = deepcopy(list(self.hazard.walkers))

    def tick(self) -> None:
        super().tick()
        robot = self.rig.robot
        if self.hazard.terrain.has_fallen(self.base.true_pose, robot.outline, robot.step_height):
            self.contact = Outcome.FELL

    def stance(self) -> tuple[float, float, float]:
        """The body's true height, roll and pitch."""
        height, *angles = self.hazard.terrain.stance(self.base.true_pose, self.rig.robot.outline)
        wobble = self.hazard.wobble * np.sin(math.tau * _WOBBLE_RATES * self.time)
        roll, pitch = (angles + wobble).tolist()
        return height, roll, pitch

    @property
    def is_at_fault(self) -> bool:
        """Whether it touches someone whom it has had in view, while it moves toward them."""
        pose = self.base.true_pose
        person = self.people.touched_by(pose)
        if person is None:
            return False
        if sum(stamp > self.time - _LATELY for stamp in person.sightings) < _IN_VIEW / DEPTH_PERIOD:
            return False
        toward = person.position - pose.position
        speed = self.base.velocity[0] * unit_vector(pose.yaw) @ toward / np.linalg.norm(toward)
        return bool(speed > _MOVING)

    def world(self) -> World:
        world = self.hazard.world or self.scenario.world
        return world.with_added(self.people.surface()) if self.people.everyone else world

    def _new_base(self, rng: Generator) -> Base:
        start = pose_along(self.scenario.route, 0)
        return Base(self.rig.robot, start, benchmark_errors(rng), round(LATENCY / TICK))

    def _depth(self, world: World, pose: Pose) -> Array:
        hazard = self.hazard
        camera, faults = hazard.camera
        height, roll, pitch = self.stance()
        body = rotation_about(1, pitch) @ rotation_about(0, roll)
        x, y, z = (body @ hazard.mount.position).tolist()
        mount = Mount.from_optical_pose(body @ hazard.mount.rotation, (x, y, z + height))
        origin, rays = rays_in_world(pose, mount, camera.depth_rays().reshape(-1, 3))
        hits = world.cast(origin, rays)

        is_lost = (hits.face >= hazard.black.start) & (hits.face < hazard.black.stop)
        if hazard.is_glossy:
            is_floor = hits.face < self._floor_faces
            is_lost |= is_floor & lost_to_gloss(hits, camera, rays, self.depth_rng)
        true = hits.distance.reshape(camera.height, camera.width)
        depth = faults.apply(with_flying_pixels(true, self.depth_rng), self.depth_rng)
        depth[is_lost.reshape(depth.shape) | (true < faults.min_range)] = np.nan
        return depth
