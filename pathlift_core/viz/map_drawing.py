"""A route map from above, as one SVG file with its thumbnails inside."""

import base64
import io
from html import escape

import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map.inspection import parts
from pathlift_core.routes.map.route_map import RouteMap

_PLAN = 900  # px, the side of the plan
_MARGIN = 40  # px
_THUMBNAIL = (144, 100)  # px
_COLUMNS = 6
_MOST_THUMBNAILS = 36  # besides the places'
_NUMBER_EVERY = 5  # keyframes
_WALL_CELL = 0.08  # m
_GAP = 6.0  # m between parts that are not joined
_COLOURS = {"taught": "#1565c0", "join": "#2e7d32", "weak": "#d32f2f", "closed": "#9e9e9e"}


def map_svg(route: RouteMap, weak: set[int]) -> str:
    """`weak` are the keyframes to mark as such."""
    poses = _layout(route)
    walls = _walls(route, poses)
    spots = np.array([poses[number].position for number in range(len(route))])
    everything = np.vstack([spots, walls])
    corner = everything.min(axis=0)
    extent = np.ptp(everything, axis=0)
    scale = (_PLAN - 2 * _MARGIN) / max(extent.max(), 1)  # px a metre
    plan_height = round(extent[1] * scale) + 2 * _MARGIN

    def pixels(points: Array) -> Array:
        x, y = ((points - corner) * scale + _MARGIN).T
        return np.column_stack([x, plan_height - y]).round(1)

    shown = sorted(
        {*route.places.values(), *range(0, len(route), len(route) // _MOST_THUMBNAILS + 1)}
    )
    height = plan_height + 30 + (_THUMBNAIL[1] + 26) * -(-len(shown) // _COLUMNS)
    dots = "".join(f"M{x} {y}h.1" for x, y in pixels(walls).tolist())
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_PLAN}" height="{height}"'
        ' font-family="sans-serif" font-size="12" stroke-linecap="round">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<path d="{dots}" stroke="#555" stroke-width="2"/>',
        *_graph(route, pixels(spots), weak),
        *_legend(plan_height, scale),
        *_thumbnails(route, shown, weak, plan_height + 30),
        "</svg>",
    ]
    return "\n".join(elements)


def _layout(route: RouteMap) -> dict[int, Pose]:
    """Parts that are not joined lie side by side. Keyframes with no poses lie in a row."""
    poses: dict[int, Pose] = {}
    for part in parts(route):
        around = route.graph.around(part[0])
        own = {n: around[n].mean if n in around else Pose(0.5 * i) for i, n in enumerate(part)}
        right = max((pose.x + _GAP for pose in poses.values()), default=0)
        shift = Pose(right - min(pose.x for pose in own.values()))
        poses |= {number: shift.compose(pose) for number, pose in own.items()}
    return poses


def _walls(route: RouteMap, poses: dict[int, Pose]) -> Array:
    scans = ((route.scan(number), pose) for number, pose in poses.items())
    points = [scan.points.moved(pose) for scan, pose in scans if scan is not None]
    places = np.concatenate(
        [np.empty(0, complex), *(p.places[p.deviations < 0.04] for p in points)]
    )
    return _WALL_CELL * np.unique(np.rint(to_points(places) / _WALL_CELL), axis=0)


def _graph(route: RouteMap, spots: Array, weak: set[int]) -> list[str]:
    elements = []
    for edge in route.graph.edges:
        kind = "taught" if edge.end == edge.start + 1 else "join"
        kind = "weak" if {edge.start, edge.end} <= weak else kind
        kind = "closed" if edge.is_closed else kind
        (x1, y1), (x2, y2) = spots[[edge.start, edge.end]].tolist()
        elements.append(
            f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{_COLOURS[kind]}" stroke-width="4"/>'
        )
    elements += [
        _text(x + 5, y + 14, str(n)) for n, (x, y) in enumerate(spots) if n % _NUMBER_EVERY == 0
    ]
    for name, number in route.places.items():
        x, y = spots[number].tolist()
        elements.append(f'<circle cx="{x}" cy="{y}" r="7" fill="orange"/>')
        elements.append(_text(x + 9, y - 8, name, 'font-size="15" font-weight="bold"'))
    return elements


def _legend(y: float, scale: float) -> list[str]:
    words = [
        _text(_MARGIN + 70 * index, y, kind, f'fill="{colour}"')
        for index, (kind, colour) in enumerate(_COLOURS.items())
    ]
    return [*words, _text(400, y, "1 m"), f'<path d="M430 {y - 4}h{scale:.1f}" stroke="black"/>']


def _thumbnails(route: RouteMap, shown: list[int], weak: set[int], top: int) -> list[str]:
    names = {number: name for name, number in route.places.items()}
    width, height = _THUMBNAIL
    elements = []
    for index, number in enumerate(shown):
        x = 3 + _PLAN // _COLUMNS * (index % _COLUMNS)
        y = top + (height + 26) * (index // _COLUMNS)
        colour = _COLOURS["weak"] if number in weak else "black"
        elements.append(
            _text(x, y - 4, f"{number} {names.get(number, '')[:18]}", f'fill="{colour}"')
        )
        if route.keyframes[number].jpeg:
            picture = Image.fromarray(route.keyframes[number].image())
            picture.thumbnail(_THUMBNAIL)
            file = io.BytesIO()
            picture.save(file, "JPEG")
            source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
            elements.append(
                f'<image x="{x}" y="{y}" width="{width}" height="{height}" href="{source}"/>'
            )
    return elements


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'
