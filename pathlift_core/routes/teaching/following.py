"""Buildings repeat themselves, so a fit counts only once the drive around it has agreed."""

from collections.abc import Iterator

from pathlift_core.geometry.uncertain_pose import UncertainPose
from pathlift_core.routes.localisation.evidence import verdicts_of
from pathlift_core.routes.localisation.scan_evidence import ScanEvidence
from pathlift_core.routes.map.map_pose import MapPose
from pathlift_core.routes.teaching.drive import WINDOW, Drive

FOLLOWED = 25.0  # m of the drive, to each side of a meeting, that have their say
_STRIDE = 3  # keyframes
_USUAL_LOSS = 0.1  # share of what a view could say for the right place, which it does not


def losses_along(
    drive: Drive, first: int, fit: MapPose, below: int, places: dict[int, MapPose], reach: float
) -> Iterator[float]:
    """If that keyframe lies there on the map under `below`: the log of what each view says against.

    A match earns next to nothing, as a twin's walls would match too. It looks `reach` metres each
    way. `places` gains where the other keyframes then lie, and it stops at one already there.
    """
    route = drive.route
    places[first] = fit
    scans = ScanEvidence(route, below)
    for direction in (1, -1):
        place = fit
        for number, step in _steps(drive, first, direction, reach):
            place = place.moved(step, route.graph, below)
            if place.pose.mean.distance > WINDOW or number in places:
                break
            is_due = number % _STRIDE == 0 and place.is_on_route
            if is_due and (sight := drive.sight(number, 1.0)).surfaces:
                place = verdicts_of(scans, sight, [place])[0].place
                seen = route.submap(place.keyframe, below).compare(sight.surfaces, place.pose.mean)
                yield (1 - _USUAL_LOSS) * float(seen.best_log_ratios.sum()) - seen.log_ratio
            places[number] = place


def _steps(
    drive: Drive, number: int, direction: int, reach: float
) -> Iterator[tuple[int, UncertainPose]]:
    start = drive.distance_to(number)
    steps = {edge.end: edge for edge in drive.graph.edges}
    while edge := steps.get(number + (direction > 0)):
        if abs(drive.distance_to(number) - start) > reach:
            return
        yield number + direction, edge.seen_from(number)
        number += direction
