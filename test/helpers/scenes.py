"""Small hand-built worlds, seen from the origin."""

import math

import numpy as np

from pathlift_core import DepthFrame, Mount, PinholeCamera, Robot
from pathlift_core.geometry.poses import Pose
from pathlift_core.sim.floor_plan import FloorPlan
from pathlift_core.sim.scenario import Scenario
from pathlift_core.sim.sensors import DepthFaults, render_depth
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.sim.surface import Surface, box
from pathlift_core.sim.world import World

CAMERA = PinholeCamera.from_fov(160, 120, math.pi / 2)
MOUNT = Mount(z=0.4, pitch=0.1)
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


def simulation_of(*things, robot=ROBOT, mount=MOUNT, sensor=FAULTS, length=4.0, floor=FLOOR):
    """A drive straight along x, past or at the things."""
    world = world_of(*things, floor=floor)
    route = np.linspace((0, 0), (length, 0), 41)
    scenario = Scenario(world, route, np.empty((0, 2)), world, FloorPlan(world, robot, route))
    return Simulation(scenario, Rig(robot, mount, CAMERA, sensor), seed=0)
