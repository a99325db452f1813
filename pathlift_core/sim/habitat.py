"""The simulation, seen through Habitat-sim's renderer with the sensors of App. D.1.

Habitat draws the scene. Routes, contact and whatever is placed in the scene stay ours.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.spatial.transform import Rotation

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera, DoubleSphereCamera, PinholeCamera
from pathlift_core.geometry.mount import Mount, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.sim.demo import DemoSettings
from pathlift_core.sim.scenario import Scenario, Split
from pathlift_core.sim.sensors import DepthFaults, render_depth, render_rgb, seen_faces
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.sim.world import World

_DEPTH_FOV = 90  # degrees
COLOUR_CAMERA = DoubleSphereCamera.from_fov(640, 480, math.radians(170))
DEPTH_CAMERA = PinholeCamera.from_fov(224, 224, math.radians(_DEPTH_FOV))
_FAULTS = DepthFaults(noise=0, holes=0)  # The paper only limits the range.
_STAGE_TO_HABITAT = rotation_about(0, -math.pi / 2)  # A .glb's z is up, and Habitat's y.
_SENSOR_TO_OPTICAL = np.diag([1.0, -1, -1])  # Habitat's sensors look along -z, with y up.

# A sensor's position and (x, y, z, w) rotation, to its "colour" and "depth": all as in Habitat.
Renderer = Callable[[Array, Array], dict[str, Array]]


class HabitatSettings(DemoSettings):
    world: str = Field(pattern=r"\.glb$", description="The scene's .glb file")
    up: Literal["z"] = Field(default="z", description="Habitat takes every .glb to have z up")
    depth: Literal["rgbd"] = Field(default="rgbd", description="Only the depth camera is bridged")

    def simulation(self, robot: Robot, mount: Mount) -> Simulation:
        renderer = open_habitat(Path(self.world).expanduser())
        scenario = self.scenario(Split.TUNING.rng(self.seed), robot)
        return HabitatSimulation(renderer, scenario, robot, mount, self.seed, self.people)


class HabitatSimulation(Simulation):
    def __init__(
        self,
        renderer: Renderer,
        scenario: Scenario,
        robot: Robot,
        mount: Mount,
        seed: int,
        people: int = 0,
    ) -> None:
        rig = Rig(robot, mount, DEPTH_CAMERA, _FAULTS, colour_camera=COLOUR_CAMERA)
        super().__init__(scenario, rig, seed, people)
        self._renderer = renderer

    def _colour(self, world: World, pose: Pose, rng: Generator) -> Array:
        is_placed = self._is_placed(world, pose, COLOUR_CAMERA)[..., None]
        ours = render_rgb(world, pose, COLOUR_CAMERA, self.rig.mount, rng)
        return np.where(is_placed, ours, self._observe(pose)["colour"][..., :3])

    def _depth(self, world: World, pose: Pose) -> Array:
        ours = render_depth(world, pose, DEPTH_CAMERA, self.rig.mount)
        theirs = self._observe(pose)["depth"]  # 0 where nothing is hit, which is out of range
        depth = np.where(self._is_placed(world, pose, DEPTH_CAMERA), ours, theirs)
        return _FAULTS.apply(depth, self.depth_rng)

    def _is_placed(self, world: World, pose: Pose, camera: Camera) -> Array:
        scene_faces = len(self.scenario.taught_world.surface.triangles)
        return seen_faces(world, pose, camera, self.rig.mount) >= scene_faces

    def _observe(self, pose: Pose) -> dict[str, Array]:
        mount = self.rig.mount
        floor = self.scenario.taught_world.floor_in_file
        position = np.append(pose.to_world(mount.position[:2]), floor + mount.z)
        axes = _STAGE_TO_HABITAT @ rotation_about(2, pose.yaw) @ mount.rotation @ _SENSOR_TO_OPTICAL
        return self._renderer(_STAGE_TO_HABITAT @ position, Rotation.from_matrix(axes).as_quat())


def open_habitat(scene: Path) -> Renderer:
    """All that calls Habitat. It follows that project's source, and has never been run."""
    try:
        import habitat_sim
    except ImportError as error:
        raise ValueError("the Habitat bridge needs habitat_sim, which is not installed") from error

    colour = habitat_sim.FisheyeSensorDoubleSphereSpec()
    depth = habitat_sim.CameraSensorSpec()
    colour.uuid = "colour"
    colour.sensor_type = habitat_sim.SensorType.COLOR
    colour.sensor_model_type = habitat_sim.FisheyeSensorModelType.DOUBLE_SPHERE
    colour.xi = COLOUR_CAMERA.xi
    colour.alpha = COLOUR_CAMERA.alpha
    colour.focal_length = [COLOUR_CAMERA.fx, COLOUR_CAMERA.fy]
    # Its default swaps the two, which is off-centre in an image that is not square.
    colour.principal_point_offset = [COLOUR_CAMERA.width / 2, COLOUR_CAMERA.height / 2]
    depth.uuid = "depth"
    depth.sensor_type = habitat_sim.SensorType.DEPTH
    depth.hfov = _DEPTH_FOV
    depth.channels = 1
    for sensor, camera in ((colour, COLOUR_CAMERA), (depth, DEPTH_CAMERA)):
        sensor.resolution = [camera.height, camera.width]
        sensor.position = [0.0, 0.0, 0.0]

    stage = habitat_sim.SimulatorConfiguration()
    stage.scene_id = str(scene)
    agent = habitat_sim.AgentConfiguration(sensor_specifications=[colour, depth])
    simulator = habitat_sim.Simulator(habitat_sim.Configuration(stage, [agent]))

    def render(position: Array, rotation: Array) -> dict[str, Array]:
        simulator.get_agent(0).set_state(habitat_sim.AgentState(position, rotation))
        return simulator.get_sensor_observations()

    return render
