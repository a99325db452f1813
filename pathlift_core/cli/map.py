"""`pathlift map`: look at a route map, and change it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from pathlift_core.io.files import check_writable, write_durably
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.routes import RouteMap
from pathlift_core.routes.map import editing, inspection
from pathlift_core.viz.map_drawing import map_svg

_END = "A place's name or a keyframe's number"


def add_arguments(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="ACTION")

    def add(
        name: str, action: Callable[[Namespace], int], purpose: str, **words: str
    ) -> ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("map", type=Path, help="The map's folder")
        for word, meaning in words.items():
            command.add_argument(word, help=meaning)
        command.set_defaults(action=action, name=name)
        return command

    add("list", _list, "List its places and its size")
    add(
        "check", _check, "Name its damage, unreachable places and weak stretches; exit 1 on a fault"
    )
    draw = add("draw", _draw, "Draw it from above, with thumbnails")
    draw.add_argument(
        "--out", type=Path, default=Path("out", "map.svg"), help="(default: %(default)s)"
    )
    add("rename", _rename, "Rename a place", old="Its name", new="Its new name")
    add("remove", _remove, "Remove a place's name", place="That name")
    add("close", _close, "Keep the robot off a stretch", start=_END, end=_END)
    add("open", _close, "Open a closed stretch again", start=_END, end=_END)
    add(
        "cut",
        _cut,
        "Take a stretch's edges out for good, as for a false join",
        start=_END,
        end=_END,
    )
    export = add("export", _export, "Write a route as ViNT's image folder", start=_END, end=_END)
    export.add_argument("--out", type=Path, required=True, help="A new folder")


def run(args: Namespace) -> int:
    return int(args.action(args))


def _list(args: Namespace) -> int:
    route = RouteMap.load(args.map)
    edges = route.graph.edges
    driven = [edge for edge in edges if edge.end == edge.start + 1]
    length = sum(edge.length for edge in driven)
    print(f"{len(route)} keyframes along {length:.1f} m, with {len(edges) - len(driven)} joins")
    for name, number in route.places.items():
        print(f"{number:6}  {name}")
    closed = sorted({n for edge in edges if edge.is_closed for n in (edge.start, edge.end)})
    if route.revisions:
        print(f"Learned anew: keyframes {inspection.as_ranges(sorted(route.revisions))}")
    if closed:
        print(f"Closed: keyframes {inspection.as_ranges(closed)}")
    return 0


def _check(args: Namespace) -> int:
    route = RouteMap.load(args.map)
    faults = inspection.faults(route)
    print("\n".join(f"- {fault}" for fault in faults) or "No fault was found.")
    weak = inspection.weak_keyframes(route)
    if weak:
        print(f"Localisation will be weak at keyframes {inspection.as_ranges(weak)}.")
    return int(bool(faults))


def _draw(args: Namespace) -> int:
    if args.out.suffix.lower() != ".svg":
        raise ValueError(f"the drawing {args.out} must end in .svg")
    check_writable(args.out.parent)
    route = RouteMap.load(args.map)
    write_durably(args.out, map_svg(route, set(inspection.weak_keyframes(route))).encode())
    print(f"Wrote {args.out}")
    return 0


def _rename(args: Namespace) -> int:
    with editing.edit(args.map) as editor:
        editor.rename(args.old, args.new)
    return _list(args)


def _remove(args: Namespace) -> int:
    with editing.edit(args.map) as editor:
        editor.remove(args.place)
    return _list(args)


def _close(args: Namespace) -> int:
    with editing.edit(args.map) as editor:
        count = editor.set_closed(args.start, args.end, is_closed=args.name == "close")
    return _report(args, f"{'Closed' if args.name == 'close' else 'Opened'} {count} edges.")


def _cut(args: Namespace) -> int:
    with editing.edit(args.map) as editor:
        count = editor.cut(args.start, args.end)
    return _report(args, f"Cut {count} edges.")


def _report(args: Namespace, done: str) -> int:
    print(
        "\n".join([done, *(f"Now {line}." for line in inspection.faults(RouteMap.load(args.map)))])
    )
    return 0


def _export(args: Namespace) -> int:
    route = RouteMap.load(args.map)
    ends = (editing.keyframe_at(route, end) for end in (args.start, args.end))
    keyframes = [route.keyframes[number] for number in inspection.way_as_taught(route, *ends)]
    images = [keyframe.image() for keyframe in keyframes if keyframe.jpeg]
    write_topomap(args.out, images)
    print(f"Wrote {len(images)} images in {args.out}")
    return 0
