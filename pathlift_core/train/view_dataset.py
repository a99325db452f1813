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
from pathlift_core.geometry.paths import HORIZON, progress_along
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
        ("view", np.float32),  # rad from side to side, if it has recoveries; or else 0
    ]
)
_ROBOT = Robot(radius=0.22, height=1.1)
TAUGHT_VIEWS = 24  # They come first.
RECOVERY_SHARE = 0.7  # of the buildings, by default
_STRETCH = 9.0  # m of the route that is filmed
_PLAIN_SHARE = 0.2
_HALL_SHARE = 0.3  # of the buildings, which are enlarged by shrinking the robot


def open_views(
    folder: Path, buildings: int, seed: int, encoder: str, recovery_share: float, workers: Workers
) -> Shards:
    """One shard for each building. Those that the folder lacks are made first."""
    _encoder(encoder)  # Bad input must not claim the folder.
    made_by = {
        "version": VERSION,
        "seed": seed,
        "encoder": encoder,
        "recovery_share": recovery_share,
    }
    claim_folder(folder / "views.json", made_by, {"recovery_share": 0})
    paths = [shard_path(folder, index) for index in range(buildings)]
    missing = [index for index, path in enumerate(paths) if not path.exists()]
    written = workers.map(partial(_write, folder, seed, encoder, recovery_share), missing)
    for _ in tqdm(written, "Filming", buildings, initial=buildings - len(missing), unit="building"):
        pass
    return Shards(paths, VIEW)


_encoder = cache(resnet.load_resnet)


def _write(folder: Path, seed: int, encoder: str, recovery_share: float, index: int) -> None:
    has_recoveries = Split.TRAINING.rng(seed, index, 3).random() < recovery_share
    views = _film(Split.TRAINING.rng(seed, index, 2, VERSION), has_recoveries)
    images, *labels = zip(*views, strict=True)
    with torch.inference_mode():
        batches = normalised(torch.from_numpy(np.stack(images))).split(8)
        features = torch.cat([_encoder(encoder)(batch) for batch in batches]).numpy()
    write_shard(shard_path(folder, index), zip(features, *labels, strict=True), VIEW)


def _film(rng: Generator, has_recoveries: bool) -> Iterator[tuple[Array, Array, Array, float]]:
    """The route as taught, then views from beside it, with obstacles and often in other light.

    Recoveries are filmed from the way round an obstacle, turned as a detour turns a robot.
    """
    scenario = _scenario(rng)
    expert = Expert(scenario, 4.0, _ROBOT.radius)
    scale = rng.uniform(1.3, 2.5) if rng.random() < _HALL_SHARE else 1.0
    view = math.radians(rng.uniform(60, 100) if has_recoveries else rng.triangular(48, 55, 95))
    camera = PinholeCamera.from_fov(*resnet.IMAGE_SIZE, view)
    height = rng.uniform(0.2, 1.0) if has_recoveries else rng.triangular(0.2, 0.35, 1.0)
    mount = Mount(z=height / scale, pitch=rng.normal(0.02, 0.04))
    taught_light = random_light(rng)
    later_light = random_light(rng) if rng.random() < 0.3 else taught_light
    length = min(_STRETCH / scale, scenario.length)
    start = rng.uniform(0, scenario.length - length)
    way, scatter = scenario.route, (0.35 / scale, 0.3)
    if has_recoveries:
        before = progress_along(way, rng.choice(scenario.obstacles)) - length / 2
        start = float(np.clip(before, 0, scenario.length - length))
        way, scatter = expert.way_round, (0.35 / scale, 0.55)
    for count in range(VIEWS):
        if count < TAUGHT_VIEWS:
            pose = pose_along(scenario.route, start + length * count / TAUGHT_VIEWS)
            image = render_rgb(scenario.taught_world, pose, camera, mount, rng, taught_light)
        else:
            while True:
                on_way = pose_along(way, start + rng.uniform(0, length))
                pose = on_way.compose(Pose(0, *rng.normal(0, scatter)))
                if scenario.plan.clearance_at(pose.position) > _ROBOT.radius / scale:
                    break
            image = render_rgb(scenario.world, pose, camera, mount, rng, later_light)
        path = expert.path_from(pose)
        path = np.zeros((HORIZON, 2)) if path is None else scale * path
        blurred = motion_blurred(image, camera, rng.normal(0, 0.008))
        yield blurred, np.multiply(pose, (scale, scale, 1)), path, view * has_recoveries


def _scenario(rng: Generator) -> Scenario:
    is_plain = rng.random() < _PLAIN_SHARE
    while True:
        world = generate_plain_building(rng) if is_plain else generate_building(rng)
        is_kept_bare = is_plain and rng.random() < 0.5
        try:
            return make_scenario(rng, _ROBOT, world if is_kept_bare else repainted(world, rng))
        except ValueError:  # Its furniture leaves no route that is long enough.
            continue
