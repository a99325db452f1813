"""`pathlift map zone`: areas of a route map that have a rule."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from pathlift_core.routes.map import editing
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zone_file import (
    FARTHEST,
    DrawnZone,
    gap_to_map,
    read_zone_file,
    zone_file_text,
)
from pathlift_core.routes.map.zone_masks import mask_polygons
from pathlift_core.routes.map.zones import Kind

Report = Callable[[Namespace, str], int]  # It prints what was done, and what follows from that.


def add_arguments(parser: ArgumentParser, report: Report) -> None:
    commands = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, action: Callable[[Namespace], str], purpose: str) -> ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("map", type=Path, help="The map's folder")
        command.set_defaults(action=lambda args: report(args, action(args)))
        return command

    add("list", str, "Print its zones, as a zone file").set_defaults(action=_list)
    new = add("add", _add, "Add a polygon")
    mask = add("import", _import, "Add the areas of a Nav2 keep-out or speed mask")
    for command in (new, mask):
        command.add_argument("zone", metavar="name", help="A name for it")
        command.add_argument("kind", choices=get_args(Kind))
    new.add_argument("corners", help='In the map frame, m: "[[0, 0], [2, 0], [2, 1]]"')
    new.add_argument("--percent", type=float, help="Of the top speed, in a slow zone")
    mask.add_argument("mask", type=Path, help="Its YAML file. It must be in this map's frame")
    mask.add_argument("--base", type=float, help="A speed mask's, as Nav2 was given it")
    mask.add_argument("--multiplier", type=float, help="The percent is base + multiplier * value")
    add("remove", _remove, "Remove a zone").add_argument("zone", metavar="name")
    add("load", _load, "Replace its zones with a zone file's").add_argument("file", type=Path)


def _list(args: Namespace) -> int:
    editing.check_is_route_map(args.map)
    print(zone_file_text(RouteMap.without_views(args.map)), end="")
    return 0


def _add(args: Namespace) -> str:
    try:
        corners = json.loads(args.corners)
    except (ValueError, RecursionError) as error:
        raise ValueError('give the corners as "[[x, y], [x, y], [x, y], ...]"') from error
    with editing.edit(args.map, f'add the {args.kind} zone "{args.zone}"') as editor:
        editor.add_zones([_drawn(args, corners, args.percent, editor.route)])
    return "Added it."


def _import(args: Namespace) -> str:
    is_slow = args.kind == "slow"
    if {args.base is not None, args.multiplier is not None} != {is_slow}:
        raise ValueError("a speed mask needs --base and --multiplier, and no other takes them")
    areas = mask_polygons(args.mask, least=1 if is_slow else 100)
    with editing.edit(args.map, f'import the {args.kind} zone "{args.zone}"') as editor:
        zones = []
        for value, corners in areas:
            percent = args.base + args.multiplier * value if is_slow else None
            is_limit = percent is None or 0 < percent < 100  # To Nav2, the rest mean no limit.
            if is_limit and gap_to_map(corners.tolist(), editor.route) <= FARTHEST:
                zones.append(_drawn(args, corners.tolist(), percent, editor.route))
        if not zones:
            raise ValueError(f"{args.mask} marks no such area within {FARTHEST:g} m of the map")
        editor.add_zones(zones)
    return f"Added {len(zones)} of its {len(areas)} areas."


def _drawn(args: Namespace, corners: Any, percent: float | None, route: RouteMap) -> DrawnZone:
    values = {"name": args.zone, "kind": args.kind, "percent": percent, "corners": corners}
    return DrawnZone.model_validate(values, context=route)


def _remove(args: Namespace) -> str:
    with editing.edit(args.map, f'remove the zone "{args.zone}"') as editor:
        editor.remove_zone(args.zone)
    return "Removed it."


def _load(args: Namespace) -> str:
    with editing.edit(args.map, f"load the zones of {args.file.name!a}") as editor:
        gone = editor.replace_zones(read_zone_file(args.file, editor.route))
    return f"Loaded it. Zones that have gone: {gone}"
