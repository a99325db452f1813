"""Proposes where on a map some scans or an image were taken, with no pose to start from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.scan_odometry import ScanOdometry
from pathlift_core.routes.localisation.work import Cost
from pathlift_core.routes.map.graph import RouteGraph
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.map.route_map import SUBMAP_REACH, RouteMap
from pathlift_core.routes.sensing.feature_pose import fit_features
from pathlift_core.routes.sensing.registration import Agreement, align, compare, search
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

SURE_INLIERS = 16  # image features that show a place beyond chance
_CENTRE_SPACING = 1.3  # m along edges
_PEAKS = 3  # in each submap
_REFINED = 24
_SHORTLIST = 4
_BATCH = 20  # keyframes


@dataclass(frozen=True, eq=False)
class Candidate:
    place: MapPose
    agreement: Agreement = Agreement(0, 0, 0, 0)  # noqa: RUF009 - It is immutable.
    inliers: int = 0  # image features that put it there
    bonus: float = 0.0  # for what else is known

    @property
    def score(self) -> float:
        """Roughly the logarithm of the odds for it."""
        return self.agreement.score + min(self.inliers, 60) / 5 + self.bonus


def verified(candidate: Candidate, live: Submap, route: RouteMap, below: int) -> Candidate:
    """Aligned by the scans, and judged by them. Only keyframes under `below` count."""
    place = candidate.place
    submap = route.submap(place.keyframe, below)
    if submap is None:
        return candidate
    pose = align(live.points, submap, place.pose).pose
    agreement = compare(live, submap, pose.mean)
    return replace(candidate, place=MapPose(place.keyframe, pose), agreement=agreement)


def verified_now(candidate: Candidate, odometry: ScanOdometry, route: RouteMap) -> Candidate:
    """The same for the robot's present pose, by its surroundings."""
    surroundings = odometry.surroundings()
    if surroundings is None:
        return candidate
    live, pose = surroundings
    keyframe = candidate.place.keyframe
    origin = MapPose(keyframe, candidate.place.pose.compose(UncertainPose(pose.inverse())))
    result = verified(Candidate(origin), live, route, len(route))
    present = MapPose(keyframe, result.place.pose.compose(UncertainPose(pose)))
    return Candidate(present, result.agreement, candidate.inliers)


def prepared(route: RouteMap, keyframe: int) -> Iterator[Cost]:
    """Make the scans that a keyframe's submap still lacks."""
    for number in route.graph.around(keyframe, SUBMAP_REACH):
        made = route.scan.cache_info().misses
        route.scan(number)
        if route.scan.cache_info().misses > made:
            yield Cost.SCAN


def by_image(
    snapshot: Snapshot, route: RouteMap, among: Iterable[int], found: list[Candidate]
) -> Iterator[Cost]:
    """Add to `found` from those of the keyframes that look most alike, where features agree."""
    has_features = len(snapshot.view.rays) >= SURE_INLIERS
    yield Cost.FEATURE_FIT
    if not has_features:
        return
    numbers = route.index.shortlist(snapshot.image, among)
    scores: dict[int, float] = {}
    for first in range(0, len(numbers), _BATCH):
        likeness = route.index.compare(snapshot.image, numbers[first : first + _BATCH])
        scores.update(zip(likeness.keyframes.tolist(), likeness.scores, strict=True))
        yield Cost.COMPARISON
    for number in sorted(scores, key=lambda number: (-scores[number], number))[:_SHORTLIST]:
        taught = route.snapshot(number)
        fit = taught and fit_features(snapshot, taught)
        if fit and fit.pose.mean.distance < 3:
            found.append(Candidate(MapPose(number, fit.pose), inliers=fit.inliers))
        yield Cost.FEATURE_FIT


def by_shape(
    live: Submap,
    route: RouteMap,
    among: Iterable[int],
    below: int,
    found: list[Candidate],
    headings: Mapping[int, float] | None = None,
) -> Iterator[Cost]:
    """Search around those keyframes, and add to `found`. `headings` are those expected at each."""
    peaks = []
    covered: set[int] = set()
    for number in among:
        if number in covered:
            continue
        yield from prepared(route, number)
        if (submap := route.submap(number, below)) is None:
            continue
        covered.update(route.graph.distances(number, _CENTRE_SPACING))
        best = search(live, submap, _PEAKS, headings[number] if headings else None)
        peaks += [(score, MapPose(number, pose)) for score, pose in best]
        yield Cost.SHAPE_SEARCH
    peaks.sort(key=lambda peak: -peak[0])
    tried: list[MapPose] = []
    for _, peak in peaks:
        if len(tried) == _REFINED:
            break
        if not any(peak.is_same(other, route.graph) for other in tried):
            tried.append(peak)
            nearest = peak.moved(UncertainPose(Pose()), route.graph, below)
            yield from prepared(route, nearest.keyframe)
            found.append(verified(Candidate(nearest), live, route, below))
            yield Cost.SCAN_FIT


def distinct(candidates: Iterable[Candidate], graph: RouteGraph) -> list[Candidate]:
    """The best for each place, best first."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda one: -one.score):
        if not any(candidate.place.is_same(other.place, graph) for other in kept):
            kept.append(candidate)
    return kept
