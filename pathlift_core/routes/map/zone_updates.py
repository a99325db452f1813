"""Keeps a loaded map's zones as they are on disk, so that a drive under way heeds an edit."""

import logging
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import lengths
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.map import storage
from pathlift_core.routes.map.route_map import RouteMap
from pathlift_core.routes.map.zones import Zone

_log = logging.getLogger(__name__)


class ZoneUpdates:
    def __init__(self, route: RouteMap) -> None:
        self._route = route
        self._changed_at: int | None = None
        self._stored = list(route.zones.all)

    def check(self) -> None:
        """While the file cannot be read, the last zones hold."""
        folder = self._route.folder
        if folder is None or not folder.is_dir():
            return
        try:
            changed_at = storage.changed_at(folder)
            if changed_at != self._changed_at and not storage.is_version_1(folder):
                self._changed_at = changed_at
                zones = storage.read_zones(folder)
                if zones != self._stored:
                    self._route.set_zones(self._on_loaded_keyframes(zones, folder))
                    self._stored = zones
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            _log.warning(f"the zones stay as they were: {error}")

    def _on_loaded_keyframes(self, zones: list[Zone], folder: Path) -> list[Zone]:
        """A zone may hang on a keyframe that was taught after the map was loaded."""
        count = len(self._route)
        if all(zone.keyframe < count for zone in zones):
            return zones
        stored = RouteMap.without_views(folder)
        poses = stored.poses

        def hung_anew(zone: Zone) -> Zone:
            theirs = Pose(*poses[zone.keyframe].tolist())
            number = int(np.argmin(lengths(poses[:count, :2] - theirs.position)))
            corners = zone.placed(theirs.relative_to(Pose(*poses[number].tolist())))
            return Zone.model_validate(dict(zone, keyframe=number, corners=corners.tolist()))

        return [zone if zone.keyframe < count else hung_anew(zone) for zone in stored.zones.all]
