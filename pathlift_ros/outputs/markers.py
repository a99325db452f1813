"""What the lifter knows, as RViz markers."""

import textwrap

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.footprint import Footprint
from pathlift_core.perception.local_map import Mover
from pathlift_core.planner import PlanDebug
from pathlift_core.types import Plan, Status, code_of
from pathlift_core.viz.drawing import PATH, PRIOR

_Colour = tuple[int, int, int]
_LIFTED = (80, 170, 255)
_CORRECTED = (255, 170, 0)
_OBSTACLE = (240, 70, 70)
_MOVER = (170, 110, 255)
_WHITE = (255,) * 3
_CELL = 0.05  # m; one obstacle point is drawn for each
_COLUMNS = 40
_LIFETIME = Duration(sec=1)


def plan_markers(plan: Plan, seen: PlanDebug, body: Footprint, header: Header) -> MarkerArray:
    is_corrected = code_of(plan.reason) is not Status.DRIVING
    cells = np.unique(np.rint(seen.obstacles / _CELL), axis=0)
    return MarkerArray(
        markers=[
            lines_marker("prior", seen.priors, PRIOR, 0.015, header),
            lines_marker("lifted", seen.lifted, _LIFTED, 0.02, header),
            lines_marker("path", [] if is_corrected else [plan.path], PATH, 0.04, header),
            lines_marker(
                "correction", [plan.path] if is_corrected else [], _CORRECTED, 0.04, header
            ),
            lines_marker("footprint", [seen.pose.to_world(body.border)], _WHITE, 0.02, header),
            lines_marker("movers", [_outline_of(one) for one in seen.movers], _MOVER, 0.03, header),
            _marker("obstacles", Marker.CUBE_LIST, _CELL * cells, _OBSTACLE, _CELL, header),
        ]
    )


def _outline_of(mover: Mover) -> Array:
    """Its disc, and a line to where it will be in a second."""
    return np.vstack([mover.outline, mover.position + mover.velocity])


def text_marker(text: str, header: Header) -> Marker:
    """Above the frame's origin."""
    marker = label_marker("status", 0, textwrap.fill(text, _COLUMNS), np.zeros(2), header)
    marker.pose.position.z = 1.0
    marker.frame_locked = True
    return marker


def label_marker(name: str, number: int, text: str, place: Array, header: Header) -> Marker:
    marker = Marker(header=header, ns=name, id=number, type=Marker.TEXT_VIEW_FACING, text=text)
    marker.pose.position = Point(x=float(place[0]), y=float(place[1]), z=0.3)
    marker.scale.z = 0.2
    marker.scale.x = 0.06  # RViz takes this for the width of a space, which is otherwise huge.
    marker.color = _rgba(_WHITE)
    marker.lifetime = _LIFETIME
    return marker


def lines_marker(
    name: str, polylines: list[Array], colour: _Colour, width: float, header: Header
) -> Marker:
    ends = [np.repeat(line, 2, axis=0)[1:-1] for line in polylines]
    points = np.concatenate([np.empty((0, 2)), *ends])
    return _marker(name, Marker.LINE_LIST, points, colour, width, header)


def _marker(
    name: str, kind: int, points: Array, colour: _Colour, size: float, header: Header
) -> Marker:
    others = size if kind == Marker.CUBE_LIST else 0.0  # RViz warns of a scale that goes unused.
    return Marker(
        header=header,
        ns=name,
        type=kind,
        action=Marker.ADD if len(points) else Marker.DELETE,
        points=[Point(x=x, y=y) for x, y in points.tolist()],
        scale=Vector3(x=size, y=others, z=others),
        color=_rgba(colour),
        lifetime=_LIFETIME,
    )


def _rgba(colour: _Colour) -> ColorRGBA:
    return ColorRGBA(r=colour[0] / 255, g=colour[1] / 255, b=colour[2] / 255, a=1.0)
