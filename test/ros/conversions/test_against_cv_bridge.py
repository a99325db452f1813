"""Our image decoding beside cv_bridge's, for each encoding of ours and of sensor_msgs."""

import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from pathlift_core.depth.colour import _DECODERS, rgb_from
from pathlift_core.depth.decoding import DEPTH_TYPES, depth_from

COLOURS = [f"{name}{bits}" for name in ("rgb", "rgba", "bgr", "bgra", "mono") for bits in (8, 16)]
COLOURS += [f"bayer_{name}{bits}" for name in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
COLOURS += ["yuv422", "yuv422_yuy2"]
# cv_bridge gives these no colour, or knows them only in some releases.
ALIASES = {"8UC1": "mono8", "16UC1": "mono16", "8UC3": "bgr8", "8UC4": "bgra8"}
ALIASES |= {"uyvy": "yuv422", "yuyv": "yuv422_yuy2"}
PLANAR = ["nv12", "nv21"]  # Its Python reads no planes.


@pytest.fixture
def bridge(require):
    return require("cv_bridge").CvBridge()


def image(values, encoding, padding):
    """`padding` is in pixels: cv_bridge misreads a row that ends in part of one."""
    rows = np.pad(values, ((0, 0), (0, padding), (0, 0)))
    data = array.array("B", rows.tobytes())
    height, width = values.shape[:2]
    return Image(height=height, width=width, encoding=encoding, step=rows[0].nbytes, data=data)


def test_every_encoding_is_listed():
    assert set(_DECODERS) == {*COLOURS, *ALIASES, *PLANAR}


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("encoding", [*COLOURS, *ALIASES])
def test_colour(bridge, rng, encoding, padding):
    theirs = ALIASES.get(encoding, encoding)
    kind, channels = bridge.encoding_to_dtype_with_channels(theirs)
    values = rng.integers(0, np.iinfo(kind).max, (12, 16, channels), kind, endpoint=True)
    expected = bridge.imgmsg_to_cv2(image(values, theirs, padding), "rgb8")
    error = np.abs(rgb_from(image(values, encoding, padding)) - expected.astype(int))
    assert error.max() <= (kind == "uint16")  # It rounds 16 bits, and we cut them.


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("encoding", DEPTH_TYPES)
def test_depth(bridge, rng, encoding, padding):
    kind = np.dtype(bridge.encoding_to_dtype_with_channels(encoding)[0])
    message = image(rng.uniform(1, 9000, (12, 16, 1)).astype(kind), encoding, padding)
    unit = 1 if kind.kind == "f" else 0.001
    assert depth_from(message) == pytest.approx(unit * bridge.imgmsg_to_cv2(message), rel=1e-6)


@pytest.mark.parametrize("codec", ["png", "jpg"])
def test_compressed_colour(bridge, codec):
    ramps = np.dstack([*np.meshgrid(range(0, 256, 4), range(0, 192, 4)), np.full((48, 64), 99)])
    message = bridge.cv2_to_compressed_imgmsg(ramps.astype(np.uint8), codec)
    error = np.abs(rgb_from(message) - bridge.compressed_imgmsg_to_cv2(message, "rgb8").astype(int))
    assert error.max() <= 2 * (codec == "jpg")
