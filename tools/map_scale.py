"""Times the localiser on the first map of an endurance run, and on its first 200 m.

Both see the same frames, each in a fresh process that also holds an idle prior node.
In `make shell`: python tools/map_scale.py out/bench
"""

import json
import math
import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import rclpy

from pathlift_core import Status
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import Observation, RouteMap
from pathlift_core.routes.map.contents import MapContents
from pathlift_core.routes.map.storage import read_map
from pathlift_core.routes.map.writing import create_map
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_ros.nodes.prior_node import PriorNode
from pathlift_ros.sim.sandbox import Sandbox

_SHORT = 400  # keyframes
_DRIVEN = 600  # frames along the taught route
_TURNED = 30  # frames of a turn on the spot
_SETTLING = 60  # frames that do not count as tracking


def record(run: Path, scratch: Path) -> None:
    """A second drive along the route, and a look round in another building."""
    # Imported here, so that the simulator is not counted in the measuring processes' memory.
    from pathlift_core.bench.endurance import EnduranceSettings
    from pathlift_core.sim.missions import ELSEWHERE, Course
    from pathlift_core.sim.patrol import teaching_drive
    from pathlift_core.sim.plain_buildings import generate_plain_building

    saved = json.loads((run / "bench.json").read_text())
    del saved["version"]
    drive = islice(teaching_drive(EnduranceSettings(**saved).campus(0), seed=1), _DRIVEN)
    with (scratch / "driven").open("wb") as file:
        for simulation, _ in drive:
            pickle.dump(simulation.observe(), file)
    rng = np.random.default_rng(0)
    world = generate_plain_building(rng)
    simulation = Course(world, rng).mission(ELSEWHERE, world).simulation
    with (scratch / "turned").open("wb") as file:
        for _ in range(_TURNED):
            pickle.dump(simulation.observe(), file)
            simulation.base.command(0.0, 1.0)
            simulation.tick()
            while not simulation.image_due:
                simulation.tick()


def shorten(route: Path, folder: Path) -> None:
    whole = read_map(route)
    short = MapContents(whole.keyframes[:_SHORT])
    for edge in whole.graph.edges:
        if max(edge.start, edge.end) < _SHORT:
            short.graph.add(edge)
    create_map(folder, short)


def frames(path: Path, count: int) -> Iterator[Observation]:
    with path.open("rb") as file:
        yield from (pickle.load(file) for _ in range(count))


def measure(folder: Path, scratch: Path) -> str:
    sandbox = Sandbox()
    os.environ.clear()
    os.environ.update(sandbox.environment)  # It confines this process too.
    arguments = ["--ros-args", "--log-level", "error", "-p", "frames:=fixed", "-p", "mount.z:=0.4"]
    rclpy.init(args=arguments, domain_id=sandbox.domain)
    node = PriorNode()
    began = time.process_time()
    route = RouteMap.load(folder)
    loading = time.process_time() - began
    route.places["goal"] = _SHORT - 1
    ticks: list[float] = []

    def tick(seen: Observation) -> str:
        began = time.process_time()
        reason = prior.guide([seen]).reason
        ticks.append(1000 * (time.process_time() - began))
        return reason

    prior = MapPrior(route)
    prior.go_to("goal", "home")
    for seen in frames(scratch / "driven", _DRIVEN):
        tick(seen)
    if not math.isfinite(prior.view().deviation):
        raise RuntimeError("it did not track the drive")
    tracking = ticks[_SETTLING:]

    prior = MapPrior(route)
    prior.go_to("goal")
    for seen in frames(scratch / "turned", _TURNED):
        tick(seen)
    while tick(seen := replace(seen, stamp=seen.stamp + PRIOR_PERIOD)) == Status.SEARCHING:
        pass
    lost = ticks[_DRIVEN:]
    memory = psutil.Process().memory_info().rss / 1e6
    node.destroy_node()
    rclpy.shutdown()
    metres = sum(edge.length for edge in route.graph.edges if edge.end == edge.start + 1)
    return (
        f"{metres:.0f} m, {len(route)} keyframes: loaded in {loading:.1f} s."
        f" Tracking, median {np.median(tracking):.1f} ms and mean {np.mean(tracking):.1f}."
        f" Slowest tick {max(ticks[:_DRIVEN]):.0f} ms, and {max(lost):.0f} while lost."
        f" The whole search took {len(lost) * PRIOR_PERIOD:.0f} s."
        f" {memory:.0f} MB."
    )


def main(run: Path) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        record(run, scratch)
        shorten(run / "maps" / "0", scratch / "short")
        for folder in (scratch / "short", run / "maps" / "0"):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(measure, (folder, scratch)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
