"""The interface to each way of telling places apart."""

import math
from collections.abc import Generator, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

Result = TypeVar("Result")
Job = Generator[None, None, Result]  # It can pause, and yields once for each millisecond of work.


class Sight(NamedTuple):
    """What is to be placed."""

    view: Snapshot
    surfaces: Submap | None = None  # its scan, or the last few metres' scans, in its body frame


class Verdict(NamedTuple):
    place: MapPose  # corrected by what was seen
    log_ratio: float  # of the sight's likelihood here to its likelihood at some place off the map
    is_surprising: bool = False  # Some of it speaks against this place.
    blind: float = 0.0  # share of the sight that the map cannot speak of here


def with_benefit_of_doubt(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """What the map does not show of a place may look just as it does at the best rival.

    That only shares the likelihood out among them. Against a strange building, it says nothing.
    """
    best = max([0.0, *(one.log_ratio for one in verdicts)])
    raw = [one.log_ratio for one in verdicts]
    raised = [min(one.log_ratio + one.blind * best, best) for one in verdicts]
    gain = float(np.logaddexp.reduce(raised) - np.logaddexp.reduce(raw)) if verdicts else 0.0
    pairs = zip(verdicts, raised, strict=True)
    return [one._replace(log_ratio=log_ratio - gain, blind=0.0) for one, log_ratio in pairs]


def are_abreast(route: RouteMap, below: float, place: MapPose, other: MapPose) -> bool:
    """Whether they face the same way, as twins mostly do: buildings repeat side by side.

    With keyframes only `below` some number, the map is being taught, and has no frame to tell by.
    """
    if below < math.inf:
        return False
    ours, theirs = (route.poses[one.keyframe, 2] + one.pose.mean.yaw for one in (place, other))
    return abs(wrap_angle(ours - theirs)) < math.pi / 4


class Evidence(Protocol):
    """Both methods also yield the `work` that they have done, so that a search can pause."""

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        """Places near those keyframes from which it may have been seen, best first."""

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        """One for each place, as if none of this had been seen before."""


def work(milliseconds: int) -> Iterator[None]:
    """What a step takes on a laptop's core. It is counted and not timed, so that a run repeats."""
    return repeat(None, milliseconds)


def judging(evidence: Evidence, sight: Sight, places: Sequence[MapPose]) -> Job[list[Verdict]]:
    verdicts = []
    for verdict in evidence.judge(sight, places):
        if verdict:
            verdicts.append(verdict)
        else:
            yield
    return verdicts


def verdicts_of(evidence: Evidence, sight: Sight, places: Sequence[MapPose]) -> list[Verdict]:
    """With no pause."""
    return finished(judging(evidence, sight, places))


def finished(job: Job[Result]) -> Result:
    """Run it to its end."""
    while True:
        try:
            next(job)
        except StopIteration as end:
            return end.value
