import math

import cv2
import numpy as np
import pytest
from PIL import Image

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.io.files import read_picture
from pathlift_core.priors.topomap import numbered_images
from pathlift_core.routes import Localiser, Observation, RouteMap
from pathlift_core.routes.sensing.descriptors import load_descriptors
from pathlift_core.routes.sensing.place_index import PlaceIndex

MOUNT = Mount(z=1.0)
CAMERA = PinholeCamera.from_fov(160, 120, math.radians(60))


def scenery(seed):
    blobs = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
    return np.array(Image.fromarray(blobs).resize((160, 120), Image.Resampling.BICUBIC))


def noisy(image, rng):
    return (0.7 * image + rng.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


def fixes(taught, shown, camera=CAMERA, start=None):
    localiser = Localiser(RouteMap.from_images(taught, camera, MOUNT), start)
    return [localiser.locate(Observation(image, camera, MOUNT)) for image in shown]


def places(taught, shown, start=None):
    return [fix and fix.keyframe for fix in fixes(taught, shown, start=start)]


def pictures(folder):
    return [read_picture(path) for path in numbered_images(folder).values()]


@pytest.mark.parametrize("count", [1, 4, 20])
def test_a_route_of_any_length_knows_its_own_views_and_no_others(count, rng):
    taught = [scenery(seed) for seed in range(count)]
    assert places(taught, [noisy(image, rng) for image in taught]) == list(range(count))
    assert places(taught, [scenery(seed) for seed in range(100, 110)]) == [None] * 10


def test_twin_stretches_stay_rivals_until_they_differ(rng):
    taught = [scenery(seed) for seed in (*range(10), *range(20, 30), *range(5), *range(30, 35))]
    assert places(taught, [noisy(image, rng) for image in taught[20:27]]) == [None] * 5 + [25, 26]


@pytest.mark.parametrize("start", [0, 12, 20])
def test_a_start_is_no_evidence(start, rng):
    """It is the twin's, a wrong one, and the right one."""
    taught = [scenery(seed) for seed in (*range(10), *range(20, 30), *range(5), *range(30, 35))]
    shown = [noisy(image, rng) for image in taught[20:27]]
    found = places(taught, shown, start)
    assert (found[:5], found[-1]) == ([None] * 5, 26)


def test_a_start_helps_where_the_view_is_faint(rng):
    taught = [scenery(seed) for seed in range(20)]
    faint = noisy(cv2.addWeighted(taught[8], 0.3, scenery(99), 0.7, 0), rng)
    chances = []
    for start in (None, 8):
        localiser = Localiser(RouteMap.from_images(taught, CAMERA, MOUNT), start)
        localiser.locate(Observation(faint, CAMERA, MOUNT))
        chances.append(sum(h.weight for h in localiser.belief.hypotheses if h.place.keyframe == 8))
    assert chances[1] > max(chances[0], 0.8)


def test_standing_still_adds_no_evidence(rng):
    taught = [scenery(seed) for seed in range(20)]
    faint = cv2.addWeighted(taught[8], 0.25, scenery(99), 0.75, 0)
    assert places(taught, [noisy(faint, rng) for _ in range(20)]) == [None] * 20


def test_it_finds_itself_again_after_being_carried(rng):
    taught = [scenery(seed) for seed in range(30)]
    truth = [*range(5), *range(20, 26)]
    found = places(taught, [noisy(taught[number], rng) for number in truth])
    assert found[-3:] == truth[-3:]
    assert all(place in (None, true) for place, true in zip(found, truth, strict=True))


def test_a_bare_corridor_with_close_keyframes_is_tracked(data_folder, rng):
    corridor = pictures(data_folder("topomap/corridor_loop"))[26:33]

    def view(along):
        """Between two frames, one is zoomed and faded into the next."""
        number, share = int(along), along % 1
        zoomed = [
            cv2.warpAffine(image, cv2.getRotationMatrix2D((160, 120), 0, 1.25**zoom), (320, 240))
            for image, zoom in zip(corridor[number:], (1 + share, share), strict=False)
        ]
        blend = cv2.addWeighted(zoomed[0], 1 - share, zoomed[1], share, 0)
        return cv2.resize(blend, (160, 120), interpolation=cv2.INTER_AREA)

    taught = [view(number / 8) for number in range(48)]
    found = places(taught, [noisy(view((number + 0.4) / 8), rng) for number in range(48)])
    errors = [abs(place - true) for true, place in enumerate(found) if place is not None]
    assert len(errors) >= 44
    assert max(errors) <= 2


def test_the_heading_is_right_at_night(data_folder, rng):
    route = data_folder("routes/gardens_a")
    day, night = (pictures(route / name)[:30] for name in ("day_right", "night_right"))
    height, width = day[0].shape[:2]
    margin = width // 8
    camera = PinholeCamera.from_fov(width - 2 * margin, height, math.radians(43))
    shifts = rng.integers(-margin, margin, len(night))

    def crop(image, shift=0):
        return image[:, margin + shift : width - margin + shift].copy()

    taught = [crop(image) for image in day]
    straight = fixes(taught, map(crop, night), camera)
    turned = fixes(taught, map(crop, night, shifts), camera)
    errors = [
        abs(one.yaw - other.yaw + math.atan(shift / camera.fx))
        for one, other, shift in zip(turned, straight, shifts, strict=True)
        if one and other and one.keyframe == other.keyframe
    ]
    assert len(errors) >= 18
    assert np.mean(np.array(errors) < math.radians(2)) > 0.85


def counted_index(calls):
    index = PlaceIndex(load_descriptors(None))
    index.add(None)
    for seed in range(1, 6):
        index.add(lambda seed=seed: calls.append(seed) or scenery(seed))
    return index


def test_the_index_reads_no_image_before_a_look_up_and_skips_keyframes_without_one():
    calls = []
    index = counted_index(calls)
    assert not calls
    assert index.most_alike(scenery(3), range(6), 9)[0] == 3
    assert index.most_alike(scenery(3), [0], 9) == []


def test_a_restored_index_scores_alike_from_one_image():
    calls = []
    first, second = counted_index([]), counted_index(calls)
    second.restore(first.to_arrays())
    scores = [index.compare(scenery(2), range(6)).scores for index in (first, second)]
    assert np.array_equal(*scores)
    assert len(calls) == 1


@pytest.mark.parametrize("name", ["keyframes", "grids_0"])
def test_another_maps_index_is_refused(name):
    arrays = counted_index([]).to_arrays()
    with pytest.raises(ValueError, match="the place index was made"):
        counted_index([]).restore({**arrays, name: arrays[name][1:]})
