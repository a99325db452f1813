"""Examples for a prior, from a dataset in the GNM format: frames, a goal, and the path driven."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree
from tqdm import tqdm

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import rotate
from pathlift_core.io.files import atomic_write, read_picture
from pathlift_core.priors.images import shrunk
from pathlift_core.priors.learned.network import PolicyNetwork
from pathlift_core.train.trajectory_folder import POSES, TAUGHT, find_trajectories, read_poses

FARTHEST = 20  # frames to a goal; an unrelated one is labelled as this
_UNRELATED_SHARE = 0.1
_TAUGHT_SHARE = 0.8  # of the goals, where a drive has taught images
_SIDEWAYS = 0.5  # A taught image that is passed at a distance should still count as passed.
_JUST_PASSED = 3  # frames after which a taught image no longer shows the way


class Examples(NamedTuple):
    frames: Array  # (B, T, H, W, 3)
    goals: Array  # (B, H, W, 3)
    distances: Array  # (B,) frames
    waypoints: Array  # (B, N, 2) in mean steps
    yaws: Array  # (B, N) rad
    goal_poses: Array  # (B, 3) in mean steps and rad; meaningless for an unrelated goal
    leads_there: Array  # (B,) whether the waypoints are the way to the goal


class PriorDataset:
    def __init__(self, dataset: Path, network: PolicyNetwork, cache: Path) -> None:
        """The images are resized once, into the file `cache`."""
        folders = find_trajectories(dataset)
        self._network = network
        drives = [read_poses(folder) for folder in folders]
        steps = [np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1) for poses in drives]
        if not sum(part.sum() for part in steps):
            raise ValueError(
                f"{dataset} holds no drive: each is a folder of 0.jpg, ... and {POSES}"
            )
        self.mean_step = float(np.concatenate(steps).mean())  # m; the unit of the waypoints
        lengths = np.array([len(poses) for poses in drives])
        self._firsts = (lengths.cumsum() - lengths).repeat(lengths)
        self._lasts = (lengths.cumsum() - 1).repeat(lengths)

        filmed = dict(zip(folders, drives, strict=True))
        self._taught = np.arange(lengths.sum())  # each frame's nearest taught image, or itself
        count = lengths.sum()
        for folder, poses, end in zip(folders, drives, lengths.cumsum(), strict=True):
            if (folder / TAUGHT).is_dir():
                filmed[folder / TAUGHT] = taught = read_poses(folder / TAUGHT)
                nearest = KDTree(taught[:, :2]).query(poses[:, :2])[1]
                self._taught[end - len(poses) : end] = count + nearest
                count += len(taught)
        self._poses = np.concatenate(list(filmed.values()))
        paths = [folder / f"{n}.jpg" for folder in filmed for n in range(len(filmed[folder]))]
        self._images = _resized(paths, network.image_size, cache)
        if len(self._images) != len(paths):
            raise ValueError(f"{dataset} has changed since this run began: choose another folder")

    def split(self, share: float) -> tuple[range, range]:
        """Of the frames, the second has about that share: the last drives, or one's end."""
        count = len(self._firsts)
        cut = int((1 - share) * count)
        cut = int(self._firsts[cut]) or cut
        return range(cut), range(cut, count)

    def draw(
        self, count: int, rng: Generator, reach: int = FARTHEST, among: range | None = None
    ) -> Examples:
        """Goals lie less than `reach` frames ahead, or are unrelated. Half are mirrored.

        A taught goal may also lie behind, as a topomap's nodes do. A drive's last pose stands for
        what would follow it.
        """
        among = among or range(len(self._firsts))
        now, anywhere = rng.integers(among.start, among.stop, size=(2, count))
        first = self._firsts[now]
        last = self._lasts[now]
        past = np.maximum(now + np.arange(1 - self._network.frame_count, 1)[:, None], first).T
        future = np.minimum(now + np.arange(1, self._network.waypoint_count + 1)[:, None], last).T
        is_taught = (self._taught[now] != now) & (rng.random(count) < _TAUGHT_SHARE)
        frame = (now + rng.integers(np.where(is_taught, -reach // 2, 0), reach)).clip(first, last)
        frame = np.where(rng.random(count) < _UNRELATED_SHARE, anywhere, frame)
        goal = np.where(is_taught, self._taught[frame], frame)

        moves = self._poses[np.column_stack([future, goal])] - self._poses[now, None]
        along, across = rotate(moves[:, -1, :2], -self._poses[goal, 2]).T / self.mean_step
        distances = np.where(is_taught, np.hypot(along, _SIDEWAYS * across), np.abs(frame - now))
        distances = np.where(self._firsts[frame] == first, distances.clip(max=FARTHEST), FARTHEST)
        moves[..., :2] = rotate(moves[..., :2], -self._poses[now, 2:]) / self.mean_step
        moves[..., 2] = np.angle(np.exp(1j * moves[..., 2]))
        mirrored = slice(count // 2)
        moves[mirrored] *= (1, -1, -1)
        examples = Examples(
            self._images[past],
            self._images[goal],
            distances,
            moves[:, :-1, :2],
            moves[:, :-1, 2],
            moves[:, -1],
            (frame > now - _JUST_PASSED * is_taught) & (distances < FARTHEST),
        )
        for images in (examples.frames, examples.goals):
            images[mirrored] = images[mirrored, ..., ::-1, :]
        return examples


def _resized(paths: list[Path], size: tuple[int, int], cache: Path) -> Array:
    if not cache.exists():
        with atomic_write(cache) as scratch:
            images = np.lib.format.open_memmap(
                scratch, "w+", np.uint8, (len(paths), *size[::-1], 3)
            )
            for index, path in enumerate(tqdm(paths, "Resizing")):
                images[index] = shrunk(read_picture(path), size)
            images.flush()
    return np.load(cache, mmap_mode="r")
