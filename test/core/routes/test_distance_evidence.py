import math

import numpy as np
import pytest

from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.priors.distance_head import DistanceSettings
from pathlift_core.routes import Localiser, Observation, RouteMap
from pathlift_core.routes.localisation.distance_evidence import DistanceEvidence
from pathlift_core.routes.localisation.evidence import Sight, verdicts_of
from pathlift_core.routes.localisation.place_evidence import facing_any_way
from pathlift_core.routes.sensing.snapshot import Snapshot

CAMERA = PinholeCamera.from_fov(32, 24, math.radians(60))
MOUNT = Mount(z=0.4)
SETTINGS = DistanceSettings(window=5, near_frames=2, lost_frames=12)


def any_view(rng):
    return Snapshot(rng.integers(256, size=(24, 32, 3), dtype=np.uint8), CAMERA, MOUNT)


def test_a_noisy_head_tracks_the_route_and_loses_it_when_all_is_far(rng):
    def measure(keyframes):
        frames = np.minimum(4 * np.abs(np.array(keyframes) - along), 20)
        return frames * rng.lognormal(0, 0.2, len(keyframes)) + rng.normal(0, 1, len(keyframes))

    route = RouteMap.from_images([any_view(rng).image for _ in range(30)], CAMERA, MOUNT)
    localiser = Localiser(route, evidence=[DistanceEvidence(measure, 30, SETTINGS)])
    errors = []
    for along in (*np.arange(3, 20, 0.5), *[100] * 12):
        found = localiser.locate(Observation(any_view(rng).image, CAMERA, MOUNT))
        errors.append(abs(found.keyframe - along) if found else math.nan)
    assert all(error <= 1.5 for error in errors[3:34])
    assert np.isnan(errors[-4:]).all()


def test_the_settings_keep_their_meaning(rng):
    asked = []

    def measure(keyframes):
        asked.append(list(keyframes))
        return np.array([{8: 12, 9: 2.1, 10: 1.9, 11: math.nan}.get(n, 20) for n in keyframes])

    evidence = DistanceEvidence(measure, 30, SETTINGS)
    view = Sight(any_view(rng))
    verdicts = verdicts_of(evidence, view, [facing_any_way(n) for n in (10, 8, 11, 12, 25)])
    assert asked == [[8, 9, 10, 11, 12]]
    reached, at_the_limit, broken, far, unseen = (verdict.log_ratio for verdict in verdicts)
    assert at_the_limit == pytest.approx(0)
    assert -math.inf < broken < far < unseen == 0 < reached
    assert [evidence.has_reached(n) for n in (9, 10)] == [False, True]
    assert [place.keyframe for place in evidence.propose(view, range(30))] == [10, 9]
