"""`pathlift map`: look at a route map, and change it."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from pathlift_core.cli import map_zone
from pathlift_core.io.files import check_writable, write_durably
from pathlift_core.priors.topomap import write_topomap
from pathlift_core.routes import RouteMap, RouteRecorder
from pathlift_core.routes.map import editing, inspection, storage, writing
from pathlift_core.routes.map.history import Change, History
from pathlift_core.routes.map.names import MAX_NAME_LENGTH, listed, printable
from pathlift_core.routes.map.sensor_faults import sensor_faults
from pathlift_core.routes.map.tolerance import Tolerance
from pathlift_core.routes.mission.station import set_tolerance, station_faults
from pathlift_core.routes.teaching import mending
from pathlift_core.routes.teaching.drive_writer import UNFINISHED
from pathlift_core.viz.map_drawing import map_svg
from pathlift_core.viz.nav2_export import FILES, write_nav2

_END = "A place's name or a keyframe's number; place:12 or keyframe:12 if it could be either"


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
    add("check", _check, "Name what is damaged, badly taught, cut off or weak; exit 1 on a fault")
    draw = add("draw", _draw, "Draw its floor plan, with thumbnails")
    draw.add_argument(
        "--out", type=Path, default=Path("out", "map.svg"), help="(default: %(default)s)"
    )
    add("rename", _rename, "Rename a place", old="Its name", new="Its new name")
    add("remove", _remove, "Remove a place's name", place="That name")
    station = add("station", _station, "Give a place a tolerance", place="Its name")
    station.add_argument("tolerance", type=float, help="In metres; 0 makes it an ordinary place")
    station.add_argument("--turn", type=float, default=0.0, help="In radians (default: 3 degrees)")
    add("close", _close, "Keep the robot off a stretch", start=_END, end=_END)
    add("open", _close, "Open a closed stretch again", start=_END, end=_END)
    add("cut", _cut, "Take a stretch's edges out, as for a false join", start=_END, end=_END)
    add("join", _join, "Join two ways at one spot, if the scans agree", start=_END, end=_END)
    add("finish", _finish, "Keep an unfinished drive as far as it got, and make its joins")
    add("layout", _layout, "Fit the whole map frame anew, which moves the keyframes in it")
    add("forget", _forget, "Delete what it has learned, and go back to what was taught")
    add("history", _history, "List its drives and edits")
    undo = add("undo", _undo, "Take back the last drive or edit")
    undo.add_argument("--to", type=int, help="Go to just after this change, even an undone one")
    add("redo", _redo, "Bring back what was last undone")
    export = add("export", _export, "Write a route as ViNT's image folder", start=_END, end=_END)
    export.add_argument("--out", type=Path, required=True, help="A new folder")
    nav2 = add("nav2", _nav2, "Write it as Nav2's occupancy map and route graph")
    nav2.add_argument(
        "--out", type=Path, default=Path("out", "nav2"), help="(default: %(default)s)"
    )
    map_zone.add_arguments(commands.add_parser("zone", help="List or edit its zones"), _report)


def run(args: Namespace) -> int:
    return int(args.action(args))


def _outline(folder: Path) -> RouteMap:
    """A topomap can only be read whole."""
    folder = folder.expanduser()
    return RouteMap.without_views(folder) if storage.is_route_map(folder) else RouteMap.load(folder)


def _list(args: Namespace) -> int:
    route = _outline(args.map)
    edges = route.graph.edges
    driven = [edge for edge in edges if edge.end == edge.start + 1]
    length = sum(edge.length for edge in driven)
    print(f"{len(route)} keyframes along {length:.1f} m, with {len(edges) - len(driven)} joins")
    for name, number in route.places.items():
        station = f" (a station, within {route.stations[name]})" if name in route.stations else ""
        print(f"{number:6}  {printable(name)}{station}")
    closed = sorted({n for edge in route.zones.barred.edges for n in (edge.start, edge.end)})
    if route.revisions:
        print(f"Learned anew: keyframes {inspection.as_ranges(sorted(route.revisions))}")
    if zones := {f"{zone.name} ({zone.kind})": None for zone in route.zones.all if zone.name}:
        print(f"Zones: {listed(zones)}")
    if closed:
        print(f"Closed: keyframes {inspection.as_ranges(closed)}")
    return 0


def _check(args: Namespace) -> int:
    route = RouteMap.load(args.map)
    history = storage.read_history(route.folder) if route.folder else None
    faults = [*inspection.faults(route), *station_faults(route)]
    faults += sensor_faults(route, history.drives if history else [range(len(route))])
    faults += [UNFINISHED] * bool(history and history.unfinished)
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


def _nav2(args: Namespace) -> int:
    check_writable(args.out)
    route = RouteMap.load(args.map)
    if not (route.has_depth or route.has_planar):
        raise ValueError("only a map that was taught with depth or a scanner has a floor plan")
    write_nav2(route, args.out)
    print(f"Wrote {', '.join(FILES)} in {args.out}")
    return 0


def _rename(args: Namespace) -> int:
    with editing.edit(args.map, f'rename "{args.old}" to "{args.new}"') as editor:
        editor.rename(args.old, args.new)
    return _list(args)


def _remove(args: Namespace) -> int:
    with editing.edit(args.map, f'remove "{args.place}"') as editor:
        editor.remove(args.place)
    return _list(args)


def _station(args: Namespace) -> int:
    print(f"{set_tolerance(args.map, args.place, Tolerance.given(args.tolerance, args.turn))}.")
    return 0


def _close(args: Namespace) -> int:
    with editing.edit(args.map, f"{args.name} {args.start} to {args.end}") as editor:
        count = (editor.close if args.name == "close" else editor.open)(args.start, args.end)
    return _report(args, f"{'Closed' if args.name == 'close' else 'Opened'} {count} edges.")


def _cut(args: Namespace) -> int:
    with editing.edit(args.map, f"{args.name} {args.start} to {args.end}") as editor:
        count = editor.cut(args.start, args.end)
    return _report(args, f"Cut {count} edges.")


def _join(args: Namespace) -> int:
    edge = mending.join(args.map, args.start, args.end)
    done = f"Joined keyframes {edge.start} and {edge.end}, which lie {edge.length:.2f} m apart."
    return _report(args, f"{done} `pathlift map layout` fits the map frame to that.")


def _finish(args: Namespace) -> int:
    RouteRecorder(args.map, resume=True).close()
    return _report(args, "Finished the drive.")


def _layout(args: Namespace) -> int:
    print(f"No keyframe moved by more than {editing.lay_out_anew(args.map):.2f} m.")
    return 0


def _forget(args: Namespace) -> int:
    editing.check_is_route_map(args.map)
    count = len(_outline(args.map).revisions)
    if count:
        writing.forget_revisions(args.map)
    print(f"Forgot what {count} keyframes had learned.")
    return 0


def _history(args: Namespace) -> int:
    editing.check_is_route_map(args.map)
    history = storage.read_history(args.map)
    if history is None:
        print("It has format version 1. Its history begins with its next drive or edit.")
        return 0
    for change in history.changes.values():
        print(_described(change, history) + ("" if change in history.in_force else " (undone)"))
    return 0


def _undo(args: Namespace) -> int:
    return _restore(args, History.after_undo if args.to is None else lambda _: int(args.to))


def _redo(args: Namespace) -> int:
    return _restore(args, History.after_redo)


def _restore(args: Namespace, choose: Callable[[History], int]) -> int:
    editing.check_is_route_map(args.map)
    before, after = writing.restore(args.map, choose)
    lines = [f"Undid {_described(c, after)}" for c in before.in_force if c not in after.in_force]
    lines += [f"Redid {_described(c, after)}" for c in after.in_force if c not in before.in_force]
    return _report(args, "\n".join(lines) or "Nothing changed.")


def _described(change: Change, history: History) -> str:
    words = [printable(change.summary or change.kind, 3 * MAX_NAME_LENGTH)]
    if change.number in history.keyframes:
        words.append("keyframes {} to {}".format(*history.keyframes[change.number]))
    if change.kind != "edit" and change.number in history.names:
        words.append(listed(history.names[change.number], '"'))
    if not change.is_finished:
        words.append("unfinished")
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(change.began_at))
    return f"{change.number:3}  {when}  {'; '.join(words)}"


def _report(args: Namespace, done: str) -> int:
    faults = inspection.faults(_outline(args.map))
    print("\n".join([done, *(f"Now {fault}." for fault in faults)]))
    return 0


def _export(args: Namespace) -> int:
    route = RouteMap.load(args.map)
    ends = (editing.keyframe_at(route, end) for end in (args.start, args.end))
    keyframes = [route.keyframes[number] for number in inspection.way_as_taught(route, *ends)]
    images = [keyframe.image() for keyframe in keyframes if keyframe.jpeg]
    if not images:
        raise ValueError("the map has no images along that route")
    write_topomap(args.out, images)
    print(f"Wrote {len(images)} images in {args.out}")
    return 0
