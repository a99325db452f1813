"""A room with a screen in it, and a robot with only a planar LiDAR. Both are quick to run.

It is taught along the x axis from the origin, so the map frame is the world's.
"""

import numpy as np
from scenes import block, scan_of, world_of

from pathlift_core import Pilot, Robot, Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Observation, RouteFollower, RouteMap, RouteRecorder
from pathlift_core.sim.base import Base
from pathlift_core.sim.floor_plan import FloorPlan

PARTS = [
    block(2, -1.2, 7, 0.1, top=2),
    block(2, 3, 7, 0.1, top=2),
    block(-1.3, 1, 0.1, 4.4, top=2),
    block(5.3, 1, 0.1, 4.4, top=2),
    block(4.2, 0.8, 2.2, 0.1, top=2),  # the screen
    block(0.4, -1, 0.8, 0.4),
    block(-1, 2.2, 0.6, 0.9),
]
ROOM = world_of(*PARTS)
PLACES = {"dock": 0, "desk": 15, "door": 40}  # dm along the way
DISC = Robot(radius=0.22)
RECTANGLE = Robot(footprint=[(0.3, 0.2), (0.3, -0.2), (-0.25, -0.2), (-0.25, 0.2)])


def seen_at(pose, stamp, odom=None, world=ROOM):
    """`odom` is that frame, in the world."""
    scan = scan_of(world, pose, stamp=stamp)
    return Observation(pose=pose.relative_to(odom or Pose()), stamp=stamp, scan=scan)


def teach(folder, *things):
    names = {step: name for name, step in PLACES.items()}
    world = world_of(*PARTS, *things)
    with RouteRecorder(folder) as recorder:
        for step in np.arange(41).tolist():
            recorder.add(seen_at(Pose(step / 10), 1 + step / 4, world=world))
            if step in names:
                recorder.name(names[step])
    return folder


class Drive:
    """The public API in closed loop. Any contact fails the test."""

    def __init__(self, folder, pose, robot=DISC, *things, **guard):
        self.robot, self.time, self.trail = robot, 100.0, [pose]
        self.base = Base(robot, pose, np.array([0.02, 0.02, 0.01]))
        self.follower = RouteFollower(RouteMap.load(folder), Pilot(robot, **guard))
        self.put(*things)

    def put(self, *things):
        self.world = world_of(*PARTS, *things)
        self._plan = FloorPlan(self.world, self.robot)

    def run(self, seconds, until=Status.ARRIVED):
        """Returns the last step."""
        for _ in range(round(4 * seconds)):
            self.time += 0.25
            scan = scan_of(self.world, self.base.true_pose, stamp=self.time)
            seen = Observation(pose=self.base.odometry, stamp=self.time, scan=scan)
            step = self.follower.step(seen)
            self.base.command(step.linear, step.angular)
            for _ in range(5):
                self.base.advance(0.05)
            self.trail.append(self.base.true_pose)
            assert not self._plan.touches(self.trail[-1])
            if step.code is until:
                break
        return step
