"""What image features say of where the robot is, when no depth places them."""

import math
from collections.abc import Iterator, Sequence

from pathlift_core.priors.matching import MIN_MATCHES, Relation, relate
from pathlift_core.routes.localisation.evidence import Sight, Verdict
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.sensing.snapshot import Snapshot

_JUDGED = 10  # places for each image; the others wait their turn
_POWER = 3.0  # of the number of matches, to which the likelihood is proportional


class MatchEvidence:
    """The more features fit one motion on the floor, the nearer the keyframe."""

    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._view: Snapshot | None = None
        self._relations: dict[int, Relation | None] = {}  # from that view, by keyframe

    def propose(self, sight: Sight, among: Sequence[int]) -> Iterator[MapPose | None]:
        """Matching is too slow to search a map with, so that is left to descriptors."""
        yield from ()

    def judge(self, sight: Sight, places: Sequence[MapPose]) -> Iterator[Verdict | None]:
        """The likeliest place comes first. Too few matches to fit count as a third of enough."""
        has_features = len(sight.view.view.rays) >= MIN_MATCHES
        for rank, place in enumerate(places):
            if not has_features or rank >= _JUDGED:
                yield Verdict(place, 0.0)
                continue
            relation = self.relation(sight.view, place.keyframe)
            share = relation.matches / MIN_MATCHES if relation else 1 / 3
            yield Verdict(place, _POWER * math.log(2 * share))

    def relation(self, view: Snapshot, keyframe: int) -> Relation | None:
        """Where that keyframe was taken, as seen from this view."""
        if view is not self._view:
            self._view, self._relations = view, {}
        if keyframe not in self._relations:
            self._relations[keyframe] = relate(view.view, self._route.snapshot(keyframe).view)
        return self._relations[keyframe]
