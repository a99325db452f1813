import numpy as np
import pytest
from scenes import CAMERA, MOUNT, frame_of, wall

from pathlift_core import DepthFrame
from pathlift_core.depth import from_points
from pathlift_core.depth.frame import readings

SIZE = (CAMERA.height, CAMERA.width)


def test_points_lie_on_what_was_seen():
    points = frame_of(wall(2.0)).points()
    on_floor, on_wall = np.abs(points[:, 2]) < 1e-3, np.abs(points[:, 0] - 2) < 1e-3
    assert (on_floor | on_wall).all()
    assert min(on_floor.mean(), on_wall.mean()) > 0.2


def test_special_values_follow_rep_117():
    values = readings(np.array([0, np.nan, np.inf, -1, -np.inf, 2], np.float32))
    assert np.isnan(values[:4]).all()
    assert values[4:] == pytest.approx([0.1, 2])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones(SIZE, np.uint16), CAMERA, MOUNT), "millimetres"),
        ((np.ones(SIZE[::-1]), CAMERA, MOUNT), "shape"),
        ((np.ones(SIZE), MOUNT, CAMERA), "camera must be"),
        ((np.ones(SIZE), CAMERA, MOUNT, np.nan), "stamp"),
    ],
)
def test_a_malformed_frame_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        DepthFrame(*arguments)


def test_a_frames_own_points_project_back_to_it():
    frame = frame_of(wall(2.0))
    body_to_optical = np.linalg.inv(MOUNT.matrix)
    assert from_points(frame.points(), body_to_optical, CAMERA) == pytest.approx(frame.depth)


def test_the_nearest_point_wins_and_misses_are_dropped():
    points = [[0.001, 0.001, 3], [0.001, 0.001, 2], [0, 0, -1], [0, 0, 0], [np.nan, 0, 1]]
    depth = from_points(points, np.eye(4), CAMERA)
    assert depth[np.isfinite(depth)].tolist() == [2]
