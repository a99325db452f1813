"""Two calibrated cameras as one depth camera."""

from pathlib import Path

import cv2
import numpy as np
from pydantic import Field

from pathlift_core.common.arrays import Array
from pathlift_core.common.settings import Settings
from pathlift_core.depth.calibration import Calibration
from pathlift_core.depth.stereo import Matcher, from_stereo, match_semi_globally
from pathlift_core.geometry.cameras import PinholeCamera

PAIRING_SLACK = 0.01  # s by which the stamps of a pair may differ
_LONGEST_BASELINE = 2.0  # m


class StereoSettings(Settings):
    stereo_model: str = Field(
        default="", description="Fast-FoundationStereo's ONNX file; empty for semi-global matching"
    )
    baseline: float = Field(
        default=0.0, ge=0, le=_LONGEST_BASELINE, description="0 to take it from the calibration, m"
    )
    match_width: int = Field(
        default=640, ge=64, le=4096, description="Wider pairs are shrunk to this first, px"
    )


class StereoRig:
    def __init__(self, settings: StereoSettings, threads: int = 1) -> None:
        self._settings = settings
        self._matcher: Matcher = match_semi_globally
        self.description = "semi-global matching"
        self.warning = ""
        if settings.stereo_model:
            from pathlift_core.depth.stereo_network import StereoNetwork

            network = StereoNetwork(Path(settings.stereo_model).expanduser(), threads)
            self._matcher = network
            self.warning = network.fallback
            self.description = f"{settings.stereo_model} on {network.provider}"

    def depth(
        self, images: tuple[Array, Array], lenses: tuple[Calibration, Calibration], raw: bool
    ) -> tuple[Array, PinholeCamera]:
        """Of the rectified left view, and that view's model."""
        baseline = self._settings.baseline or _baseline(*lenses)
        width = min(lenses[0].width, self._settings.match_width)
        left, right = (lens.rectified.resized(width) for lens in lenses)
        views = []
        for side, image, lens in zip(("left", "right"), images, lenses, strict=True):
            lens.check_size(image, f"the {side} image")
            image = lens.rectify(image) if raw else np.ascontiguousarray(image)
            views.append(cv2.resize(image, (left.width, left.height), interpolation=cv2.INTER_AREA))
        depth = from_stereo(
            views[0], views[1], left, baseline, right_cx=right.cx, matcher=self._matcher
        )
        return depth, left


def paired(left: Calibration, right: Calibration, to_right: Array) -> list[Calibration]:
    """With the R and P that rectify them. `to_right` is 4x4, from the left optical frame."""
    turn = to_right[:3, :3]
    apart = np.linalg.inv(to_right)[:3, 3]
    across = apart / np.linalg.norm(apart)
    down = np.cross(turn[2] + (0, 0, 1), across)
    down /= np.linalg.norm(down)
    axes = np.array([across, down, np.cross(across, down)])
    p = np.reshape(left.k, (3, 3)) @ np.eye(3, 4)
    shifted = p.copy()
    shifted[0, 3] = -p[0, 0] * np.linalg.norm(apart)
    return [
        Calibration(**{**dict(lens), "r": r.flat, "p": matrix.flat})
        for lens, r, matrix in ((left, axes, p), (right, axes @ turn.T, shifted))
    ]


def _baseline(left: Calibration, right: Calibration) -> float:
    baseline = (left.p[3] - right.p[3]) / right.rectified.fx
    if not right.p[3]:  # OAK's driver puts it in the left camera's P, with either sign.
        baseline = abs(baseline)
    if not 0 < baseline <= _LONGEST_BASELINE:
        raise ValueError(
            f"the right camera's calibration gives a baseline of {baseline + 0:.3g} m (P[3] is"
            f" {right.p[3]:.4g}): check that left and right are not swapped, or give the baseline"
        )
    return baseline
