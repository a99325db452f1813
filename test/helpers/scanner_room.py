"""A room with a screen in it, and a robot with only a planar LiDAR. Both are quick to run.

It is taught along the x axis from the origin, so the map frame is the world's.
"""

import numpy as np
from scenes import block, scan_of, world_of

from pathlift_core.geometry.poses import Pose
from pathlift_core.routes import Observation, RouteRecorder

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


def seen_at(pose, stamp, odom=None, world=ROOM):
    """`odom` is that frame, in the world."""
    scan = scan_of(world, pose, stamp=stamp)
    return Observation(pose=pose.relative_to(odom or Pose()), stamp=stamp, scan=scan)


def teach(folder):
    names = {step: name for name, step in PLACES.items()}
    with RouteRecorder(folder) as recorder:
        for step in np.arange(41).tolist():
            recorder.add(seen_at(Pose(step / 10), 1 + step / 4))
            if step in names:
                recorder.name(names[step])
    return folder
