"""Views on and off taught routes, in buildings of varied look, as a frozen encoder sees them."""

import math
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.geometry.cameras import PinholeCamera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import HORIZON
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import claim_folder
from pathlift_core.priors.learned import resnet
from pathlift_core.priors.learned.policy import normalised
from pathlift_core.sim.appearance import random_light, repainted
from pathlift_core.sim.buildings import generate_building
from pathlift_core.sim.plain_buildings import generate_plain_building
from pathlift_core.sim.scenario import Scenario, Split, make_scenario, pose_along
from pathlift_core.sim.sensors import motion_blurred, render_rgb
from pathlift_core.train.expert import Expert
from pathlift_core.train.shards import Shards, shard_path, write_shard

VERSION = 1
VIEWS = 80  # in each building
VIEW = np.dtype(
    [
        ("features", np.float16, (math.prod(resnet.GRID), resnet.CHANNELS)),
        ("pose", np.float32, (3,)),  # in the building
        ("expert", np.float32, (HORIZON, 2)),  # its path in the body frame, m; zeros for none
    ]
)
_ROBOT = Robot(radius=0.22, height=1.1)
_TAUGHT_VIEWS = 24
_STRETCH = 9.0  # m of the route that is filmed
_PLAIN_SHARE = 0.2
_HALL_SHARE = 0.3  # of the buildings, which are enlarged by shrinking the robot


def open_views(folder: Path, buildings: int, seed: int, encoder: str, workers: Workers) -> Shards:
    """One shard for each building. Those that the folder lacks are made first."""
    _encoder(encoder)  # Bad input must not claim the folder.
    claim_folder(folder / "views.json", {"version": VERSION, "seed": seed, "encoder": encoder})
    paths = [shard_path(folder, index) for index in range(buildings)]
    missing = [index for index, path in enumerate(paths) if not path.exists()]
    written = workers.map(partial(_write, folder, seed, encoder), missing)
    for _ in tqdm(written, "Filming", buildings, initial=buildings - len(missing), unit="building"):
        pass
    return Shards(paths, VIEW)


_encoder = cache(resnet.load_resnet)


def _write(folder: Path, seed: int, encoder: str, index: int) -> None:
    images, poses, experts = zip(*_film(Split.TRAINING.rng(seed, index, 2, VERSION)), strict=True)
    with torch.inference_mode():
        batches = normalised(torch.from_numpy(np.stack(images))).split(8)
        features = torch.cat([_encoder(encoder)(batch) for batch in batches]).numpy()
    write_shard(shard_path(folder, index), zip(features, poses, experts, strict=True), VIEW)


def _film(rng: Generator) -> Iterator[tuple[Array, Array, Array]]:
    """The route as taught, then views from beside it, with obstacles and often in other light."""
    scenario = _scenario(rng)
    expert = Expert(scenario, caution=4.0)
    scale = rng.uniform(1.3, 2.5) if rng.random() < _HALL_SHARE else 1.0
    camera = PinholeCamera.from_fov(*resnet.IMAGE_SIZE, math.radians(rng.triangular(48, 55, 95)))
    mount = Mount(z=rng.triangular(0.2, 0.35, 1.0) / scale, pitch=rng.normal(0.02, 0.04))
    taught_light = random_light(rng)
    later_light = random_light(rng) if rng.random() < 0.3 else taught_light
    length = min(_STRETCH / scale, scenario.length)
    start = rng.uniform(0, scenario.length - length)
    for count in range(VIEWS):
        if count < _TAUGHT_VIEWS:
            pose = pose_along(scenario.route, start + length * count / _TAUGHT_VIEWS)
            image = render_rgb(scenario.taught_world, pose, camera, mount, rng, taught_light)
        else:
            pose = _beside_route(scenario, start, length, scale, rng)
            image = render_rgb(scenario.world, pose, camera, mount, rng, later_light)
        path = expert.path_from(pose)
        path = np.zeros((HORIZON, 2)) if path is None else scale * path
        blurred = motion_blurred(image, camera, rng.normal(0, 0.008))
        yield blurred, np.multiply(pose, (scale, scale, 1)), path


def _scenario(rng: Generator) -> Scenario:
    is_plain = rng.random() < _PLAIN_SHARE
    while True:
        world = generate_plain_building(rng) if is_plain else generate_building(rng)
        is_kept_bare = is_plain and rng.random() < 0.5
        try:
            return make_scenario(rng, _ROBOT, world if is_kept_bare else repainted(world, rng))
        except ValueError:  # Its furniture leaves no route that is long enough.
            continue


def _beside_route(
    scenario: Scenario, start: float, length: float, scale: float, rng: Generator
) -> Pose:
    while True:
        on_route = pose_along(scenario.route, start + rng.uniform(0, length))
        pose = on_route.compose(Pose(0, rng.normal(0, 0.35) / scale, rng.normal(0, 0.3)))
        if scenario.plan.clearance_at(pose.position) > _ROBOT.radius / scale:
            return pose
