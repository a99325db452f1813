"""What stays at one place in a colour image, wherever the robot goes."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from pathlift_core.common.arrays import Array
from pathlift_core.geometry.cameras import Camera


class ImageMarks(NamedTuple):
    cover: Array  # (H, W) from 0 for clear to 1 for opaque
    colour: Array  # RGB from 0 to 255, which broadcasts against the image

    def on(self, image: Array) -> Array:
        return np.asarray(image + self.cover[..., None] * (self.colour - image), np.uint8)


def projector_dots(camera: Camera, rng: Generator) -> ImageMarks:
    """One pixel in a hundred is the centre of a bright dot."""
    centres = (rng.random((camera.height, camera.width)) < 0.01).astype(np.float32)
    dots = cv2.GaussianBlur(centres, (5, 5), 0.8)
    return ImageMarks(np.minimum(3 * dots, 0.8), np.array([255, 235, 255], np.float32))


def dirt(camera: Camera, rng: Generator) -> ImageMarks:
    """Dark specks on the lens, of many sizes."""
    cover = np.zeros((camera.height, camera.width), np.float32)
    for _ in range(60):
        centre = rng.uniform(0, (camera.width, camera.height))
        corners = centre + rng.uniform(-1, 1, (5, 2)) * camera.width * rng.uniform(0.005, 0.03)
        cv2.fillConvexPoly(cover, cv2.convexHull(corners.astype(np.int32)), rng.uniform(0.5, 0.9))
    return ImageMarks(cv2.GaussianBlur(cover, (5, 5), 0.8), np.array([45, 35, 25], np.float32))


def own_body(camera: Camera, rng: Generator) -> ImageMarks:
    """A deck with labels and screws fills the lowest 15 to 25 % of the image."""
    size = (camera.width, camera.height)
    cover = np.zeros(size[::-1], np.float32)
    cover[round(camera.height * rng.uniform(0.75, 0.85)) :] = 1
    shades = np.where(rng.random((24, 40)) < 0.3, rng.uniform(100, 240, (24, 40)), 50)
    deck = cv2.resize(shades.astype(np.float32), size, interpolation=cv2.INTER_NEAREST)
    return ImageMarks(cover, cv2.GaussianBlur(deck, (3, 3), 0.6)[..., None])


def random_marks(camera: Camera, rng: Generator) -> ImageMarks:
    return (projector_dots, dirt, own_body)[rng.integers(3)](camera, rng)
