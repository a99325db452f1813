"""Zones as users give them: with names, in the map frame, and in a YAML file."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import yaml
from pydantic import Field, ValidationInfo, field_validator, model_validator

from pathlift_core.common.settings import Settings
from pathlift_core.geometry.polygons import area_of, crosses_itself, gaps_to
from pathlift_core.geometry.poses import Pose
from pathlift_core.io.checked_yaml import read_checked
from pathlift_core.routes.map.names import checked_name
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import Corners, Kind, Percent, Zone

MAX_NAMED_ZONES = 1000
FARTHEST = 20.0  # m from any keyframe; beyond that, its unit or its frame must be wrong


class DrawnZone(Settings):
    name: str
    kind: Kind
    percent: Percent | None = None  # of the top speed
    corners: Corners  # in the map frame

    @field_validator("name", mode="before")
    @classmethod
    def _is_a_name(cls, name: object) -> str:
        if not isinstance(name, str):  # YAML reads 007 as 7, and no as false.
            raise ValueError("it must be text: put it in quotes")
        return checked_name(name, "zone")

    @field_validator("corners")
    @classmethod
    def _bound_an_area(cls, corners: Corners, info: ValidationInfo) -> Corners:
        polygon = np.array(corners)
        if crosses_itself(polygon):
            raise ValueError("its sides cross: give the corners in order round it")
        if not area_of(polygon) > 1e-6:
            raise ValueError("they enclose nothing")
        if info.context and gap_to_map(corners, info.context) > FARTHEST:
            raise ValueError(f"they lie over {FARTHEST:g} m from the map: are they in metres?")
        return corners

    @model_validator(mode="after")
    def _is_slow_by_so_much(self) -> "DrawnZone":
        if (self.kind == "slow") != (self.percent is not None):
            raise ValueError("a slow zone needs a percent, and no other kind takes one")
        return self

    def hung_on(self, route: RouteMap) -> Zone:
        """On the keyframe that is nearest to it, and to its middle."""
        corners = np.array(self.corners)
        spots = route.poses[:, :2]
        from_middle = np.linalg.norm(spots - corners.mean(axis=0), axis=1)
        number = int(np.lexsort([from_middle, gaps_to(corners, spots)])[0])
        corners = Pose(*route.poses[number].tolist()).to_body(corners).round(6)
        return Zone.model_validate(dict(self, keyframe=number, corners=corners.tolist()))


class _ZoneFile(Settings):
    version: Literal[1]
    zones: list[DrawnZone] = Field(max_length=MAX_NAMED_ZONES)


def gap_to_map(corners: Corners, route: RouteMap) -> float:
    """From a polygon in the map frame to the nearest keyframe, m."""
    return float(gaps_to(np.array(corners), route.poses[:, :2]).min(initial=np.inf))


def read_zone_file(path: Path, route: RouteMap) -> list[DrawnZone]:
    return read_checked(path, _ZoneFile, route).zones


def zone_file_text(route: RouteMap) -> str:
    """The named zones. A closed stretch has no name."""
    zones = [
        zone.model_dump(include={"name", "kind", "percent"}, exclude_none=True)
        | {"corners": _Row((route.zones.in_map_frame(zone).round(3) + 0.0).tolist())}
        for zone in route.zones.all
        if zone.name
    ]
    content = {"version": 1, "zones": zones}
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Row(list[Any]):
    """It is written in brackets."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Row, lambda dumper, row: dumper.represent_sequence("tag:yaml.org,2002:seq", row, True)
)
