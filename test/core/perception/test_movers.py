import numpy as np
import pytest
from scenes import FAULTS, ROBOT, STRAIGHT, block, frame_of, wall

from pathlift_core import DepthFrame, GuardSettings, Pilot, Status
from pathlift_core.bench.methods import FixedScale
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.sim.surface import cylinder

STAMPS = np.arange(8) / 10


def person(place):
    return cylinder(Pose(*place), 0.44, 0, 1.7)


def noisy(frame, rng):
    return DepthFrame(FAULTS.apply(frame.depth, rng), frame.camera, frame.mount, frame.stamp)


@pytest.mark.parametrize("velocity", [(-1.3, 0), (0, -1.3), (0.8, 0.5), (0.3, 0)])
def test_a_walker_gets_their_velocity_and_leaves_no_trail(rng, velocity):
    memory = ObstacleMemory(ROBOT)
    for stamp in STAMPS:
        pose = Pose(0.4 * stamp, 0, 0.3 * stamp)
        place = (2.5, 0.4) + stamp * np.array(velocity)
        frame = frame_of(person(place), wall(5.8), pose=pose, stamp=stamp)
        local_map = memory.update(noisy(frame, rng), pose)
    (mover,) = local_map.movers
    assert mover.velocity == pytest.approx(velocity, abs=0.12)
    assert mover.position == pytest.approx(place, abs=0.1)
    assert len(memory.places) == 0


def test_noise_and_turning_set_nothing_moving(rng):
    memory = ObstacleMemory(ROBOT)
    posts = [block(x, y, 0.2, 0.2, top=1.5) for x, y in rng.uniform((1.2, -3), (4, 3), (12, 2))]
    for stamp in np.arange(40) / 10:
        pose = Pose(0.1 * stamp, 0, np.sin(1.2 * stamp))
        frame = frame_of(*posts, wall(4.5), pose=pose, stamp=stamp)
        odometry = pose._replace(yaw=1.03 * pose.yaw + rng.normal(0, 0.003))
        assert memory.update(noisy(frame, rng), odometry).movers == ()


@pytest.mark.parametrize(("side", "sign"), [("right", -1), ("left", 1)])
def test_it_keeps_to_its_side_for_someone_who_comes_head_on(side, sign):
    pilot = Pilot(ROBOT, FixedScale(1.8), guard=GuardSettings(keep_side=side))
    pilot.step(STRAIGHT, frame_of(wall(7.5), stamp=-3), Pose())
    for stamp in STAMPS:
        pose = Pose(1.2 + 0.4 * stamp)
        frame = frame_of(person((6.5 - 1.3 * stamp, 0)), wall(7.5), pose=pose, stamp=stamp)
        step = pilot.step(STRAIGHT, frame, pose)
    assert step.code is Status.YIELDING
    assert sign * step.path[-1, 1] > 0.4
