"""Where the robot may be: places on the map with probabilities, and one for anywhere else."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pathlift_core.routes.localisation.evidence import Verdict
from pathlift_core.routes.map.graph import RouteGraph
from pathlift_core.routes.map.map_pose import MapPose

SURE = 0.99  # the probability that a fix, a join and an arrival each need
NEGLIGIBLE = 1e-5
MOST_HYPOTHESES = 40


@dataclass(eq=False)
class Hypothesis:
    place: MapPose
    weight: float  # its probability
    peak: float = 0.0  # the most that that has been


class Belief:
    """The hypotheses' weights and `elsewhere` sum to 1.

    `elsewhere` stands for being off the map, or at a place on it that no hypothesis names.
    """

    def __init__(self, graph: RouteGraph) -> None:
        self._graph = graph
        self.hypotheses: list[Hypothesis] = []  # likeliest first
        self.elsewhere = 1.0

    @property
    def is_on_map(self) -> bool:
        """Whether it is sure that one of the hypotheses is right."""
        return self.elsewhere <= 1 - SURE

    def sure(self) -> Hypothesis | None:
        """The likeliest, if next to no doubt is left. Nothing else decides between places."""
        if self.hypotheses and self.share_at(self.hypotheses[0].place) >= SURE:
            return self.hypotheses[0]
        return None

    def contenders(self) -> list[Hypothesis]:
        """Those that have a share in the doubt."""
        return [one for one in self.hypotheses if one.weight > (1 - SURE) / 10]

    def share_at(self, place: MapPose) -> float:
        """The probability of the hypotheses that agree with that place."""
        return sum(one.weight for one in self.hypotheses if place.is_same(one.place, self._graph))

    def leak(self, chance: float) -> None:
        """With this chance, the robot is no longer where any hypothesis says."""
        for one in self.hypotheses:
            one.weight *= 1 - chance
        self.elsewhere += chance * (1 - self.elsewhere)
        self._normalise()

    def weigh(self, verdicts: Sequence[Verdict], novelty: float, elsewhere: float = 0.0) -> None:
        """Bayes' rule. Evidence counts once: `novelty` is the share of the view that is new.

        `elsewhere` is the log ratio for that, where it may hold places that fit.
        """
        self.elsewhere *= math.exp(novelty * elsewhere)
        for one, verdict in zip(self.hypotheses, verdicts, strict=True):
            one.place = verdict.place
            one.weight *= math.exp(novelty * verdict.log_ratio)
        self._normalise()

    def add(self, rivals: Iterable[Hypothesis]) -> None:
        """Their weights are on the scale of the present ones."""
        self.hypotheses += rivals
        self._normalise()

    def replace(self, hypotheses: Iterable[Hypothesis], elsewhere: float) -> None:
        """The weights may be on any scale."""
        self.hypotheses = list(hypotheses)
        self.elsewhere = elsewhere
        self._normalise()
        self.merge()

    def merge(self) -> None:
        """Of hypotheses that have come to the same place, the likeliest takes all the weight.

        Its covariance widens to cover the others, so that the doubt between them is not lost.
        """
        kept: list[Hypothesis] = []
        for one in self.hypotheses:
            same = next((k for k in kept if k.place.is_same(one.place, self._graph)), None)
            if same:
                same.weight += one.weight
                same.place = same.place.covering(one.place, one.weight / same.weight, self._graph)
            else:
                kept.append(one)
        self.hypotheses = kept
        self._normalise()

    def refer(self, place: MapPose, same: MapPose) -> MapPose:
        """The hypothesis at that place goes on from `same`, which has another keyframe."""
        for one in self.hypotheses:
            if one.place is place:
                one.place = same
        return same

    def give_up(self, hypothesis: Hypothesis) -> None:
        """It can no longer be followed, so its weight goes to `elsewhere`."""
        self.hypotheses.remove(hypothesis)
        self.elsewhere += hypothesis.weight

    def refute(self, hypothesis: Hypothesis) -> None:
        hypothesis.weight = 0.0
        self._normalise()

    def _normalise(self) -> None:
        total = self.elsewhere + sum(one.weight for one in self.hypotheses)
        self.elsewhere /= total
        self.hypotheses.sort(key=lambda one: -one.weight)
        for rank, one in enumerate(list(self.hypotheses)):
            one.weight /= total
            one.peak = max(one.peak, one.weight)
            if one.weight < NEGLIGIBLE or rank >= MOST_HYPOTHESES:
                self.give_up(one)
