"""Several sensors, and what each may do to the one memory."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import MOUNT, ROBOT, STRAIGHT, block, frame_of, scan_of, wall, world_of

from pathlift_core import Mount, Pilot, Robot, Status
from pathlift_core.geometry.poses import Pose
from pathlift_core.perception.memory import ObstacleMemory
from pathlift_core.types import PriorOutput

REAR = Mount(z=0.4, pitch=0.1, yaw=math.pi)
LONG = Robot(footprint=((0.35, 0.25), (0.35, -0.25), (-0.35, -0.25), (-0.35, 0.25)))


def gap(local_map, *place):
    return np.linalg.norm(local_map.places - place, axis=1).min(initial=np.inf)


def is_unseen(local_map, *places):
    return local_map.is_unseen(np.array(places, float)).tolist()


def test_two_cameras_give_floor_and_obstacles_both_ways_and_clear_for_each_other():
    memory, box = ObstacleMemory(ROBOT), block(-1.5, 0)
    both = {"front": frame_of(box), "rear": frame_of(box, mount=REAR)}
    local_map = memory.update(both, Pose())
    assert gap(local_map, -1.35, 0) < 0.03
    assert is_unseen(local_map, (1.5, 0), (-1, 0), (0, 1.5)) == [False, False, True]
    back = Pose(yaw=math.pi)
    both = {"front": frame_of(pose=back, stamp=1), "rear": frame_of(mount=REAR, pose=back, stamp=1)}
    assert gap(memory.update(both, back), -1.35, 0) > 1


def test_two_cameras_may_share_the_lane_ahead_that_neither_covers():
    left, right = (frame_of(wall(4), mount=Mount(z=0.4, yaw=yaw)) for yaw in (0.72, -0.72))
    assert Pilot(ROBOT).step(STRAIGHT, left, Pose()).code is Status.INPUT_BAD
    assert Pilot(ROBOT).step(STRAIGHT, [left, right], Pose()).linear > 0


def test_what_one_camera_sees_counts_though_another_sees_through_it():
    both = {"one": frame_of(block(1.5, 0), wall(4)), "other": frame_of(wall(4))}
    assert gap(ObstacleMemory(ROBOT).update(both, Pose()), 1.35, 0) < 0.03


def test_a_scanner_and_a_camera_clear_only_their_own():
    memory, pane, low = ObstacleMemory(ROBOT), block(1.5, 0.6), block(1.5, -0.6, top=0.19)
    memory.update({"camera": frame_of(low, wall(4)), "scan": scan_of(world_of(pane))}, Pose())
    memory.add("camera", frame_of(low, wall(4), stamp=0.1), Pose())
    assert (
        gap(memory.update({"camera": frame_of(low, wall(4), stamp=0.2)}, Pose()), 1.35, 0.6) < 0.03
    )
    local_map = memory.update({"scan": scan_of(world_of(), stamp=0.3)}, Pose())
    assert gap(local_map, 1.35, -0.6) < 0.03 < 0.5 < gap(local_map, 1.35, 0.6)


def test_a_scanner_alone_vouches_all_round_but_not_past_its_reach():
    local_map = ObstacleMemory(ROBOT).update(scan_of(world_of(block(0, 1)), range_max=2), Pose())
    places = (0.4, 0), (-1.5, 0), (0, -1.5), (0, 1.5), (2.4, 0)
    assert is_unseen(local_map, *places) == [False, False, False, True, True]


def test_beside_a_camera_a_scanner_vouches_only_for_room_to_turn():
    memory, high = ObstacleMemory(LONG), Mount(z=0.9)
    memory.update({"scan": scan_of(world_of())}, Pose())  # The camera starts later.
    for pose in (Pose(), Pose(yaw=1.57)):
        both = {"camera": frame_of(mount=high, pose=pose), "scan": scan_of(world_of(), pose)}
        local_map = memory.update(both, pose)
    corners = [(0.43 * math.cos(angle), 0.43 * math.sin(angle)) for angle in range(7)]
    assert local_map.unseen.at(np.array(corners)).min() > 0.05
    assert is_unseen(local_map, (-1, 0), (0, -1), (0, 0.65)) == [True] * 3
    pose = Pose(0, 0.06, 1.57)
    both = {"camera": frame_of(mount=high, pose=pose), "scan": scan_of(world_of(), pose)}
    assert is_unseen(memory.update(both, pose), (0, 0.5)) == [True]


def test_a_scanner_does_not_stand_in_for_a_camera_that_has_failed():
    pilot, world = Pilot(ROBOT), world_of(wall(4))
    assert pilot.step(STRAIGHT, [scan_of(world), frame_of(wall(4), stamp=1)], Pose()).linear > 0
    assert pilot.step(STRAIGHT, scan_of(world, stamp=1.1), Pose()).linear > 0
    assert pilot.step(STRAIGHT, scan_of(world, stamp=2), Pose()).code is Status.NO_DEPTH


def test_a_rear_camera_that_is_too_near_a_wall_does_not_stop_the_robot():
    rear = frame_of(mount=REAR)
    for blank in (np.nan, -np.inf):
        frames = [frame_of(wall(4)), replace(rear, depth=np.full_like(rear.depth, blank))]
        assert Pilot(ROBOT).step(STRAIGHT, frames, Pose()).linear > 0
    with pytest.raises(ValueError, match="DepthFrame, a PlanarScan or a list of them, not list"):
        Pilot(ROBOT).step(STRAIGHT, [], Pose())


def test_a_blank_view_is_reported_ahead_of_being_lost():
    frame = frame_of()
    blank = replace(frame, depth=np.full_like(frame.depth, np.nan))
    for reason, said in ((Status.LOST, Status.NO_DEPTH), (Status.NO_GOAL, Status.NO_GOAL)):
        assert Pilot(ROBOT).step(PriorOutput(reason=reason), blank, Pose()).code is said


def with_a_pit(pose, near, far, half_width):
    """The floor between these distances ahead reads as lying 1 m lower."""
    frame = frame_of(wall(6), pose=pose, stamp=pose.x)
    optical = frame.camera.depth_rays() * frame.depth.clip(max=9)[..., None]
    x, y, z = np.moveaxis(MOUNT.to_body(optical), -1, 0)
    is_pit = (x > near) & (x < far) & (abs(y) < half_width) & (z < 0.01)
    return replace(frame, depth=np.where(is_pit, 3.5 * frame.depth, frame.depth))


@pytest.mark.parametrize(("slides", "half_width"), [(True, 0.05), (False, 0.05), (True, 0.5)])
def test_only_a_small_pit_that_slides_with_the_robot_is_a_mirror_image(slides, half_width):
    memory = ObstacleMemory(ROBOT)
    for x in np.arange(0, 0.7, 0.06):
        near = 0.7 if slides else 1.35 - x
        local_map = memory.update(with_a_pit(Pose(x), near, near + 0.15, half_width), Pose(x))
    assert (gap(local_map, x + near + 0.07, 0) > 0.3) == (slides and half_width < 0.1)
