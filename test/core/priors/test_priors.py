import math

import numpy as np
import pytest
from PIL import Image
from scenes import CAMERA, MOUNT

from pathlift_core import Mount, PinholeCamera, Robot
from pathlift_core.geometry.paths import progress_along
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.priors.matching import ViewMaker, relate
from pathlift_core.priors.topomap import read_topomap, write_topomap
from pathlift_core.sim.oracle_prior import OraclePrior
from pathlift_core.sim.scenario import Split, make_scenario, pose_along
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.simulation import Rig, Simulation
from pathlift_core.types import Observation

BLANK = np.full((240, 320, 3), 128, np.uint8)


class Taught:
    def __init__(self):
        rig = Rig(Robot(), MOUNT, CAMERA)
        self.scenario = make_scenario(Split.TUNING.rng(1), rig.robot)
        self.camera, self.images = rig.colour_camera, Simulation(self.scenario, rig, 0).teach()

    def prior(self, goal=-1, with_topomap=True):
        return self.toward(self.images[goal], self.images * with_topomap)

    def toward(self, goal, topomap=()):
        """Returns what answers each image."""
        navigator = Navigator(NavigatorSettings(prior="features"))
        navigator.use(topomap)
        mission = navigator.mission(goal, Observation(self.images[0], self.camera, MOUNT))
        return lambda image: mission.guide([Observation(image, self.camera, MOUNT)])

    def pose(self, distance, left=0.0, turn=0.0):
        ideal = pose_along(self.scenario.route, distance)
        return Pose(*ideal.to_world(np.array([0, left])), ideal.yaw + turn)

    def view(self, *place):
        world, rng = self.scenario.taught_world, np.random.default_rng(1)
        return render_rgb(world, self.pose(*place), self.camera, MOUNT, rng)


@pytest.fixture(scope="module")
def taught():
    return Taught()


def heading(prior_output):
    return bearing_of(prior_output.samples[0, -1])


@pytest.mark.parametrize("distance", [1.0, 5.0, 8.0])
def test_features_steer_back_to_the_route_from_anywhere_along_it(taught, distance):
    prior, route = taught.prior(), taught.scenario.route
    for offset in ((0, 0), (0.25, 0), (0, 0.3)):
        step = 0.8 * prior(taught.view(distance, *offset)).samples[0, -1]
        reached = taught.pose(distance, *offset).to_world(step)
        assert progress_along(route, reached) > distance + 0.6
        assert np.linalg.norm(route - reached, axis=1).min() < 0.25


@pytest.mark.parametrize("with_topomap", [True, False])
def test_features_arrive_at_the_goal_and_not_before(taught, with_topomap):
    prior, length = taught.prior(with_topomap=with_topomap), taught.scenario.length
    assert not any(prior(taught.view(length - 1.2)).reason_to_stop for _ in range(3))
    assert [prior(taught.view(length)).arrived for _ in range(3)] == [False, False, True]


def test_features_stop_at_a_goal_half_way_along_the_topomap(taught):
    prior = taught.prior(goal=10)
    assert [prior(taught.images[10]).arrived for _ in range(3)][-1]


def test_features_look_round_when_lost_and_then_give_up(taught):
    prior = taught.prior()
    answers = [prior(BLANK) for _ in range(40)]
    assert abs(heading(answers[0])) > math.pi / 2
    assert "lost" in answers[-1].reason_to_stop
    assert prior(taught.view(2.0)).reason_to_stop is None


def test_a_goal_that_cannot_be_recognised_is_refused(taught, rng):
    with pytest.raises(ValueError, match="too little texture"):
        taught.toward(BLANK)
    elsewhere = rng.integers(0, 256, (60, 80, 3), np.uint8)
    with pytest.raises(ValueError, match="no place on the map"):
        taught.toward(elsewhere, taught.images[:5])


def locate(view, nodes):
    """The node that shares the most scenery with a view."""
    found = [(index, one) for index, node in enumerate(nodes) if (one := relate(view, node))]
    return max(found, key=lambda pair: pair[1].matches, default=None)


def test_features_relate_neighbours_in_a_real_corridor(data):
    images = list(read_topomap(data / "topomap" / "corridor_loop"))
    height, width = images[0].shape[:2]
    view_of = ViewMaker(PinholeCamera.from_fov(width, height, math.radians(60)), Mount(z=1))
    views = [view_of(image) for image in images]
    found = {i: locate(views[i], views[::2]) for i in range(1, len(views), 2)}
    right = [i for i, place in found.items() if place and abs(2 * place[0] - i) == 1]
    assert len(right) == sum(map(bool, found.values())) >= 0.6 * len(found)  # It is never wrong.


def test_the_route_prior_is_noisy_and_has_no_scale(rng):
    prior = OraclePrior(np.array([[0.0, 0], [20, 0]]), rng)
    ends = np.array([prior.guide(Pose(1, 0, 0)).samples[0, -1] for _ in range(3000)])
    errors = np.arctan2(ends[:, 1], ends[:, 0])
    assert np.linalg.norm(ends, axis=1) == pytest.approx(1)
    assert np.degrees(errors.std()) == pytest.approx(8, abs=0.7)
    assert np.corrcoef(errors[:-5], errors[5:])[0, 1] == pytest.approx(1 / math.e, abs=0.1)


def test_a_topomap_is_read_in_numeric_order_and_never_overwritten(tmp_path):
    images = [np.full((4, 4, 3), shade, np.uint8) for shade in range(12)]
    write_topomap(tmp_path / "map", images)
    (tmp_path / "map" / "notes.txt").touch()
    (tmp_path / "map" / "3.png").rename(tmp_path / "map" / "003.PNG")
    with pytest.raises(ValueError, match="not empty"):
        write_topomap(tmp_path / "map", images[:1])
    assert np.array_equal(list(read_topomap(tmp_path / "map")), images)
    Image.fromarray(images[0]).save(tmp_path / "map" / "0.jpg")
    with pytest.raises(ValueError, match="same number"):
        read_topomap(tmp_path / "map")
