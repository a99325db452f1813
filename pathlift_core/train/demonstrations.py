"""Drives in the simulator, written in the GNM dataset format, to train a prior on (App. D.3)."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.common.parallel import Workers
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import points_at, progress_along
from pathlift_core.geometry.poses import Pose, bearing_of
from pathlift_core.geometry.robot import Robot
from pathlift_core.io.files import claim_folder
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.sim.scenario import MARGIN, Scenario, Split, make_scenario, pose_along, way_round
from pathlift_core.sim.sensors import render_rgb
from pathlift_core.sim.simulation import POLICY_CAMERA
from pathlift_core.sim.world import World
from pathlift_core.train.trajectory_folder import TAUGHT, write_trajectory

VERSION = 1
MARKER = "simulated.json"
ROBOT = Robot(height=1.1)
_HEIGHTS = (0.25, 1.0)  # m
_SWERVE = 0.7  # rad of deviation
_SWERVE_RATE = 0.08  # the share of frames that draw another
_LONGEST = 400  # frames
_TAUGHT_SPACING = 0.3  # m


def simulate(dataset: Path, drives: int, seed: int, workers: Workers) -> None:
    """Write whichever drives the folder lacks."""
    claim_folder(dataset / MARKER, {"version": VERSION, "seed": seed})
    missing = [index for index in range(drives) if not (_folder(dataset, index) / TAUGHT).exists()]
    written = workers.map(partial(_write, dataset, seed), missing)
    for _ in tqdm(written, "Simulating", total=drives, initial=drives - len(missing), unit="drive"):
        pass


def random_mount(rng: Generator) -> Mount:
    return Mount(z=rng.uniform(*_HEIGHTS), pitch=rng.uniform(-0.05, 0.12))


def _folder(dataset: Path, index: int) -> Path:
    return dataset / f"drive_{index:06d}"


def _write(dataset: Path, seed: int, index: int) -> None:
    rng = Split.TRAINING.rng(seed, index, VERSION)
    scenario = make_scenario(rng, ROBOT)
    mount = random_mount(rng)
    folder = _folder(dataset, index)
    along = np.arange(0, scenario.length, _TAUGHT_SPACING)

    def film(target: Path, world: World, poses: Array, noise: Generator) -> None:
        images = (render_rgb(world, Pose(*pose), POLICY_CAMERA, mount, noise) for pose in poses)
        write_trajectory(target, poses, images)

    if not folder.exists():
        film(folder, scenario.world, _drive(scenario, rng), rng)
    route = np.array([pose_along(scenario.route, distance) for distance in along])
    film(folder / TAUGHT, scenario.taught_world, route, Split.TRAINING.rng(seed, index, VERSION, 1))


def _drive(scenario: Scenario, rng: Generator) -> Array:
    """An unsteady driver, so that a prior also learns to get back to its route."""
    way = way_round(scenario.plan, scenario.route, ROBOT.radius + MARGIN)
    assert way is not None  # Every scenario has one.
    poses = [pose_along(way, 0)]
    swerve = 0.0
    most_turn = PRIOR_PERIOD * ROBOT.max_turn_rate
    most_step = PRIOR_PERIOD * ROBOT.max_speed
    while len(poses) < _LONGEST and math.dist(poses[-1].position, way[-1]) > 0.2:
        pose = poses[-1]
        swerve = rng.normal(0, _SWERVE) if rng.random() < _SWERVE_RATE else 0.85 * swerve
        target = points_at(way, progress_along(way, pose.position) + 0.6)
        bearing = bearing_of(pose.to_body(target)) + swerve
        turn = min(max(0.6 * bearing, -most_turn), most_turn)
        moved = pose.advanced(most_step * max(math.cos(1.3 * min(abs(bearing), 2)), 0), turn)
        poses.append(pose.advanced(0, turn) if scenario.plan.touches(moved) else moved)
    return np.array(poses)
