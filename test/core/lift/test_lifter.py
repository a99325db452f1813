"""The shipped weights."""

import math
from pathlib import Path

import numpy as np
import pytest
import real_frames
from safetensors import safe_open
from scenes import STRAIGHT, block, frame_of, wall

from pathlift_core import DoubleSphereCamera, EquirectangularCamera, Mount, PinholeCamera
from pathlift_core.geometry.poses import bearing_of, unit_vector
from pathlift_core.lift.lifter import weights_path
from pathlift_core.train.recipe import PRESETS, Recipe

CAMERAS = [
    PinholeCamera.from_fov(640, 480, math.radians(58)),
    PinholeCamera.from_fov(112, 112, math.radians(110)),
    DoubleSphereCamera(width=128, height=128, fx=40, fy=40, cx=64, cy=64, xi=-0.17, alpha=0.59),
    EquirectangularCamera(width=256, height=128),
]


@pytest.mark.parametrize(("name", "command"), [("compact", -2), ("memory", -1)])
def test_they_come_from_the_model_cards_commands(name, command):
    with safe_open(weights_path(name), framework="np") as file:
        recipe = Recipe.model_validate_json(file.metadata()["recipe"])
    card = (Path(__file__).parents[3] / "docs" / "training.md").read_text(encoding="utf-8")
    line = card.split("pathlift train")[command].split("```")[0].replace("\\", "")
    given = {flag: values for flag, *values in map(str.split, line.split("--")[1:])}
    assert [recipe.start] == [recipe.data.driver] == given.pop("start")
    assert [str(recipe.data.seed)] == given.pop("data-seed")
    assert [recipe.data.prior] == given.pop("data-prior", [""])
    assert list(recipe.earlier) == given.pop("earlier", [])
    assert given.keys() == {"preset", "out"}
    flags = {"start": True, "earlier": True, "data": {"driver", "seed", "prior"}}
    assert recipe.model_dump(exclude=flags) == PRESETS[given["preset"][0]].model_dump(exclude=flags)


def test_open_ground_gives_a_straight_path(lifter):
    """A car's LiDAR in its camera: the first reading lies 6 m ahead."""
    frame = frame_of(wall(7.9), camera=PinholeCamera.from_fov(400, 120, 1.4), mount=Mount(z=1.65))
    frame.depth[np.random.default_rng(0).random(frame.depth.shape) < 0.95] = np.nan
    assert lifter.lift(STRAIGHT, frame)[-1] == pytest.approx((1.8, 0), abs=0.25)


@pytest.mark.parametrize("camera", CAMERAS, ids=lambda c: f"{type(c).__name__}{c.width}")
@pytest.mark.parametrize("mount", [Mount(z=0.2), Mount(z=0.9, pitch=0.35, roll=0.05)], ids=str)
def test_the_path_is_as_long_as_the_room_allows(lifter, camera, mount):
    far, near = (
        lifter.lift(STRAIGHT, frame_of(wall(x), camera=camera, mount=mount)) for x in (5, 1.3)
    )
    assert far[-1, 0] > 1.4
    assert 0.5 < near[:, 0].max() < 1.1


@pytest.mark.parametrize("side", [1, -1])
def test_the_path_bends_away_from_an_obstacle(lifter, side):
    path = lifter.lift(STRAIGHT, frame_of(block(1.2, 0.2 * side), wall(5)))
    assert path[-1, 0] > 1.0
    assert np.linalg.norm(path - (1.2, 0.2 * side), axis=1).min() > 0.4


@pytest.mark.parametrize("distance", [0.9, 1.2, 1.6])
def test_the_path_keeps_clear_of_an_obstacle_dead_ahead(compact, distance):
    """It may stop short, as neither side is the better one."""
    path = compact.lift(STRAIGHT, frame_of(block(distance, 0), wall(5)))
    assert np.linalg.norm(path - (distance, 0), axis=1).min() > 0.15 + 0.3
    assert np.linalg.norm(path[-1]) > 0.15


def test_a_batch_gives_each_priors_own_path_in_any_unit(lifter):
    frame, headings = frame_of(wall(5)), (-0.4, 0.0, 0.3)
    priors = np.array([unit_vector(heading)[None] for heading in headings])
    for prior, path, heading in zip(priors, lifter.lift(priors, frame), headings, strict=True):
        assert lifter.lift(1000 * prior, frame) == pytest.approx(path, abs=1e-4)
        assert bearing_of(path[-1]) == pytest.approx(heading, abs=0.15)


@pytest.mark.parametrize("horizon", [1, 5, 13])
def test_a_shorter_horizon_is_the_start_of_the_same_path(lifter, horizon):
    frame = frame_of(wall(5))
    whole = lifter.lift(STRAIGHT, frame)
    assert lifter.lift(STRAIGHT, frame, horizon) == pytest.approx(whole[:horizon], abs=0.1)


@pytest.mark.parametrize(
    ("prior", "horizon", "cause"),
    [([1, 0], 24, "shape"), ([["a", "b"]], 24, "numbers"), (STRAIGHT, 25, "horizon")],
)
def test_malformed_arguments_name_the_cause(lifter, prior, horizon, cause):
    with pytest.raises(ValueError, match=cause):
        lifter.lift(prior, frame_of(), horizon)


def test_paths_on_real_frames_are_clear_and_get_somewhere(lifter, data, manifest):
    clear, reached = [], []
    for real in real_frames.load(data, manifest):
        for heading in real_frames.HEADINGS:
            path = lifter.lift(unit_vector(heading)[None], real.frame)
            clear.append(real.clearance(path) >= 0.25)
            if real.is_open(heading):
                reached.append(np.linalg.norm(path[-1]) >= 0.8)
    print(
        f"clear: {sum(clear)} of {len(clear)}; 0.8 m where open: {sum(reached)} of {len(reached)}"
    )
    assert np.mean(clear) >= 0.9
    assert np.mean(reached) >= 0.8
