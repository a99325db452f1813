"""A route map on its floor plan, as one SVG file with its thumbnails inside."""

import base64
import math
from collections import defaultdict
from collections.abc import Callable
from html import escape

import numpy as np
from PIL import Image

from pathlift_core.common.arrays import Array
from pathlift_core.io.files import encoded
from pathlift_core.routes.map.names import printable
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.viz.floor_plan import floor_plan

_WIDTH = 900  # px
_MARGIN = 50  # px
_THUMBNAIL = (144, 100)  # px
_COLUMNS = 6
_MOST_THUMBNAILS = 36  # besides the places'
_LABEL_SPACING = 45  # px at least between keyframes' numbers, or between the axes' ticks
_COLOURS = {"taught": "#1565c0", "join": "#2e7d32", "weak": "#d32f2f", "closed": "#8e24aa"}
_ZONE_COLOURS = {"closed": "#8e24aa", "keep_out": "#b71c1c", "slow": "#ef6c00", "door": "#00838f"}


def map_svg(route: RouteMap, weak: set[int]) -> str:
    """The map frame's x runs right, and its y up. `weak` are the keyframes to mark as such."""
    plan = floor_plan(route)
    zoom = (_WIDTH - 2 * _MARGIN) / max(plan.greys.shape)  # px a cell
    height, width = zoom * np.array(plan.greys.shape)

    def pixels(points: Array) -> Array:
        return (plan.cells(points) * zoom + _MARGIN).round(1)

    far_corner = plan.corner + plan.cell * np.array(plan.greys.shape[::-1]) * (1, -1)
    top = round(height) + 2 * _MARGIN  # of the thumbnails
    shown = _shown_keyframes(route)
    total = top + (_THUMBNAIL[1] + 26) * math.ceil(len(shown) / _COLUMNS)
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{total}"'
        f' viewBox="0 0 {_WIDTH} {total}" font-family="sans-serif" font-size="12"'
        ' stroke-linecap="round">',
        '<rect width="100%" height="100%" fill="white"/>',
        _image(Image.fromarray(plan.greys), "png", _MARGIN, _MARGIN, width, height),
        *_axes(plan.corner, far_corner, pixels),
        *_zones(route, pixels),
        *_graph(route, pixels(route.poses[:, :2]), weak),
        *_legend(),
        *_thumbnails(route, shown, weak, top),
        "</svg>",
    ]
    return "\n".join(elements)


def _axes(top_left: Array, bottom_right: Array, pixels: Callable[[Array], Array]) -> list[str]:
    """Ticks at round numbers of metres, below the plan and to its left."""
    (left, _), (right, bottom) = pixels(np.array([top_left, bottom_right])).tolist()
    least = _LABEL_SPACING * (bottom_right[0] - top_left[0]) / (right - left)
    decade = 10 ** math.floor(math.log10(least))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
    elements = []
    for axis, (low, high) in enumerate(np.sort([top_left, bottom_right], axis=0).T):
        for value in step * np.arange(math.ceil(low / step), math.floor(high / step) + 1):
            x, y = pixels(np.array([value, value]))
            if axis == 0:
                elements.append(f'<path d="M{x} {bottom}v5" stroke="black"/>')
                elements.append(_text(x, bottom + 18, f"{value:g}", 'text-anchor="middle"'))
            else:
                elements.append(f'<path d="M{left} {y}h-5" stroke="black"/>')
                elements.append(_text(left - 8, y + 4, f"{value:g}", 'text-anchor="end"'))
    return elements


def _zones(route: RouteMap, pixels: Callable[[Array], Array]) -> list[str]:
    elements = []
    labels = {}
    for zone in route.zones.all:
        corners = pixels(route.zones.in_map_frame(zone))
        points = " ".join(f"{x},{y}" for x, y in corners)
        colour = f'fill="{_ZONE_COLOURS[zone.kind]}"'
        elements.append(f'<polygon points="{points}" {colour} opacity="0.3"/>')
        if zone.name:
            label = f"{zone.name}: {f'{zone.percent:g} %' if zone.percent else zone.kind}"
            x, y = corners[corners[:, 1].argmin()]
            labels[label] = _text(x + 3, y - 3, label, colour)
    return [*elements, *labels.values()]


def _graph(route: RouteMap, spots: Array, weak: set[int]) -> list[str]:
    strokes = defaultdict(list)
    for edge in route.graph.edges:
        kind = "taught" if edge.end == edge.start + 1 else "join"
        kind = "weak" if {edge.start, edge.end} <= weak else kind
        kind = "closed" if edge in route.zones.barred.edges else kind
        strokes[kind].append("M{} {}L{} {}".format(*spots[edge.start], *spots[edge.end]))
    elements = [
        f'<path d="{"".join(strokes[kind])}" stroke="{colour}"'
        f' stroke-width="{5 if kind == "closed" else 1.5}"/>'
        for kind, colour in _COLOURS.items()
    ]
    labelled: list[int] = []
    for number, (x, y) in enumerate(spots):
        if (np.linalg.norm(spots[labelled] - (x, y), axis=1) > _LABEL_SPACING).all():
            labelled.append(number)
            colour = f'fill="{_COLOURS["taught"]}"'
            elements.append(f'<circle cx="{x}" cy="{y}" r="2.5" {colour}/>')
            elements.append(_text(x + 4, y + 12, str(number), f'font-size="10" {colour}'))
    for name, number in route.places.items():
        x, y = spots[number]
        elements.append(f'<circle cx="{x}" cy="{y}" r="6" fill="orange"/>')
        halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
        elements.append(_text(x + 8, y - 7, name, f'font-size="15" font-weight="bold" {halo}'))
    return elements


def _legend() -> list[str]:
    words = [
        _text(_MARGIN + 70 * index, _MARGIN - 14, kind, f'fill="{colour}"')
        for index, (kind, colour) in enumerate(_COLOURS.items())
    ]
    return [*words, _text(400, _MARGIN - 14, "The map frame, in metres: x to the right, y up")]


def _shown_keyframes(route: RouteMap) -> list[int]:
    pictured = [number for number, keyframe in enumerate(route.keyframes) if keyframe.jpeg]
    spread = pictured[:: len(pictured) // _MOST_THUMBNAILS + 1]
    return sorted({*spread, *set(route.places.values()).intersection(pictured)})


def _thumbnails(route: RouteMap, shown: list[int], weak: set[int], top: int) -> list[str]:
    names = {number: name for name, number in route.places.items()}
    elements = []
    for index, number in enumerate(shown):
        x = 3 + _WIDTH // _COLUMNS * (index % _COLUMNS)
        y = top + (_THUMBNAIL[1] + 26) * (index // _COLUMNS)
        colour = _COLOURS["weak"] if number in weak else "black"
        label = f"{number} {names.get(number, '')[:18]}"
        picture = Image.fromarray(route.keyframes[number].image())
        picture.thumbnail(_THUMBNAIL)
        elements.append(_text(x, y - 4, label, f'fill="{colour}"'))
        elements.append(_image(picture, "jpeg", x, y, *_THUMBNAIL))
    return elements


def _image(picture: Image.Image, kind: str, x: float, y: float, width: float, height: float) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(encoded(picture, kind)).decode()}"
    return f'<image x="{x}" y="{y}" width="{width:.1f}" height="{height:.1f}" href="{source}"/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(printable(text))}</text>'
