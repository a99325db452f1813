"""Keeps a Belief up to date from images alone: its places are keyframes, joined by edges."""

import math
from collections.abc import Sequence

from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.edge_motion import EdgeMotion
from pathlift_core.routes.localisation.evidence import Evidence, Sight, verdicts_of
from pathlift_core.routes.localisation.place_evidence import facing_any_way
from pathlift_core.routes.localisation.rivals import HINT
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot

# Chances:
_REJOINING = 0.05  # of coming onto the route between two new views
_ASTRAY = 0.3  # for each new view of a robot that has lost its way, that it is somewhere else


class EdgeTracking:
    """A view counts once. While there is doubt, each later image of it takes the last one's place.

    Neighbouring keyframes stay separate hypotheses, as together they say where between them it is.
    """

    def __init__(self, route: RouteMap, evidence: Sequence[Evidence]) -> None:
        """The first kind of evidence proposes places, and each kind judges those that are left."""
        self._count = len(route)
        edges = RouteGraph()  # Images tell no metres, so places are compared by edges alone.
        for edge in route.graph.edges:
            edges.add(Edge(edge.start, edge.end))
        self.belief = Belief(edges)
        self._motion = EdgeMotion(route)
        self._evidence = evidence
        self._named: dict[int, Hypothesis] = {}  # so that a mission can keep to one
        self._hint: int | None = None
        # Before this view was weighed: the keyframes' chances, and that of coming onto the route.
        self._prior: dict[int, float] = {}
        self._joining = 1.0
        self._novelty = 0.0  # what it counts for

    def suggest(self, keyframe: int) -> None:
        """The robot is said to stand at this keyframe now."""
        self._hint = keyframe
        self._joining = 1.0

    def look_again(self) -> None:
        """The robot stands, so this view counts in full."""
        self._novelty = 1.0

    def update(self, view: Snapshot, is_lost: bool = False) -> None:
        """The view of a robot that `is_lost` changes by turning or carrying, not by driving."""
        belief = self.belief
        if view.image is None:
            return
        sight = Sight(view)
        if self._motion.is_new(view.image):
            novelty = 1.0
            if is_lost:
                belief.leak(_ASTRAY)
            elif self._novelty:
                novelty = self._motion.move(belief)
            if self._novelty and self._hint is None:
                self._joining = _REJOINING
            self._novelty = novelty
            self._prior = {one.place.keyframe: one.weight for one in belief.hypotheses}
        elif belief.sure() and self._hint is None:
            self._weigh(self._evidence[0], sight, 0.0)  # That only corrects the heading.
            return
        if self._hint is not None:
            self._prior = {number: (1 - HINT) * p for number, p in self._prior.items()}
            self._prior[self._hint] = self._prior.get(self._hint, 0.0) + HINT
        belief.hypotheses = []
        belief.elsewhere = max(1 - sum(self._prior.values()), 1e-12)
        belief.add(self._hypothesis(number, chance) for number, chance in self._prior.items())
        self._weigh_with_rivals(sight)
        for source in self._evidence[1:]:
            self._weigh(source, sight, self._novelty)
        self._hint = None

    def _weigh_with_rivals(self, sight: Sight) -> None:
        """Rivals are sought even while it is sure, and added once the others have been weighed."""
        belief, source = self.belief, self._evidence[0]
        held = self._weigh(source, sight, self._novelty)
        others = [number for number in range(self._count) if number not in held]
        rivals = verdicts_of(source, sight, list(filter(None, source.propose(sight, others))))
        hinted = math.inf if self._hint is None else held[self._hint]
        added = []
        for place, log_ratio, *_ in rivals:
            # A wrong start is most likely one that looks the same.
            prior = max(self._joining / self._count, math.exp(-abs(log_ratio - hinted)))
            weight = belief.elsewhere * prior * math.exp(self._novelty * log_ratio)
            added.append(self._hypothesis(place.keyframe, weight))
            added[-1].place = place
        belief.add(added)

    def _weigh(self, source: Evidence, sight: Sight, novelty: float) -> dict[int, float]:
        """Returns the log ratios, by keyframe."""
        verdicts = verdicts_of(source, sight, [one.place for one in self.belief.hypotheses])
        self.belief.weigh(verdicts, novelty)
        return {one.place.keyframe: one.log_ratio for one in verdicts}

    def _hypothesis(self, keyframe: int, weight: float) -> Hypothesis:
        one = self._named.setdefault(keyframe, Hypothesis(facing_any_way(keyframe), weight))
        one.weight = weight
        return one
