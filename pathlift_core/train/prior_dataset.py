"""Examples for a prior, from a dataset in the GNM format: frames, a goal, and the path driven."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from pathlift_core.arrays import Array
from pathlift_core.files import atomic_write, read_image
from pathlift_core.geometry.poses import rotate
from pathlift_core.priors.learned.network import PolicyNetwork
from pathlift_core.priors.learned.policy import shrunk
from pathlift_core.train.trajectory_folder import POSES, find_trajectories, read_poses

FARTHEST = 20  # frames to a goal; an unrelated one is labelled as this
_UNRELATED_SHARE = 0.15


class Examples(NamedTuple):
    frames: Array  # (B, T, H, W, 3)
    goals: Array  # (B, H, W, 3)
    distances: Array  # (B,) frames
    waypoints: Array  # (B, N, 2) in mean steps
    yaws: Array  # (B, N) rad
    goal_poses: Array  # (B, 3) in mean steps and rad; meaningless for an unrelated goal


class PriorDataset:
    def __init__(self, dataset: Path, network: PolicyNetwork, cache: Path) -> None:
        """The images are resized once, into the file `cache`."""
        folders, self._network = find_trajectories(dataset), network
        drives = [read_poses(folder) for folder in folders]
        steps = [np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1) for poses in drives]
        if not sum(part.sum() for part in steps):
            raise ValueError(
                f"{dataset} holds no drive: each is a folder of 0.jpg, ... and {POSES}"
            )
        self.mean_step = float(np.concatenate(steps).mean())  # m; the unit of the waypoints
        lengths = np.array([len(poses) for poses in drives])
        self._poses = np.concatenate(drives)
        self._firsts = (lengths.cumsum() - lengths).repeat(lengths)
        self._lasts = (lengths.cumsum() - 1).repeat(lengths)
        shape = (len(self._poses), *network.image_size[::-1], 3)
        if not cache.exists():
            with atomic_write(cache) as scratch:
                images = np.lib.format.open_memmap(scratch, "w+", np.uint8, shape)
                paths = (
                    f / f"{n}.jpg"
                    for f, count in zip(folders, lengths, strict=True)
                    for n in range(count)
                )
                for index, path in enumerate(tqdm(paths, "Resizing", total=len(images))):
                    images[index] = shrunk(
                        np.asarray(read_image(path).convert("RGB")), network.image_size
                    )
                images.flush()
        self._images = np.load(cache, mmap_mode="r")
        if self._images.shape != shape:
            raise ValueError(f"{dataset} has changed since this run began: choose another folder")

    def draw(self, count: int, rng: Generator, reach: int = FARTHEST) -> Examples:
        """Goals lie less than `reach` frames ahead, or are unrelated. Half are mirrored.

        A drive's last pose stands for what would follow it.
        """
        now = rng.integers(len(self._poses), size=count)
        first, last = self._firsts[now, None], self._lasts[now, None]
        past = np.maximum(now[:, None] + np.arange(1 - self._network.frame_count, 1), first)
        future = np.minimum(now[:, None] + np.arange(1, self._network.waypoint_count + 1), last)
        goal = np.minimum(now + rng.integers(reach, size=count), last[:, 0])
        goal = np.where(
            rng.random(count) < _UNRELATED_SHARE, rng.integers(len(self._poses), size=count), goal
        )
        distances = np.where(self._firsts[goal] == first[:, 0], np.abs(goal - now), FARTHEST)

        moves = self._poses[np.column_stack([future, goal])] - self._poses[now, None]
        moves[..., :2] = rotate(moves[..., :2], -self._poses[now, 2:]) / self.mean_step
        moves[..., 2] = np.angle(np.exp(1j * moves[..., 2]))
        mirrored = slice(count // 2)
        moves[mirrored] *= (1, -1, -1)
        examples = Examples(
            self._images[past],
            self._images[goal],
            distances.clip(max=FARTHEST),
            moves[:, :-1, :2],
            moves[:, :-1, 2],
            moves[:, -1],
        )
        for images in (examples.frames, examples.goals):
            images[mirrored] = images[mirrored, ..., ::-1, :]
        return examples
