"""Time one tick of a learned prior beside the authors' procedure, on one core, in turns."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from pathlift_core.common.arrays import Array
from pathlift_core.priors import load_prior
from pathlift_core.priors.learned.loading import load_network
from pathlift_core.priors.learned.policy import normalised, shrunk

CANDIDATES = 10
SAMPLES = 8
WARM_UP = 2
Tick = Callable[[list[Array], list[Array]], object]


def authors(path: Path) -> Tick:
    """As in their navigate.py: the whole context is encoded again for each candidate node."""
    network = load_network(path)

    def tensor(images: list[Array]) -> torch.Tensor:
        return normalised(torch.tensor(np.stack([shrunk(i, network.image_size) for i in images])))

    @torch.no_grad()
    def tick(frames: list[Array], nodes: list[Array]) -> object:
        context = tensor(frames[-network.frame_count :]).repeat(CANDIDATES, 1, 1, 1, 1)
        tokens = network.embed(context.flatten(0, 1)).unflatten(0, context.shape[:2])
        conditions = network.condition(context, tokens, tensor(nodes))
        nearest = conditions[network.distances(conditions).argmin()]
        return network.waypoints(nearest.repeat(SAMPLES, 1), 1, torch.randn)

    return tick


def ours(path: Path) -> Tick:
    policy = load_prior(path, "cpu")

    def tick(frames: list[Array], nodes: list[Array]) -> object:
        conditions, distances = policy.assess(frames, nodes)
        return policy.sample(conditions[None, int(distances.argmin())], SAMPLES)

    return tick


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="+", type=Path)
    parser.add_argument("--ticks", type=int, default=20)
    args = parser.parse_args()
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    images = list(rng.integers(0, 256, (args.ticks + WARM_UP + 20, 120, 160, 3), np.uint8))
    print("File | Authors', ms | Ours, ms | Ratio (median and quartiles)")
    for path in args.checkpoints:
        ticks = (authors(path), ours(path))
        times = np.empty((args.ticks + WARM_UP, 2))
        for now, which in np.ndindex(times.shape):
            began = time.process_time()
            ticks[which](images[now : now + 10], images[-CANDIDATES:])
            times[now, which] = 1000 * (time.process_time() - began)
        theirs, own = times[WARM_UP:].T
        low, middle, high = np.quantile(own / theirs, (0.25, 0.5, 0.75))
        medians = f"{np.median(theirs):.0f} | {np.median(own):.0f}"
        print(f"{path.name} | {medians} | {middle:.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
