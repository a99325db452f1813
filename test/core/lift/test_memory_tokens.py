"""Remembered obstacles as tokens, and the shipped weights that take them."""

import numpy as np
import pytest
from scenes import ROBOT, STRAIGHT, block, frame_of, wall

from pathlift_core import Lifter, Mount, Pilot, PlannerSettings
from pathlift_core.geometry.poses import Pose
from pathlift_core.lift.memory_tokens import SECTORS, nearest_by_sector


@pytest.fixture(scope="module")
def remembering():
    return Lifter.load("memory")


def test_each_sector_keeps_its_nearest_point_within_reach(rng):
    for count in (0, 1, 30, 500):
        points = rng.uniform(-4, 4, (count, 2))
        sectors = np.floor((np.arctan2(points[:, 1], points[:, 0]) / np.pi + 1) * SECTORS / 2)
        for sector, found in enumerate(nearest_by_sector(np.vstack([points, (np.nan, 0)]))):
            own = [p for p in points[sectors == sector] if np.hypot(*p) < 2.8]
            assert found == pytest.approx(min(own, key=np.linalg.norm, default=(0, 0)), abs=1e-5)


@pytest.mark.parametrize("side", [1, -1])
def test_the_path_avoids_what_only_the_memory_holds(remembering, compact, side):
    frame = frame_of(wall(5), mount=Mount(z=1.0))
    box = np.linspace((0.6, 0.2 * side), (0.6, 0.5 * side), 12)

    def gap(path):
        return np.linalg.norm(path[:, None] - box, axis=-1).min()

    assert gap(remembering.lift(STRAIGHT, frame)) < 0.3
    path = remembering.lift(STRAIGHT, frame, obstacles=box)
    assert gap(path) > 0.35
    assert np.linalg.norm(path[-1]) > 0.8
    assert np.array_equal(
        compact.lift(STRAIGHT, frame, obstacles=box), compact.lift(STRAIGHT, frame)
    )


@pytest.mark.parametrize(
    ("guard", "when", "is_shown"),
    [
        (True, "with_guard", True),
        (False, "with_guard", False),
        (False, "always", True),
        (True, "never", False),
    ],
)
def test_the_setting_decides_whether_the_lifter_is_shown_the_memory(guard, when, is_shown):
    class Spy:
        has_memory = True

        def lift(self, prior, frame, obstacles=None):
            self.obstacles = obstacles
            return prior

    pilot = Pilot(ROBOT, spy := Spy(), guard=guard, planner=PlannerSettings(lift_memory=when))
    pilot.step(STRAIGHT, frame_of(block(1.5, 0.5)), Pose())
    pilot.step(STRAIGHT, frame_of(), Pose(0, 0, np.pi))
    assert (spy.obstacles is not None) == is_shown
    if is_shown:
        assert spy.obstacles.mean(axis=0) == pytest.approx((-1.4, -0.45), abs=0.15)
