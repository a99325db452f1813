import numpy as np
import pytest

from pathlift_core.navigator import Navigator, NavigatorSettings
from pathlift_core.priors import Policy
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.types import Observation, Status

NODES = np.arange(0, 101, 5.0)  # frames along the route


def picture(place):
    """Its top half spells the place, up to 1000, and the rest changes with it."""
    image = np.random.default_rng(round(2 * place)).integers(256, size=(32, 48, 3), dtype=np.uint8)
    digits = [int(digit) for digit in f"{round(2 * place):04}"]
    image[:16] = 25 * np.repeat(digits, 12)[:, None]
    return image


class Surveyor(Policy):
    """A policy whose images are places on a line. Its distances are noisy, as a network's are."""

    has_distance_head = True

    def __init__(self, rng):
        self._rng, self.asked = rng, []

    def prepare(self, image):
        return np.rint(image[4, 6::12, 1] / 25) @ (1000, 100, 10, 1) / 2

    def assess(self, frames, goals):
        self.asked.append(len(goals))
        offsets = np.array(goals) - frames[-1]
        return offsets, np.abs(offsets).clip(max=20) + self._rng.normal(0, 0.6, len(goals))

    def sample(self, offsets, samples):
        return np.array([[[(offsets[0], 0.0)]] * samples])


@pytest.fixture
def policy(rng):
    return Surveyor(rng)


def journey(policy, goal=100.0):
    """Returns what answers each place."""
    navigator = Navigator(NavigatorSettings(prior="surveyor"), policy)
    navigator.use(map(picture, NODES))
    mission = navigator.mission(picture(goal), Observation(picture(0)))
    return lambda place: mission.guide([Observation(picture(place))])


@pytest.mark.parametrize(("start", "goal"), [(0, 100), (62, 100), (20, 51)])
def test_it_starts_anywhere_aims_ahead_and_confirms_arrival(policy, start, goal):
    mission, place = journey(policy, goal), start
    while not (prior_output := mission(place)).arrived:
        assert place < goal + 3
        if prior_output.reason is Status.CONFIRMING:
            assert len(policy.asked) < 1000
            continue
        assert goal - place < 2 or 0 < prior_output.samples[0, -1, 0] <= 13
        place += 0.5
    assert abs(place - goal) < 3
    assert max(policy.asked[2:]) <= 10


def test_it_does_not_jump_about_at_standstill(policy):
    mission = journey(policy)
    assert len({mission(41.0).progress for _ in range(200)}) == 1


def test_one_frame_that_looks_like_the_goal_is_no_arrival(policy):
    mission = journey(policy)
    assert not any(mission(place).arrived for place in [90.0] * 3 + [100.0] + [90.0] * 6)


def test_it_reports_that_it_is_lost_and_finds_the_route_again(policy):
    mission = journey(policy)
    mission(10.0)
    answers = [mission(500.0 + turn) for turn in range(40)]
    assert answers[0].reason == "looking for the route"
    assert answers[-1].reason_to_stop.startswith("lost")
    assert [mission(80.0) for _ in range(9)][-1].progress == pytest.approx(0.8)


def test_a_goal_off_the_route_is_refused(policy):
    with pytest.raises(ValueError, match="no place on the topomap"):
        journey(policy, 500.0)


@pytest.mark.parametrize("rate", [2, 4, 9, 15, 30, 60])
def test_context_frames_are_a_period_apart_at_any_camera_rate(rate, rng):
    context, ticks = FrameBuffer(0.25, 6), 0
    for stamp in 1e9 + np.arange(0, 10, 1 / rate) + rng.normal(0, 0.001, 10 * rate):
        if context.add(stamp, stamp) and (ticks := ticks + 1) > 6:
            wanted = stamp + 0.25 * np.arange(-5, 1)
            assert context.frames() == pytest.approx(wanted, abs=min(1 / rate, 0.25) + 0.01)
    assert ticks == pytest.approx(10 * min(rate, 4), abs=1)


@pytest.mark.parametrize("stamp", [0.0, 60.0])
def test_a_jump_in_time_empties_the_context(stamp):
    context = FrameBuffer(0.25, 3)
    context.add(10.0, "old")
    context.add(stamp, "new")
    assert context.frames() == ["new"] * 3
