"""Small hand-built worlds, seen from the origin."""

import math
from dataclasses import replace

import cv2
import numpy as np

from pathlift_core import DepthFrame, Mount, PinholeCamera, PlanarScan, Robot
from pathlift_core.geometry.mount import rigid, rotation_about
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.sensors import DepthFaults, render_depth
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World

CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)
MOUNT = Mount(z=0.4, pitch=0.1)
SCANNER = Mount(x=0.1, z=0.2)
# Red rises to the right and green downward, so a pixel's colour says where it belongs.
RAMPS = np.dstack([*np.meshgrid(range(160), range(0, 240, 2)), np.zeros((120, 160))]).astype("u1")
STRAIGHT = np.array([[1.0, 0.0]])
ORIGIN = Pose()
ROBOT, FAULTS = Robot(), DepthFaults()


def block(x, y, length=0.3, width=0.3, bottom=0.0, top=0.5):
    return box(Pose(x, y), length, width, bottom, top)


def wall(x):
    """Across the way, with its near face at `x`."""
    return block(x + 0.05, 0, 0.1, 12, top=2.5)


FLOOR = block(0, 0, 16, 16, -0.1, 0)


def world_of(*things, floor=FLOOR):
    return World(Surface.patterned(np.concatenate([floor, *things]), (1, 1, 1)))


def frame_of(*things, camera=CAMERA, mount=MOUNT, pose=ORIGIN, stamp=0.0):
    return DepthFrame(render_depth(world_of(*things), pose, camera, mount), camera, mount, stamp)


def scan_of(world, pose=ORIGIN, mount=SCANNER, stamp=0.0, span=math.tau, range_max=8.0):
    """By 360 beams. A negative span sweeps clockwise."""
    blank = PlanarScan(np.ones(360), -span / 2, span / 360, mount, stamp, range_max, 0.05)
    body = rigid(rotation_about(2, pose.yaw), (pose.x, pose.y, 0))
    directions = blank.directions() @ body[:3, :3].T
    origins = np.tile(body[:3] @ (*mount.position, 1), (360, 1))
    ranges = world.cast(origins, directions)[0]
    return replace(blank, ranges=np.where(ranges < range_max, ranges, np.inf))


def through_a_lens(image, model, terms):
    """What a raw camera with CAMERA's matrix shows of its image."""
    k = np.array([[CAMERA.fx, 0, CAMERA.cx], [0, CAMERA.fy, CAMERA.cy], [0, 0, 1]])
    pixels = np.dstack(np.meshgrid(range(CAMERA.width), range(CAMERA.height))).astype(np.float32)
    undo = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    sources = undo(pixels.reshape(-1, 1, 2), k, np.array(terms, float), P=k).reshape(pixels.shape)
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def simulation_of(*things, robot=ROBOT, mount=MOUNT, sensor=FAULTS, length=4.0, floor=FLOOR):
    """A drive straight along x, past or at the things."""
    world = world_of(*things, floor=floor)
    route = np.linspace((0, 0), (length, 0), 41)
    scenario = Scenario(world, route, np.empty((0, 2)), world, FloorPlan(world, robot, route))
    return Simulation(scenario, Rig(robot, mount, CAMERA, sensor), seed=0)
