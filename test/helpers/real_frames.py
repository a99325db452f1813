"""Recorded depth frames, and the definitions that paths on them are judged by."""

import math

import cv2
import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from pathlift_core import DepthFrame, Mount, PinholeCamera
from pathlift_core.geometry.paths import from_origin, resample
from pathlift_core.geometry.poses import unit_vector

HEADINGS = np.radians(np.arange(-20, 21, 5))
SPECKLE = 1e-4  # share of the image; a smaller blob of obstacle pixels is noise


class RealFrame:
    def __init__(self, data, item):
        self.name = item["id"]
        depth = np.asarray(Image.open(data / "depth" / self.name / "depth.png")) / np.float32(1000)
        camera = PinholeCamera(**{name: item[name] for name in PinholeCamera.model_fields})
        pitch, roll = math.radians(item["pitch_deg"]), math.radians(item["roll_deg"])
        mount = Mount(z=item["camera_height_m"], pitch=pitch, roll=roll)
        self.frame = DepthFrame(depth, camera, mount)

        points = mount.to_body(camera.depth_rays() * depth[..., None])
        raised = (depth > 0) & (points[..., 2] > 0.15) & (points[..., 2] < mount.z)
        _, blobs, stats, _ = cv2.connectedComponentsWithStats(raised.astype(np.uint8))
        solid = stats[blobs, cv2.CC_STAT_AREA] >= SPECKLE * depth.size
        self._obstacles = KDTree(points[raised & solid][:, :2])

    def clearance(self, path):
        """The least distance to an obstacle along the whole path, from the robot on."""
        return self._obstacles.query(resample(from_origin(path), 0.02))[0].min()

    def is_open(self, heading):
        return self.clearance(1.5 * unit_vector(heading)[None]) >= 0.4


def load(data, manifest):
    return [RealFrame(data, item) for item in manifest if item["kind"] == "depth"]
