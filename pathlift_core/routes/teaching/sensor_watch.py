"""Keeps readings that cannot be true out of a map, and warns of a sensor that stays away."""

import logging
from collections import defaultdict
from dataclasses import replace

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.control.plausibility import FreezeCheck
from pathlift_core.depth.frame import DepthFrame
from pathlift_core.depth.planar_scan import PlanarScan
from pathlift_core.depth.sensor_order import PAIRING_GAP
from pathlift_core.geometry.poses import Pose
from pathlift_core.priors.keyframe_spacing import KeyframeSpacing
from pathlift_core.types import Observation, Status

OUTAGE = 2 * PAIRING_GAP  # s for which one reading can be the nearest; a longer wait is a fault
_NAMES = {"image": "colour", "depth": "depth", "scan": "the scanner"}
_log = logging.getLogger(__name__)


class SensorWatch:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}  # those that last, by the field of an Observation
        self._freezes: dict[str, FreezeCheck] = defaultdict(FreezeCheck)
        self._sound_at: dict[str, float] = {}  # s; or when it was first offered
        self._first: float | None = None  # s
        self._sound_from: Pose | None = None  # in odom
        self._last_sound: Array | DepthFrame | PlanarScan | None = None  # the depth from there
        self._odometry: Pose | None = None
        self._unreported = Pose()  # what the scans have shown since that

    def sound(self, seen: Observation) -> Observation | None:
        """Less what cannot be used. None if that leaves nothing.

        On a dock, a sound sensor is too near the wall to read anything. So a blank view is kept
        within a keyframe's spacing of the start, or of a last sound one that was near a wall.
        """
        self._first = seen.stamp if self._first is None else self._first
        kept = {kind: self._reading(seen, kind) for kind in _NAMES}
        if any(reading is not None for reading in kept.values()):
            self._sound_from, self._last_sound = seen.odometry, kept["depth"]
            return replace(seen, **kept)  # type: ignore[arg-type]
        self._sound_from = self._sound_from or seen.odometry
        if seen.image is not None or not (seen.odometry and self._sound_from):
            return None
        is_blank = not any((_values(one) > 0).any() for one in (seen.depth, seen.scan) if one)
        away = seen.odometry.relative_to(self._sound_from).distance
        spacing = KeyframeSpacing().node_distance
        ranges = _values(self._last_sound) if self._last_sound is not None else np.zeros(1)
        is_near = np.mean(ranges > 2 * spacing) < 0.1
        return seen if is_blank and is_near and away < spacing else None

    def check_odometry(self, seen: Observation, matched: Pose) -> None:
        """`matched` is the step that the scans show. They go on alone as far as they can."""
        if seen.odometry != self._odometry:
            self._odometry = seen.odometry
            self._unreported = Pose()
            self._sound_at["pose"] = seen.stamp
            self.faults.pop("pose", None)
            return
        self._unreported = self._unreported.compose(matched)
        if KeyframeSpacing().is_due(Pose(), self._unreported):
            self._warn("pose", "odometry is frozen: the scans move, and it repeats")

    def _warn(self, kind: str, fault: str) -> None:
        if kind not in self.faults:
            self.faults[kind] = fault
            since = self._sound_at[kind] - (self._first or 0.0)
            _log.warning(f"{since:.0f} s into the drive, {fault}")

    def _reading(self, seen: Observation, kind: str) -> Array | DepthFrame | PlanarScan | None:
        reading = getattr(seen, kind)
        if reading is None and kind not in self._sound_at:
            return None
        is_lasting = abs(seen.stamp - self._sound_at.setdefault(kind, seen.stamp)) > OUTAGE
        fault = f"{_NAMES[kind]} has stopped" if reading is None else uselessness(reading)
        if not fault and self._is_repeated(seen, kind):
            # A slow sensor's reading goes with several frames of the one that times them.
            is_paired = kind == "image" or reading.stamp not in (0, seen.stamp)
            if is_paired and not is_lasting:
                return reading
            fault = f"{_NAMES[kind]} is frozen: the robot moves, and it repeats"
        if not fault:
            self._sound_at[kind] = seen.stamp
            self.faults.pop(kind, None)
        elif is_lasting:
            self._warn(kind, fault)
        return None if fault else reading

    def _is_repeated(self, seen: Observation, kind: str) -> bool:
        """Where nothing is in range, or all is one colour, a sound sensor repeats too."""
        values = _values(getattr(seen, kind))
        is_bare = values.min() == values.max() if kind == "image" else not np.isfinite(values).any()
        if seen.odometry is None or is_bare:
            return False
        return self._freezes[kind].is_frozen(values.tobytes(), seen.odometry)


def uselessness(reading: Array | DepthFrame | PlanarScan) -> str:
    """Why it says nothing, whatever came before it; empty if it may."""
    if isinstance(reading, DepthFrame):
        if not reading.is_in_metres:
            return str(Status.WRONG_UNIT)
        return "" if (reading.depth > 0).any() else "depth has no readings"
    if isinstance(reading, PlanarScan) and not (reading.ranges > 0).any():
        return "the scanner has no readings"
    return ""


def _values(reading: Array | DepthFrame | PlanarScan) -> Array:
    if isinstance(reading, DepthFrame):
        return reading.depth
    return reading.ranges if isinstance(reading, PlanarScan) else reading
