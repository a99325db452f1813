"""The goal log, summed up for the morning after."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pathlift_core.rounds.diary import same_trouble
from pathlift_core.rounds.goal_log import Entry, GoalEntry, IncidentEntry, LapEntry, Trouble
from pathlift_core.routes.map.names import printable
from pathlift_core.types import Status

_MOST_LISTED = 10
_PLANNED = {code.name for code in (Status.ARRIVED, Status.CANCELLED, Status.NEW_GOAL)}


def report(entries: Sequence[Entry]) -> str:
    if not entries:
        return "Nothing was logged in that time."
    goals = [entry for entry in entries if isinstance(entry, GoalEntry)]
    times = [entry.time for entry in entries]
    lines = [f"From {min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M}"]
    metres, seconds = sum(goal.metres for goal in goals), sum(goal.seconds for goal in goals)
    codes = Counter(goal.code for goal in goals).most_common()
    lines.append(f"Driven: {metres:.0f} m, in {seconds / 60:.1f} min")
    lines.append(f"Goals: {', '.join(f'{count} {code}' for code, count in codes) or 'none'}")
    for title, rows in (
        ("Rounds", _rounds([entry for entry in entries if isinstance(entry, LapEntry)])),
        ("Often blocked", _troubles(goals, "blocked")),
        ("Often unsure", _troubles(goals, "unsure")),
        ("The last failures and incidents", _mishaps(goals, entries)),
    ):
        if section := [f"  {row}" for row in rows]:
            lines += ["", title, *section]
    return "\n".join(printable(line, 1000) for line in lines)


def _rounds(laps: list[LapEntry]) -> Iterator[str]:
    for name in dict.fromkeys(lap.round for lap in laps):
        own = [lap for lap in laps if lap.round == name]
        whole = sum(lap.reached == lap.stops for lap in own)
        yield f"{name}: {_counted(len(own), 'lap')}, {whole} with every stop done"
        missed = Counter((miss.place, miss.reason) for lap in own for miss in lap.missed)
        for (place, reason), count in missed.most_common(_MOST_LISTED):
            yield f"  missed {place} {_counted(count, 'time')}: {reason}"


def trouble_spots(goals: Sequence[GoalEntry]) -> list[tuple[str, Trouble, int]]:
    """Each with its map and its number of times, the most frequent first."""
    spots: dict[str, list[Trouble]] = defaultdict(list)  # by map
    visits = Counter[int]()
    for goal in goals:
        for trouble in goal.troubles:
            spot = same_trouble(spots[goal.map], trouble.model_copy(update={"seconds": 0.0}))
            spot.seconds += trouble.seconds
            visits[id(spot)] += 1
    found = [(name, spot, visits[id(spot)]) for name, on_map in spots.items() for spot in on_map]
    return sorted(found, key=lambda one: (-one[2], -one[1].seconds))


def _troubles(goals: list[GoalEntry], kind: str) -> Iterator[str]:
    ranked = [one for one in trouble_spots(goals) if one[1].kind == kind]
    has_several_maps = len({name for name, _, _ in ranked}) > 1
    for name, spot, times in ranked[:_MOST_LISTED]:
        where = f"({spot.x:.1f}, {spot.y:.1f}){f' on {name}' if has_several_maps else ''}"
        yield f"{where}, {spot.near}: {_counted(times, 'time')}, {spot.seconds:.0f} s"


def _mishaps(goals: list[GoalEntry], entries: Sequence[Entry]) -> Iterator[str]:
    incidents = defaultdict(list)
    for entry in entries:
        if isinstance(entry, IncidentEntry):
            incidents[entry.goal_time or entry.time].append(f"  see {entry.folder}")
    rows = {}
    for goal in goals:
        if goal.code not in _PLANNED or goal.time in incidents:
            where = f", {goal.near}" if goal.near else ""
            rows[goal.time] = f"to {goal.goal}{where}: {goal.reason}"
    for time in sorted(rows.keys() | incidents.keys())[-_MOST_LISTED:]:
        yield f"{time:%Y-%m-%d %H:%M} {rows.get(time, 'with no goal logged')}"
        yield from incidents[time]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
