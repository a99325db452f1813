"""Pictures of a depth frame, a prior and a path. Images are uint8 RGB."""

import cv2
import numpy as np

from pathlift_core.common.arrays import Array, to_points
from pathlift_core.depth.frame import DepthFrame, readings
from pathlift_core.geometry.cameras import Camera
from pathlift_core.geometry.mount import Mount
from pathlift_core.geometry.paths import from_origin, resample
from pathlift_core.geometry.poses import Pose

Colour = tuple[int, int, int]
PRIOR: Colour = (225, 50, 190)
PATH: Colour = (0, 190, 70)
INK: Colour = (45, 45, 50)
FAINT: Colour = (175, 175, 180)
PAPER: Colour = (248, 248, 246)
OBSTACLE: Colour = (240, 120, 30)
PANEL_HEIGHT = 240  # px
_SPARSE = 0.1  # share of the pixels
_FARTHEST_SHADE = 6.0  # m
_SUBPIXEL_BITS = 4
_CIRCLE = to_points(np.exp(1j * np.linspace(0, 2 * np.pi, 40)))


def shade_depth(frame: DepthFrame) -> Array:
    """Bright is near, and black is no reading."""
    depth = readings(frame.depth)
    share = np.isfinite(depth).mean()
    if share < _SPARSE:  # A LiDAR's returns would not show.
        dot = np.ones((min(round(0.6 / max(share, 1e-3) ** 0.5), 9),) * 2, np.uint8)
        depth = readings(-cv2.dilate(np.fmax(-depth, -np.inf).astype(np.float32), dot))
    nearness = 1 - np.nan_to_num(depth / _FARTHEST_SHADE).clip(0, 1)
    shaded = cv2.applyColorMap((255 * nearness).astype(np.uint8), cv2.COLORMAP_CIVIDIS)
    return np.where(np.isnan(depth)[..., None], np.uint8(0), shaded[..., ::-1])


def camera_panel(
    image: Array, camera: Camera, mount: Mount, path: Array, height: int = PANEL_HEIGHT
) -> Array:
    """A camera's image, with a body-frame path drawn on its floor."""
    zoom = height / camera.height
    panel = cv2.resize(image, (round(camera.width * zoom), height), interpolation=cv2.INTER_AREA)
    if len(path):
        floor = np.pad(resample(from_origin(path), 0.03), ((0, 0), (0, 1)))
        pixels = (camera.project(mount.to_optical(floor)) + 0.5) * zoom - 0.5
        draw_line(panel, pixels[(np.abs(pixels) < 10 * height).all(axis=1)], PATH, 4)
    return panel


class TopView:
    """A canvas on the floor, with x up the page and y to the left."""

    def __init__(self, centre: Array, metres_high: float, size: tuple[int, int]) -> None:
        self.image: Array = np.full((size[1], size[0], 3), PAPER, np.uint8)
        self._centre = centre
        self._middle = np.array(size) / 2
        self._scale = size[1] / metres_high

    def line(self, polyline: Array, colour: Colour, thickness: int = 2) -> None:
        draw_line(self.image, self._pixels(polyline), colour, thickness)

    def segments(self, segments: Array, colour: Colour) -> None:
        cv2.polylines(self.image, list(self._pixels(segments).astype(np.int32)), False, colour)

    def dots(self, points: Array, colour: Colour) -> None:
        pixels = self._pixels(points).astype(np.intp)
        pixels = pixels[((pixels >= 0) & (pixels < 2 * self._middle)).all(axis=1)]
        self.image[pixels[:, 1], pixels[:, 0]] = colour

    def circle(self, centre: Array, radius: float, colour: Colour) -> None:
        self.line(centre + radius * _CIRCLE, colour, 1)

    def disc(self, centre: Array, radius: float, colour: Colour) -> None:
        self.fill(centre + radius * _CIRCLE, colour)

    def fill(self, polygon: Array, colour: Colour) -> None:
        fixed_point = (self._pixels(polygon) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(self.image, [fixed_point], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def cells(self, is_set: Array, corner: Pose, cell: float, colour: Colour) -> None:
        """A grid whose columns run along the x of `corner`, and whose rows run along its y."""
        three = np.array([(0, 0), (1, 0), (0, 1)], np.float32)
        pixels = self._pixels(corner.to_world(cell * (three + 0.5))).astype(np.float32)
        warp = cv2.getAffineTransform(three, pixels)
        cover = cv2.warpAffine(is_set.astype(np.float32), warp, self.image.shape[1::-1])
        self.image[cover > 0.4] = colour

    def _pixels(self, points: Array) -> Array:
        return self._middle - self._scale * (points - self._centre)[..., ::-1]


def draw_line(image: Array, pixels: Array, colour: Colour, thickness: int) -> None:
    fixed_point = (pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(image, [fixed_point], False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def write(image: Array, text: str, at: tuple[int, int], colour: Colour, size: float = 0.45) -> int:
    """`at` is the left end of the baseline. Returns the text's width."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(image, text, at, font, size, colour, 1, cv2.LINE_AA)
    return cv2.getTextSize(text, font, size, 1)[0][0]


def captioned(panel: Array, *words: tuple[str, Colour]) -> Array:
    """The panel under a strip of coloured words."""
    strip = np.full((24, panel.shape[1], 3), PAPER, np.uint8)
    left = 6
    for text, colour in words:
        left += write(strip, text, (left, 17), colour) + 12
    return np.vstack([strip, panel])
