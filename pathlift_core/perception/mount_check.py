"""A camera's height, pitch and roll, from the floor that it sees."""

import math

import numpy as np

from pathlift_core.common.arrays import Array
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import MAX_TILT, Mount
from pathlift_core.geometry.poses import wrap_angle
from pathlift_core.geometry.upright import upright
from pathlift_core.perception.ground_cells import fit_slopes

_POINTS = 1500
_GUESSES = 600
_HEIGHTS = (0.03, 2.5)  # m
_PITCHES = np.radians((-20, 60))
_STEEPEST_ROLL = math.radians(35)
_LEAST_SHARE = 0.06  # of the readings
_LEAST_SPREAD = 0.08  # m across the plane; a line of points fits any plane
_WRONG_HEIGHT = (0.04, 0.08)  # m, and share of the height
_PERIOD = 2.0  # s between checks
_REPEATS = 3  # checks in a row that must fail


def estimate_mount(depth: Array, camera: Camera, rough_roll: float = 0.0) -> Mount:
    """The floor is the large, roughly level plane that has little beneath it.

    A ceiling is one too, so `rough_roll` must say which way up the camera is, within 45°.
    """
    depth, camera, turned = upright(depth, camera, Mount(z=1, roll=rough_roll))
    mount = _estimate_upright(depth, camera)
    return mount.model_copy(update={"roll": wrap_angle(mount.roll + rough_roll - turned.roll)})


def _estimate_upright(depth: Array, camera: Camera) -> Mount:
    rng = np.random.default_rng(0)
    depth = readings(depth).ravel()
    valid = np.flatnonzero(np.isfinite(depth))
    if len(valid) < 100:
        raise ValueError("no floor is in view: there are almost no depth readings")
    chosen = rng.choice(valid, _POINTS)
    optical = camera.depth_rays().reshape(-1, 3)[chosen] * depth[chosen, None]
    points = optical @ Mount(z=1).rotation.T.astype(np.float32)  # x ahead, y left and z up
    tolerance = 0.008 + 0.006 * np.linalg.norm(points, axis=1).clip(max=10)  # m

    lower = points[np.argsort(points[:, 2] / np.linalg.norm(points, axis=1))]
    corners = lower[
        (rng.random((3, _GUESSES)) * rng.uniform(0.1, 1, _GUESSES) * _POINTS).astype(int)
    ]
    ups = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    ups *= np.sign(ups[:, 2:]) / np.maximum(np.linalg.norm(ups, axis=1, keepdims=True), 1e-9)
    heights = -(ups * corners[0]).sum(axis=1)
    possible = _is_possible(ups, heights)
    above = (ups[possible] @ points.T + heights[possible, None]) / tolerance
    scores = np.maximum(1 - above**2, 0).sum(axis=1) - 2 * (above < -3).sum(axis=1)
    if scores.max(initial=0) < _LEAST_SHARE * _POINTS / 2:
        raise ValueError("no floor is in view")

    up = ups[possible][scores.argmax()]
    above = above[scores.argmax()]
    for _ in range(3):
        floor = points[np.abs(above) < 1]
        up = _refined(up, floor)
        height = -float(floor.mean(axis=0) @ up)
        above = (points @ up + height) / tolerance
    variance_across = np.linalg.eigvalsh(np.cov(floor.T))[1]
    is_large = len(floor) >= _LEAST_SHARE * _POINTS and variance_across >= _LEAST_SPREAD**2
    if not (is_large and _is_possible(up, height)):
        raise ValueError("no floor is in view")
    return Mount(z=height, pitch=math.asin(-up[0]), roll=math.atan2(up[1], up[2]))


def _refined(up: Array, floor: Array) -> Array:
    """A better normal for these (N, 3) points, by the fit that also corrects a mount's tilt."""
    ahead = np.cross((0, 1, 0), up)
    ahead = ahead / np.linalg.norm(ahead)
    axes = np.array([ahead, np.cross(up, ahead), up])
    slopes = fit_slopes(axes @ (floor - floor.mean(axis=0)).T, (0.0, 0.0), inertia=1e-6)
    normal = np.array([-slopes[0], -slopes[1], 1]) @ axes
    return normal / np.linalg.norm(normal)


def describe(mount: Mount) -> str:
    pitch = math.degrees(mount.pitch)
    roll = math.degrees(mount.roll)
    return f"{mount.z:.2f} m high, pitch {pitch:.1f}°, roll {roll:.1f}°"


def disagreement(frame: DepthFrame) -> str:
    """What the floor says against the frame's mount. Empty if it agrees, or is out of view."""
    try:
        seen = estimate_mount(frame.depth, frame.camera, frame.mount.roll)
        told = frame.mount
    except ValueError:
        return ""
    angle = max(abs(seen.pitch - told.pitch), abs(wrap_angle(seen.roll - told.roll)))
    if angle < MAX_TILT and abs(seen.z - told.z) < np.dot(_WRONG_HEIGHT, (1, told.z)):
        return ""
    return f"the floor says that the camera is {describe(seen)}; its mount says {describe(told)}"


class MountCheck:
    """Looks now and then, and doubts the mount only after several looks: tables are flat too."""

    def __init__(self) -> None:
        self._last_look = -math.inf
        self._doubts = 0
        self.warning = ""

    def update(self, frame: DepthFrame) -> None:
        if abs(frame.stamp - self._last_look) >= _PERIOD:
            self._last_look = frame.stamp
            doubt = disagreement(frame)
            self._doubts = self._doubts + 1 if doubt else 0
            self.warning = doubt if self._doubts >= _REPEATS else ""


def _is_possible(up: Array, height: Array | float) -> Array:
    pitch = np.arcsin(-up[..., 0].clip(-1, 1))
    roll = np.arctan2(up[..., 1], up[..., 2])
    is_level = (pitch > _PITCHES[0]) & (pitch < _PITCHES[1]) & (np.abs(roll) < _STEEPEST_ROLL)
    return is_level & (height > _HEIGHTS[0]) & (height < _HEIGHTS[1])
