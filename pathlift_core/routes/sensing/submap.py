"""A few metres' scans in one frame, and what it says of a place that two of them agree."""

from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pathlift_kernels as kernels

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.poses import Pose
from pathlift_core.routes.sensing.scan import SPACING, Scan, SurfacePoints

_SCALES = SimpleNamespace(  # m
    spacing=SPACING,
    patch=0.5,  # of a surface, which counts as one observation however many points lie on it
    normal_weight=0.3,  # that a radian between two normals counts as
    match_reach=0.35,
    run_on=1.0,  # for which a surface is taken to continue, in choosing between two poses
    tolerance=0.07,  # along the normal, beyond the points' deviations
    margin=0.2,  # behind a point, which a ray must also have passed
)
# These are rounded from a fit to right and wrong places on real robots' drives.
_PATCH_WORTH = 1.5  # the log of the likelihood ratio for one patch that matches
_USUAL_CONFLICT = 0.025  # the share that noise leaves, which must not decide between twins
_EVEN_CONFLICT = 0.14  # the further share that is as likely at the right place as at a wrong one
_CHANGED = -3.0  # the log of the chance that the right place has changed beyond recognition
_ENOUGH_OVERLAP = 0.5
_FURNISHED = -0.7  # the log of the chance that something new stands in view, on floor that was open
_CLEARANCE = 0.2  # m
PIECE = 3.0  # patches that one piece of furniture shows in a frame, at most


class Agreement(NamedTuple):
    """Patches of surface. Each field is a pair, for the two directions in which walls face."""

    total: Array  # in the live view
    matched: Array  # of those, the ones that the map has too
    added: Array  # firm ones that lie in the map's empty space
    tall: Array  # of those, the ones that rise above most furniture
    missing: Array  # firm ones of the map's, which the live view saw through
    repainted: Array  # edges of colour on a wall where the map has none
    loose: Array  # that either saw through, but which may have walked off or been put down
    displaced: Array  # that lie near a surface of the map, but not on it

    @property
    def log_ratio(self) -> float:
        """Of the view's likelihood at this place, to that at the best fit in a strange one."""
        return float(self.log_ratios.sum())

    @property
    def log_ratios(self) -> Array:
        """Each direction speaks for itself, so that a corridor's walls cannot outvote its doors."""
        conflict = (self._against / (self.matched + self._against + 2) - _USUAL_CONFLICT).clip(0)
        by_furniture = np.minimum(self.added - self.tall, PIECE) / np.maximum(self._against, 1e-9)
        least = _CHANGED + (_FURNISHED - _CHANGED) * by_furniture
        return np.maximum(self.best_log_ratios * (1 - conflict / _EVEN_CONFLICT), least)

    @property
    def best_log_ratios(self) -> Array:
        """What they would be with no conflict."""
        return self._worth * self._known

    @property
    def blind(self) -> float:
        """The share that the map cannot speak of, such as what faced away in teaching."""
        return float(self._worth @ (1 - self._known) / max(self._worth.sum(), 1e-9))

    @property
    def _worth(self) -> Array:
        """The most that the view can say. Patches of one wall repeat each other, hence the root."""
        return _PATCH_WORTH * np.sqrt(self.total + self.missing)

    @property
    def _known(self) -> Array:
        """It is 1 well before all is known, so that a twin gains nothing by a fuller map."""
        overlap = (self.matched + self._against) / np.maximum(self.total + self.missing, 1e-9)
        return np.minimum(overlap / _ENOUGH_OVERLAP, 1)

    @property
    def _against(self) -> Array:
        """Shadows come and go, and a map is a little out of true, so those count half."""
        return self.missing + self.added + (self.displaced + self.repainted) / 2


class Submap:
    """What some of the scans saw and others saw through has moved, and is left out."""

    def __init__(self, scans: Sequence[tuple[Pose, Scan]]) -> None:
        """Each scan comes with its pose in this frame."""
        self.scans = [(pose, scan.compiled) for pose, scan in scans]
        self.compiled = kernels.Submap(self.scans, _SCALES)

    @classmethod
    def of(cls, scan: Scan) -> "Submap":
        return cls([(Pose(), scan)])

    @cached_property
    def points(self) -> SurfacePoints:
        return SurfacePoints(*self.compiled.points())

    def is_open_to(self, pose: Pose) -> bool:
        """Whether the straight way from its origin to there keeps clear of walls."""
        points = self.points
        walls = points.places[points.is_low & ~points.is_loose]
        gaps = np.abs(walls[:, None] - np.linspace(0, complex(pose.x, pose.y), 11))
        return not (gaps < _CLEARANCE).any()

    def compare(self, live: "Submap", pose: Pose) -> Agreement:
        """`pose` is the live submap's frame in this one's."""
        return Agreement(*self.compiled.compare(live.compiled, pose))

    def gain(self, live: "Submap", pose: Pose, other: Pose) -> float:
        """How many more live patches lie on this one's at `pose` than at the other.

        Loose ones can speak against it, but not for it.
        """
        ours, theirs = (self.compiled.closeness(live.compiled, one) for one in (pose, other))
        return float(np.subtract(ours, theirs).min())
