"""A route map in memory."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from pathlift_core.common.arrays import Array, check_rgb
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.poses import Pose
from pathlift_core.geometry.upright import quarter_turns
from pathlift_core.priors.topomap import read_topomap
from pathlift_core.routes.map import derived, scan_cache
from pathlift_core.routes.map.contents import MAX_KEYFRAMES, MapContents
from pathlift_core.routes.map.graph import Edge
from pathlift_core.routes.map.keyframe import Keyframe
from pathlift_core.routes.map.layout import lay_out
from pathlift_core.routes.map.names import as_text, folded, listed, printable
from pathlift_core.routes.map.storage import is_route_map, read_map
from pathlift_core.routes.map.view_rows import parts_of
from pathlift_core.routes.map.writing import write_revision
from pathlift_core.routes.map.zones import Zone, Zones
from pathlift_core.routes.sensing.descriptors import load_descriptors
from pathlift_core.routes.sensing.place_index import PlaceIndex
from pathlift_core.routes.sensing.scan import Scan
from pathlift_core.routes.sensing.snapshot import Snapshot
from pathlift_core.routes.sensing.submap import Submap

HOME = "home"
SUBMAP_REACH = 5.5  # m along edges
_log = logging.getLogger(__name__)


class RouteMap:
    """A graph of keyframes, with named places. `len` counts the keyframes.

    `places` gives each name's keyframe, and `damage` names each part that could not be used.
    """

    def __init__(self, contents: MapContents, descriptor: str | Path | None = None) -> None:
        self.keyframes = contents.keyframes
        self.graph = contents.graph
        self.places = contents.places
        self.stations = contents.stations  # the tolerances of some of those
        self.damage = contents.damage
        self.revisions = contents.revisions  # what has been learned, by keyframe
        self._fixed_poses = contents.poses
        self.set_zones(contents.zones)
        self.folder: Path | None = None  # of a route map that was loaded
        self._name = "the topomap"  # for errors
        self._is_of_images = False
        self._descriptor_name = descriptor
        self._descriptors = load_descriptors(descriptor)
        self._index_images()
        # What is derived from the keyframes is made when first needed.
        self.snapshot = lru_cache(maxsize=128)(self._snapshot)
        self._revised = lru_cache(maxsize=8)(self._revised_snapshot)
        self._scans: dict[int, Scan | None] = {}
        self.submap = lru_cache(maxsize=128)(self._submap)

    @classmethod
    def load(cls, folder: str | Path, descriptor: str | Path | None = None) -> "RouteMap":
        """Read a route map, or a topomap of `0.png`, `1.png`, ... by the robot's own camera.

        `descriptor` is a DINOv2 model's hub name or folder. With none, nothing is downloaded.
        """
        path = Path(folder).expanduser()
        if not path.is_dir():
            raise ValueError(f"the map {path} is not a folder")
        if not is_route_map(path):
            route = cls.from_images(read_topomap(path), None, None, descriptor)
            route._name = f"the topomap {path}"
            return route
        contents = read_map(path)
        for line in contents.damage:
            _log.warning(line)
        if not any(part.content for one in contents.keyframes for part in parts_of(one)):
            raise ValueError(f"the map {path} holds no keyframe that can be used")
        route = cls(contents, descriptor)
        route.folder = path
        return route

    @classmethod
    def without_views(cls, folder: Path) -> "RouteMap":
        """A route map's graph, places and zones alone, which are quick to read."""
        return cls(read_map(folder, with_views=False))

    @classmethod
    def from_images(
        cls,
        images: Iterable[Array],
        camera: Camera | None,
        mount: Mount | None,
        descriptor: str | Path | None = None,
    ) -> "RouteMap":
        """Make a one-way chain with a keyframe for each uint8 RGB image, in the order given."""
        contents = MapContents()
        for number, image in enumerate(images):
            if number == MAX_KEYFRAMES:
                raise ValueError(f"a route may have at most {MAX_KEYFRAMES} images")
            check_rgb(image)
            if camera is not None:
                camera.check_proportions(image)
            contents.keyframes.append(Keyframe.of_image(image, camera, mount))
            if number:
                contents.graph.add(Edge(number - 1, number, one_way=True))
        if not contents.keyframes:
            raise ValueError("a route needs at least one image")
        route = cls(contents, descriptor)
        route._is_of_images = True
        return route

    def __len__(self) -> int:
        return len(self.keyframes)

    @property
    def has_poses(self) -> bool:
        """Whether it was taught with odometry."""
        edges = self.graph.edges
        return any(edge.pose for edge in edges) if edges else not self._is_of_images

    @property
    def has_depth(self) -> bool:
        return any(keyframe.depth_png for keyframe in self.keyframes)

    @property
    def has_planar(self) -> bool:
        """Whether it was taught with a planar LiDAR."""
        return any(keyframe.planar for keyframe in self.keyframes)

    @cached_property
    def poses(self) -> Array:
        """(N, 3): each keyframe's (x, y, yaw) in the map frame."""
        return lay_out(len(self), self.graph.edges, self._fixed_poses)

    @property
    def stamps(self) -> Array:
        """Of the observation that made each keyframe, s. NaN where the map does not say."""
        return np.array([keyframe.stamp for keyframe in self.keyframes], float)

    def ways_from(self, keyframe: int) -> Array:
        """The length of the shortest open way to each keyframe, m. Inf where there is none."""
        if not isinstance(keyframe, int | np.integer) or not 0 <= keyframe < len(self):
            raise ValueError(f"the map has no keyframe {keyframe!r:.20}: it has {len(self)}")
        return self.graph.lengths_from(keyframe, len(self), self.zones.barred.edges)

    def cached(
        self, name: str, make: Callable[[], derived.Arrays], recipe: str = ""
    ) -> derived.Arrays:
        """What `make` derives from the keyframes and what they learned, kept for the next load.

        `recipe` stands for whatever else it depends on, such as a model or the code's version.
        """
        if self.folder is None:
            return make()
        learned = sorted(self.revisions)
        seen = derived.fingerprint([*self.keyframes, *(self.revisions[n] for n in learned)])
        return derived.cached(self.folder, name, f"{seen} {learned} {recipe}", make)

    def images(self) -> Iterator[Array]:
        """The keyframes' images, in the order that they were taught."""
        return (keyframe.image() for keyframe in self.keyframes if keyframe.jpeg)

    def find_place(self, name: str) -> str | None:
        """The name as the map spells it. Letter case and spaces around it do not matter."""
        key = folded(as_text(name))
        return next((known for known in self.places if folded(known) == key), None)

    def keyframe_of(self, name: str) -> int:
        """A place's keyframe. An unknown name raises ValueError, which lists the known ones.

        Unless a place has that name, "home" is where teaching began.
        """
        found = self.find_place(name)
        if found is None and folded(name) == HOME:
            return 0
        if found is None:
            known = listed(self.places, '"')
            raise ValueError(f'no place is called "{printable(name)}". The map knows: {known}')
        return self.places[found]

    def describe(self, keyframe: int) -> str:
        """That keyframe in words, by the nearest named place."""
        distances = self.graph.distances(keyframe)
        named = [(distances[n], name) for name, n in self.places.items() if n in distances]
        distance, name = min(named, default=(0.0, ""))
        near = f', {distance:.1f} m from "{printable(name)}"'
        return f"keyframe {keyframe}{near if name else ''}"

    def assume_camera(self, camera: Camera, mount: Mount) -> None:
        """A topomap does not say which camera took it, so it is taken to be the robot's."""
        if not self.keyframes or self.keyframes[0].camera is not None:
            return
        try:
            camera.check_proportions(self.keyframes[0].image())
        except ValueError as error:
            raise ValueError(f"{self._name} is from another camera: {error}") from error
        if quarter_turns(camera, mount):
            self.keyframes[:] = [
                Keyframe.of_image(k.image(), camera, mount) for k in self.keyframes
            ]
            self._index_images()
        else:
            self.keyframes[:] = [replace(k, camera=camera, mount=mount) for k in self.keyframes]
        self.snapshot.cache_clear()

    def _index_images(self) -> None:
        self._is_indexed = False
        self.index = PlaceIndex(self._descriptors)
        for keyframe in self.keyframes:
            self.index.add(keyframe.image if keyframe.jpeg else None)

    def extend(
        self, keyframe: Keyframe | None, edges: Sequence[Edge] = (), removed: Sequence[Edge] = ()
    ) -> None:
        """Change the map in memory. The recorder writes the same to disk."""
        if keyframe is not None:
            self.keyframes.append(keyframe)
            self.index.add(keyframe.image if keyframe.jpeg else None)
        for edge in removed:
            self.graph.remove(edge)
        for edge in edges:
            self.graph.add(edge)
        self.submap.cache_clear()
        vars(self).pop("poses", None)
        self.set_zones(self.zones.all)

    def set_zones(self, zones: Iterable[Zone]) -> None:
        """In memory."""
        self.zones = Zones(zones, self.graph, lambda: self.poses)

    def take_up_names(self) -> bool:
        """Take the places and zones from its folder, unless more has changed there. Says which."""
        if not (self.folder and self.has_poses and is_route_map(self.folder)) or self.damage:
            return False
        stored = RouteMap.without_views(self.folder)
        if stored._outline() != self._outline() or not np.allclose(stored.poses, self.poses):
            return False
        self.places, self.stations = stored.places, stored.stations
        if stored.zones.all != self.zones.all:
            self.set_zones(stored.zones.all)
        return True

    def _outline(self) -> object:
        edges = {(edge.start, edge.end, edge.one_way, edge.step) for edge in self.graph.edges}
        return len(self), edges, set(self.revisions)

    def revise(self, number: int, revised: Keyframe) -> None:
        """Localise by this view in place of the keyframe's, and keep it beside the map."""
        self.revisions[number] = revised
        self._scans.pop(number, None)
        for cached in (self._revised, self.submap):
            cached.cache_clear()
        try:
            if self.folder:
                write_revision(self.folder, number, self.keyframes[number], revised)
        except (OSError, ValueError) as error:
            _log.warning(f"what the map has learned will not outlast this run: {error}")

    def latest(self, number: int) -> Snapshot:
        """What was learned at a keyframe, or else what was taught."""
        return self._revised(number) if number in self.revisions else self.snapshot(number)

    def prepare(self) -> None:
        """Derive every keyframe's scan and descriptors now, or load them, so no tick has to."""
        numbers = range(len(self))
        if not self._is_indexed and self.has_poses:
            recipe = f"{scan_cache.RECIPE} {self._descriptor_name}"
            self.index.restore(self.cached("descriptors", self.index.to_arrays, recipe))
            self._is_indexed = True
        if len(self._scans) < len(self) and (self.has_depth or self.has_planar):
            arrays = self.cached(
                "scans", lambda: scan_cache.packed([*map(self.scan, numbers)]), scan_cache.RECIPE
            )
            self._scans = dict.fromkeys(numbers) | scan_cache.unpacked(arrays)

    def scan(self, number: int) -> Scan | None:
        if number not in self._scans:
            scan = self.latest(number).scan
            before = self.latest(number - 1).scan if scan and number else None
            self._scans[number] = scan.without_marks(before) if scan and before else scan
        return self._scans[number]

    def scans_at(self, poses: Mapping[int, Pose]) -> list[tuple[Pose, Scan]]:
        """Those keyframes' scans, each after its pose."""
        return [(pose, scan) for number, pose in poses.items() if (scan := self.scan(number))]

    def scans_around(self, origin: int, below: float = math.inf) -> list[tuple[Pose, Scan]]:
        """In that keyframe's body frame. Only keyframes under `below` count."""
        poses = self.graph.layout_around(origin, SUBMAP_REACH)
        return self.scans_at({number: pose for number, pose in poses.items() if number < below})

    def _snapshot(self, number: int) -> Snapshot:
        return self.keyframes[number].snapshot()

    def _revised_snapshot(self, number: int) -> Snapshot:
        return self.revisions[number].snapshot()

    def _submap(self, origin: int, below: float = math.inf) -> Submap:
        return Submap(self.scans_around(origin, below))
