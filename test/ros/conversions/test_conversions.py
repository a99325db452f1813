import array
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message, serialize_message
from scenes import CAMERA
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from pathlift_core import DoubleSphereCamera, EquirectangularCamera, Mount
from pathlift_core.depth.calibration import Calibration
from pathlift_core.depth.colour import rgb_from
from pathlift_core.depth.decoding import depth_from
from pathlift_core.sim.demo import DEMO_MOUNT
from pathlift_core.types import Area, Mode, Plan, PriorOutput, Status
from pathlift_ros.conversions import images, messages


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def padded_image(pixels, encoding):
    rows = [row.tobytes() + b"\xff" * 4 for row in pixels]
    return Image(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=len(rows[0]),
        data=array.array("B", b"".join(rows)),
    )


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("rgba8", [0, 1, 2, 0]), ("bgra8", [2, 1, 0, 0])],
)
def test_colour_is_a_view_of_the_message_in_rgb_order(encoding, order, rng):
    rgb = rng.integers(0, 256, (4, 5, 3), np.uint8)
    message = sent(padded_image(rgb[..., order], encoding))
    assert np.array_equal(rgb_from(message), rgb)
    assert np.shares_memory(rgb_from(message), message.data)


@pytest.mark.parametrize("order", "<>")
def test_depth_comes_out_in_metres(order):
    metres = np.array([[0, 1.5], [0.25, np.inf]])
    millimetres = np.array([[0, 1500], [250, 65535]], order + "u2")
    assert np.array_equal(depth_from(padded_image(millimetres, "16UC1")), metres)
    assert np.array_equal(depth_from(padded_image(metres.astype(order + "f4"), "32FC1")), metres)


def test_bad_images_and_calibrations_name_the_cause():
    with pytest.raises(ValueError, match="rgb8"):
        depth_from(padded_image(np.zeros((2, 2, 3), np.uint8), "rgb8"))
    with pytest.raises(ValueError, match="bytes of data"):
        depth_from(Image(height=2, width=2, step=8, encoding="32FC1"))
    with pytest.raises(ValueError, match="not calibrated"):
        Calibration.from_info(CameraInfo(width=640, height=480))


def test_cameras_priors_and_plans_survive_the_wire(rng):
    fisheye = DoubleSphereCamera.from_fov(64, 48, 3.0)
    for camera in (CAMERA, fisheye, EquirectangularCamera(width=64, height=32)):
        info = sent(images.camera_message(camera, Header()))
        assert Calibration.from_info(info).camera(raw=False) == camera

    prior_output = PriorOutput(rng.normal(size=(3, 8, 2)), goal_proximity=0.5)
    heard = messages.prior_output_from(sent(messages.prior_message(prior_output, Header())))
    np.testing.assert_equal(vars(heard) | {"reason": str(heard.reason)}, vars(prior_output))
    door = Area("door", rng.normal(size=(4, 2)), 0.25, rng.normal(size=(3, 2)))
    message = sent(messages.prior_message(replace(prior_output, areas=[door]), Header()))
    np.testing.assert_equal(vars(messages.prior_output_from(message).areas[0]), vars(door))
    message.areas[0].corners[0].x = np.nan
    assert messages.prior_output_from(message).reason.code is Status.BAD_PRIOR

    plan = Plan(Mode.DRIVE, "driving", rng.normal(size=(25, 2)), max_speed=0.3, expiry=12.5)
    plan = replace(plan, is_reverse=True)
    heard = messages.plan_from(sent(messages.plan_message(plan, Header())))
    np.testing.assert_equal(vars(heard) | {"reason": str(heard.reason)}, vars(plan))


def test_both_demos_mount_the_camera_alike():
    config = yaml.safe_load((Path(__file__).parents[3] / "config" / "sim.yaml").read_text())
    assert Mount(**config["/**"]["ros__parameters"]["mount"]) == DEMO_MOUNT
