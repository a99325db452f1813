"""Seeded properties of the geometry under route maps."""

from dataclasses import replace

import numpy as np
import pytest
from loop_scene import simulation_at
from scenes import block, world_of

from pathlift_core import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose, difference
from pathlift_core.routes.mission.route_line import RouteLine
from pathlift_core.routes.sensing.registration import align, track
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap


def any_pose(rng, scale=3.0):
    return Pose(*rng.uniform(-scale, scale, 3))


def test_poses_compose_as_their_points_do(rng):
    for _ in range(100):
        first, second, points = any_pose(rng), any_pose(rng), rng.normal(size=(3, 2))
        both = first.compose(second)
        assert both.to_world(points) == pytest.approx(first.to_world(second.to_world(points)))
        assert both.relative_to(first) == pytest.approx(second)


def test_a_moved_mount_sees_the_same_points(rng):
    for _ in range(100):
        mount = Mount(
            z=0.5,
            **dict(zip(("x", "y", "roll", "pitch", "yaw"), rng.uniform(-1, 1, 5), strict=True)),
        )
        body, optical = any_pose(rng, 1), rng.normal(size=(3, 3))
        before, after = mount.to_body(optical), mount.seen_from(body).to_body(optical)
        assert after[:, :2] == pytest.approx(body.to_body(before[:, :2]))
        assert after[:, 2] == pytest.approx(before[:, 2])


def test_composed_uncertainty_is_that_of_samples(rng):
    for _ in range(3):
        parts = [UncertainPose.within(any_pose(rng), 0.05, 0.03) for _ in range(2)]
        both = parts[0].compose(parts[1].inverse())
        first, second = (rng.multivariate_normal(p.mean, p.covariance, 3000) for p in parts)
        errors = [
            difference(Pose(*one).compose(Pose(*other).inverse()), both.mean)
            for one, other in zip(first, second, strict=True)
        ]
        assert np.cov(np.transpose(errors)) == pytest.approx(both.covariance, rel=0.15, abs=1e-3)


def test_alignment_recovers_a_small_motion(rng):
    origin = Pose(2.5, 0, 0.2)
    submap = Submap([(Pose(), Snapshot.of(simulation_at(origin).observe()).scan)])
    for _ in range(5):
        moved = any_pose(rng, 0.15)
        scan = Snapshot.of(simulation_at(origin.compose(moved)).observe()).scan
        found = align(scan.points, submap, UncertainPose.within(Pose(), 0.15, 0.15)).pose.mean
        assert found == pytest.approx(moved, abs=0.04)


@pytest.mark.parametrize(("moved_by", "belief"), [(0.4, 0), (0, 0.12)])
def test_in_a_corridor_a_cabinet_corrects_the_pose_unless_it_has_moved(moved_by, belief):
    def scan_with_a_cabinet_at(x):
        walls = [block(0, side, 30, 0.1, top=2.5) for side in (1.2, -1.2)]
        world = world_of(*walls, block(x, 0.85, 0.5, 0.6, top=1.0))
        seen = simulation_at(Pose(), world=world).observe()
        return Snapshot.of(replace(seen, image=0 * seen.image)).scan

    submap = Submap([(Pose(), scan_with_a_cabinet_at(4.5))])
    live = Submap.of(scan_with_a_cabinet_at(4.5 + moved_by))
    pose = UncertainPose.within(Pose(belief), 0.1, 0.01)
    for _ in range(12):
        pose = track(live, submap, pose.compose(UncertainPose.within(Pose(), 0.02, 0.005)))
    assert pose.mean == pytest.approx(Pose(), abs=0.04)
    assert (pose.deviation > 0.1) == bool(moved_by)


def test_a_new_box_on_open_floor_speaks_less_against_a_place_than_a_missing_one_or_a_wall():
    def submap_with(*things):
        seen = simulation_at(Pose(), world=world_of(block(3, 2, 2, 0.1), *things)).observe()
        return Submap.of(Snapshot.of(replace(seen, image=0 * seen.image)).scan)

    bare, boxed = submap_with(), submap_with(block(3, 0, 0.5, 0.9, top=1.0))
    assert -1 < bare.compare(boxed, Pose()).log_ratios.min() < 0
    assert boxed.compare(bare, Pose()).log_ratios.min() < -2
    walled = submap_with(block(3, 0, 0.5, 0.9, top=2.5))
    assert bare.compare(walled, Pose()).log_ratios.min() < -2


def test_waypoints_point_one_way_where_the_line_doubles_back():
    hairpin = np.array([[0, 0], [1, 0], [1, 0.2], [-3, 0.9]])
    for x in (0.0, 0.4, 0.9):
        waypoints = RouteLine(hairpin - (x, 0), [], 0.0, None).waypoints()
        assert len(set(np.sign(waypoints[:, 0]))) == 1
