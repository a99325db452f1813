"""`pathlift round`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pathlift_core.rounds.round_file import Means, Round, Stop, read_round
from pathlift_core.routes.map import editing
from pathlift_core.routes.map.route_map import RouteMap


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="A round's YAML file")
    parser.add_argument("--map", type=Path, help="A route map, which must have its places")


def run(args: Namespace) -> int:
    route = None
    if args.map:
        editing.check_is_route_map(args.map)
        route = RouteMap.without_views(args.map)
    plan = read_round(args.file, Means(route))
    for number, stop in enumerate(plan.stops, 1):
        print(f"{number}. {stop.place}: {_at(stop)}")
    print(_when(plan))
    return 0


def _at(stop: Stop) -> str:
    actions = ["take a photo"] * stop.photo + [f"call {stop.call}"] * bool(stop.call)
    actions += [f"wait {stop.wait:g} s"] * bool(stop.wait)
    tries = f"after {1 + stop.retries} failures" if stop.retries else "on failure"
    return f"{', '.join(actions) or 'arrive'}; {tries}, {stop.on_failure}"


def _when(plan: Round) -> str:
    when = "Each day at " + ", ".join(f"{at:%H:%M}" for at in plan.at) if plan.at else "At once"
    every = "" if plan.every is None else f", and every {plan.every:g} s"
    return f"{when}{every}{f'; laps: {plan.laps}' if plan.laps else ''}."
