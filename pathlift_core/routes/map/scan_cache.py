"""Packs the keyframes' scans into a few arrays, so that a map need not derive them at each load."""

from collections.abc import Sequence

import numpy as np

from pathlift_core.routes.map.derived import Arrays
from pathlift_core.routes.sensing.scan import Scan, SurfacePoints

RECIPE = "2"  # Change it with anything that changes a scan, or the built-in descriptor.
_SMALL = {"places": "c8", "normals": "c8", "bands": "i1", "deviations": "f2", "far": "f2"}
_SPACE = ("eyes", "near", "far")


def packed(scans: Sequence[Scan | None]) -> Arrays:
    present = [scan for scan in scans if scan]
    arrays = {"numbers": np.flatnonzero([bool(scan) for scan in scans])}
    if present:
        arrays |= SurfacePoints.join([scan.points for scan in present])._asdict()
        arrays |= {name: np.array([getattr(scan, name) for scan in present]) for name in _SPACE}
    arrays = {name: one.astype(_SMALL.get(name, one.dtype)) for name, one in arrays.items()}
    arrays["ends"] = np.cumsum([len(scan.points.places) for scan in present], dtype=int)
    return arrays


def unpacked(arrays: Arrays) -> dict[int, Scan]:
    """By keyframe."""
    scans = {}
    arrays = {name: one.astype("f4") if one.dtype == "f2" else one for name, one in arrays.items()}
    ends = arrays["ends"].tolist()
    for row, number in enumerate(arrays["numbers"].tolist()):
        own = slice(ends[row - 1] if row else 0, ends[row])
        points = SurfacePoints(*(arrays[name][own] for name in SurfacePoints._fields))
        scans[number] = Scan(points, *(arrays[name][row] for name in _SPACE))
    return scans
