"""Which keyframe the robot is at, from images alone."""

import math

from pathlift_core.routes.localisation.belief import Belief, Hypothesis
from pathlift_core.routes.localisation.edge_motion import EdgeMotion
from pathlift_core.routes.localisation.evidence import Evidence, Sight, verdicts_of
from pathlift_core.routes.localisation.place_evidence import PlaceEvidence, heading_of
from pathlift_core.routes.map.graph import Edge, RouteGraph
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot

_REJOINING = 0.05  # the odds of coming onto the route between two new views


class SequenceFilter:
    def __init__(self, route: RouteMap, evidence: Evidence | None = None) -> None:
        self._count = len(route)
        edges = RouteGraph()  # Images tell no metres, so places are compared by edges alone.
        for edge in route.graph.edges:
            edges.add(Edge(edge.start, edge.end))
        self._belief = Belief(edges)
        self._motion = EdgeMotion(route)
        self._evidence = evidence or PlaceEvidence(route)
        self._joining = 1.0  # At first, it is as likely to be on the route as off it.

    def update(self, snapshot: Snapshot) -> tuple[int, float] | None:
        """The keyframe and the robot's heading from it, which may be NaN; or None."""
        belief, evidence = self._belief, self._evidence
        if snapshot.image is None:
            return None
        sight = Sight(snapshot)
        novelty = self._motion.predict(belief, snapshot.image)
        places = [one.place for one in belief.hypotheses]
        belief.weigh(verdicts_of(evidence, sight, places), novelty)
        if novelty:
            held = {place.keyframe for place in places}
            others = [number for number in range(self._count) if number not in held]
            rivals = list(filter(None, evidence.propose(sight, others)))
            prior = belief.elsewhere * self._joining / self._count
            belief.add(
                Hypothesis(place, prior * math.exp(novelty * log_ratio))
                for place, log_ratio, *_ in verdicts_of(evidence, sight, rivals)
            )
            self._joining = _REJOINING
        sure = belief.sure()
        return (sure.place.keyframe, heading_of(sure.place)) if sure else None
