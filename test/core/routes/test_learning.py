"""A map learns what has changed for good, and nothing else."""

import math
import shutil
from dataclasses import replace

import pytest
from loop_scene import FURNITURE, WALLS, Drive, curved
from map_files import run_sql
from scenes import block, world_of

from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map.derived import fingerprint
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap
from pathlift_core.sim.missions import Teaching

SCREEN = block(4.65, -0.1, 0.1, 1.4, top=2)  # at the end of the first corridor


def drive_past(world):
    teaching = Teaching(world, curved((0.5, 0), (3.4, 0)), seed=3)
    return list(teaching.observations())


@pytest.fixture(scope="module")
def changed():
    return drive_past(world_of(*WALLS, *FURNITURE, SCREEN))


@pytest.fixture
def folder(taught_loop, tmp_path):
    return shutil.copytree(taught_loop.folder, tmp_path / "map")


def show(prior, frames, at):
    """The robot is put back at the dock for each pass."""
    prior.localiser = type(prior.localiser)(prior.route)
    prior.go_to("east", "dock")
    for seen in frames:
        prior.guide([replace(seen, stamp=seen.stamp + at)])


def matched_share(route, seen):
    prior = MapPrior(route)
    show(prior, seen, 0)
    place = prior.localiser.belief.hypotheses[0].place
    live = Submap.of(Snapshot.of(seen[-1]).scan)
    agreement = route.submap(place.keyframe).compare(live, place.pose.mean)
    return (agreement.matched / agreement.total).min()


def test_a_lasting_change_is_learned_beside_what_was_taught(folder, changed, taught_loop):
    taught = fingerprint(RouteMap.load(folder).keyframes)
    before = matched_share(RouteMap.load(folder), changed[:22])
    navigator = Navigator(NavigatorSettings(learn_after=600))
    navigator.use(folder)
    prior = navigator.map_prior()
    for at in (0, 300):
        show(prior, changed, at)
        assert not prior.route.revisions
    show(prior, changed, 700)
    assert navigator.map_prior() is prior

    route = RouteMap.load(folder)
    assert fingerprint(route.keyframes) == taught
    assert not route.damage
    assert route.revisions.keys() == prior.route.revisions.keys() != set()
    assert before < 0.7 < 0.85 < matched_share(route, changed[:22])
    drive = Drive(route, None, (0.55, 0.05, 0.1), SCREEN)
    drive.follower.go_to("east", start="dock")
    drive.assert_arrives(taught_loop.places["east"])

    for at in (2000, 3000):
        show(prior, changed, at)
    later = RouteMap.load(folder).revisions
    assert fingerprint(later[n] for n in route.revisions) == fingerprint(route.revisions.values())

    run_sql(folder, "UPDATE parts SET crc32 = 1 WHERE view = (SELECT min(view) FROM learned)")
    damaged = RouteMap.load(folder)
    (number,) = later.keys() - damaged.revisions.keys()
    assert damaged.damage == [f"what keyframe {number} learned is damaged, and passed over"]


def test_what_comes_and_goes_is_not_learned(folder, changed):
    unchanged = drive_past(world_of(*WALLS, *FURNITURE))
    prior = MapPrior(RouteMap.load(folder), learn_after=600)
    for hour, frames in enumerate((changed, unchanged, changed, unchanged, unchanged)):
        show(prior, frames, 3600 * hour)
        assert math.isfinite(prior.view().deviation)
    assert not prior.route.revisions
    assert not RouteMap.load(folder).revisions
