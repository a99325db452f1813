"""A hall with a block in its middle, and a robot that is taught and sent round it."""

import math
from dataclasses import replace

import numpy as np
from scenes import block, world_of
from scipy.ndimage import gaussian_filter1d

from pathlift_core import Pilot, Status
from pathlift_core.geometry.paths import resample
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import RouteFollower, RouteRecorder
from pathlift_core.sim.missions import RIG, MissionSimulation, Teaching
from pathlift_core.sim.scenario import Scenario

WALLS = [
    block(2, -0.9, 6, 0.1, top=2.5),
    block(2, 3.9, 6, 0.1, top=2.5),
    block(-0.9, 1.5, 0.1, 5, top=2.5),
    block(4.9, 1.5, 0.1, 5, top=2.5),
    block(2, 1.5, 2.4, 1.4, top=2.5),
]
FURNITURE = [
    block(1.2, -0.7, 0.6, 0.3, top=1.0),
    block(4.7, 2.3, 0.3, 0.9),
    block(2.7, 3.7, 0.3, 0.3, top=1.8),
    block(-0.7, 3.6, 0.4, 0.6, top=0.8),
]
HALL = world_of(*WALLS, *FURNITURE)
# The loop runs anticlockwise from the dock, and ends where it began.
CORNERS = [(0.5, 0), (4, 0), (4, 3), (0, 3), (0, 0), (1.5, 0)]
PLACES = {"dock": (0.5, 0), "east": (4, 1.2), "north": (2, 3)}


def curved(*corners):
    return gaussian_filter1d(resample(np.array(corners, float), 0.05), 6, axis=0, mode="nearest")


def teach(folder, corners, places, world=HALL, change=lambda seen: seen, **options):
    """Returns the true pose of each keyframe that this drive adds, and of each place."""
    teaching = Teaching(world, curved(*corners), seed=1)
    nearest = {
        int(np.linalg.norm(np.array(teaching.poses)[:, :2] - spot, axis=1)[:150].argmin()): name
        for name, spot in places.items()
    }
    keyframes, named = [], {}
    with RouteRecorder(folder, **options) as recorder:
        known = len(recorder.route)
        for index, (seen, pose) in enumerate(
            zip(teaching.observations(), teaching.poses, strict=True)
        ):
            recorder.add(change(seen))
            if index in nearest:
                recorder.name(nearest[index])
                named[nearest[index]] = pose
            keyframes += [pose] * (len(recorder.route) - known - len(keyframes))
    return keyframes + [pose] * (len(recorder.route) - known - len(keyframes)), named


def simulation_at(pose, *things, world=None):
    world = world or (world_of(*WALLS, *FURNITURE, *things) if things else HALL)
    return MissionSimulation(
        Scenario.clear(world, curved(*CORNERS), RIG.robot), Pose(*pose), seed=2
    )


class Drive:
    """The public API in closed loop. Any contact fails the test."""

    def __init__(self, route, lifter, pose, *things, world=None):
        self.simulation = simulation_at(pose, *things, world=world)
        self.follower = RouteFollower(route, Pilot(RIG.robot, lifter))
        self.change = lambda seen: seen
        self.trail = []

    @property
    def pose(self):
        return self.simulation.base.true_pose

    def run(self, seconds, until=Status.ARRIVED):
        """Returns the last status."""
        simulation = self.simulation
        for _ in range(round(4 * seconds)):
            step = self.follower.step(self.change(simulation.observe()))
            simulation.base.command(step.linear, step.angular)
            for _ in range(5):
                simulation.tick()
            assert simulation.contact is None
            self.trail.append(self.pose)
            if step.status == until:
                break
        return step.status

    def assert_arrives(self, pose, seconds=60, within=0.25):
        assert self.run(seconds) == Status.ARRIVED
        assert math.dist(self.pose.position, pose[:2]) < within


def with_jump(after, jump):
    """From this stamp on, odometry has another origin."""
    return lambda seen: replace(seen, pose=jump.compose(seen.pose)) if seen.stamp > after else seen
