"""Times the localiser on a tuning campus of 2.4 km, and on its first 200 m.

The maps are laid along the simulator's true poses, as teaching one takes half an hour. Both see
the same frames, each in a fresh process that also holds an idle prior node.
In `make shell`: python tools/map_scale.py out/scale
"""

import math
import multiprocessing
import os
import pickle
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import rclpy
from rclpy.signals import SignalHandlerOptions

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.priors.prior import PRIOR_PERIOD
from pathlift_core.routes import Observation, RouteMap
from pathlift_core.routes.map.contents import MapContents
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.writing import create_map
from pathlift_core.routes.mission.map_prior import MapPrior
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_ros.nodes.prior_node import PriorNode
from pathlift_ros.sim.sandbox import Sandbox

_SHORT = 400  # keyframes
_DRIVEN = 600  # frames along the taught route
_TURNED = 30  # frames of a turn on the spot


def record(scratch: Path) -> None:
    """The maps, a drive along their beginning, and a look round in another building."""
    # Imported here, so that the simulator is not counted in the measuring processes' memory.
    from pathlift_core.bench.endurance import EnduranceSettings
    from pathlift_core.sim.missions import ELSEWHERE, Course
    from pathlift_core.sim.patrol import teaching_drive
    from pathlift_core.sim.plain_buildings import generate_plain_building

    campus = EnduranceSettings(tuning=True, blocks=7).campus()
    poses: list[Pose] = []
    keyframes = []
    for simulation, _ in teaching_drive(campus, seed=0):
        if KeyframeSpacing().is_due(poses[-1] if poses else None, simulation.base.true_pose):
            poses.append(simulation.base.true_pose)
            keyframes.append(Keyframe.of(Snapshot.of(simulation.observe())))
    for name, count in (("short", _SHORT), ("whole", len(poses))):
        create_map(scratch / name, contents_of(keyframes[:count], poses[:count]))

    drive = islice(teaching_drive(campus, seed=1), _DRIVEN)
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


def contents_of(keyframes: list[Keyframe], poses: list[Pose]) -> MapContents:
    """Every third keyframe is joined to an earlier pass, where there is one."""
    contents = MapContents(keyframes)
    positions = np.array(poses)[:, :2]
    for number in range(1, len(poses)):
        gaps = np.linalg.norm(positions[: max(number - 30, 0)] - positions[number], axis=1)
        is_joined = number % 3 == 0 and gaps.min(initial=1) < 0.55
        for start in (number - 1, int(gaps.argmin())) if is_joined else (number - 1,):
            step = UncertainPose.within(poses[number].relative_to(poses[start]), 0.02, 0.01)
            contents.graph.add(Edge(start, number, step))
    return contents


def frames(path: Path, count: int) -> Iterator[Observation]:
    with path.open("rb") as file:
        yield from (pickle.load(file) for _ in range(count))


def measure(folder: Path, scratch: Path) -> str:
    sandbox = Sandbox()
    os.environ.clear()
    os.environ.update(sandbox.environment)  # It confines this process too.
    arguments = ["--ros-args", "--log-level", "error", "-p", "frames:=fixed", "-p", "mount.z:=0.4"]
    # The pool must be able to end this process after an error.
    rclpy.init(
        args=arguments, domain_id=sandbox.domain, signal_handler_options=SignalHandlerOptions.NO
    )
    node = PriorNode()
    began = time.process_time()
    route = RouteMap.load(folder)
    prior = MapPrior(route)
    loading = time.process_time() - began
    route.places["goal"] = _SHORT - 1
    ticks: list[float] = []

    def tick(seen: Observation) -> None:
        began = time.process_time()
        prior.guide([seen])
        ticks.append(1000 * (time.process_time() - began))

    prior.go_to("goal")
    finding = math.nan
    for seen in frames(scratch / "driven", _DRIVEN):
        tick(seen)
        if math.isnan(finding) and prior.localiser.belief.sure():
            finding = sum(ticks) / 1000
    if not prior.localiser.belief.sure():
        raise RuntimeError("it did not track the drive")
    tracking = ticks[_DRIVEN // 2 :]

    prior = MapPrior(route)
    prior.go_to("goal")
    turned = list(frames(scratch / "turned", _TURNED))
    tick(seen := turned[0])
    while prior.localiser.is_searching:
        tick(seen := replace(seen, stamp=seen.stamp + PRIOR_PERIOD))
    searching = sum(ticks[_DRIVEN:]) / 1000
    for later in turned[1:]:
        tick(seen := replace(later, stamp=seen.stamp + PRIOR_PERIOD))
    lost = ticks[_DRIVEN:]
    memory = psutil.Process().memory_info().rss / 1e6
    node.destroy_node()
    rclpy.shutdown()
    metres = sum(edge.length for edge in route.graph.edges if edge.end == edge.start + 1)
    return (
        f"{metres:.0f} m, {len(route)} keyframes: loaded in {loading:.1f} s."
        f" Tracking, median {np.median(tracking):.1f} ms and mean {np.mean(tracking):.1f}."
        f" Slowest tick {max(ticks[:_DRIVEN]):.0f} ms, and {max(lost):.0f} while lost."
        f" Sure after {finding:.1f} s, with no start. One whole search took {searching:.1f} s."
        f" {memory:.0f} MB."
    )


def main(scratch: Path) -> None:
    """Each map is measured twice: first with nothing cached."""
    if not (scratch / "turned").exists():
        for name in ("short", "whole"):
            (scratch / name).mkdir(parents=True, exist_ok=True)
        record(scratch)
    for name in ("short", "whole"):
        shutil.rmtree(scratch / name / ".cache", ignore_errors=True)
        for _ in range(2):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(measure, (scratch / name, scratch)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
