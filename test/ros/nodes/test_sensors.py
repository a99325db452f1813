"""The stereo and lidar nodes, and the lifter's inputs, over DDS."""

import array
import struct
import subprocess

import cv2
import numpy as np
import psutil
import pytest
from drivers import scan_message
from scenes import CAMERA, MOUNT, ORIGIN, STRAIGHT, frame_of, scan_of, wall, world_of
from sensor_msgs.msg import CompressedImage, Image, LaserScan
from std_msgs.msg import Header

from pathlift_core import Mount, Status
from pathlift_core.depth.decoding import depth_from
from pathlift_core.sim.sensors import Stereo
from pathlift_ros import msg, topics
from pathlift_ros.conversions.images import camera_message, image_message
from pathlift_ros.conversions.messages import path_message, seconds, stamp_at, transform_message
from pathlift_ros.inputs.cloud_input import cloud_message, cloud_of
from pathlift_ros.inputs.frames import FrameSettings, InputPending, TfFrames
from pathlift_ros.main import DEPTH_NODES, NODES

LIBRARIES = {"stereo": "message_filters", "lidar": "sensor_msgs_py", "livox": "sensor_msgs_py"}


def lifter_inputs(drivers, frame):
    return {
        topics.PRIOR_PATH: path_message(STRAIGHT, drivers.header("base_footprint")),
        topics.DEPTH_INFO: camera_message(frame.camera, drivers.header()),
        topics.DEPTH_IMAGE: image_message(frame.depth, drivers.header()),
    }


@pytest.mark.parametrize(
    ("depth", "frames"), [("stereo", "fixed"), ("lidar", "tf"), ("livox", "fixed")]
)
def test_the_robot_arrives_with_each_sensor(require, sandbox, settings, depth, frames):
    require(LIBRARIES[depth])
    require("tf2_ros")
    nodes, values = [*NODES, *DEPTH_NODES[depth]], settings(depth=depth, frames=frames)
    output = sandbox.start(nodes, values, stdout=subprocess.PIPE).communicate(timeout=400)[0]
    assert b"Outcome: arrived" in output


def test_the_stereo_node_names_a_bad_baseline_and_then_matches(
    require, sandbox, probe, drivers, capfd, rng
):
    require("message_filters")
    depths, log = probe.listen(Image, topics.DEPTH_IMAGE), []
    left, right = Stereo().pair(world_of(wall(1.2)), ORIGIN, CAMERA, MOUNT, rng)

    def pair(baseline):
        late = Header(stamp=stamp_at(drivers.time + 0.003))
        return {
            topics.LEFT_INFO: camera_message(CAMERA, late),
            topics.RIGHT_INFO: camera_message(CAMERA, late, baseline),
            topics.LEFT_IMAGE: image_message(left, drivers.header("left")),
            topics.RIGHT_IMAGE: image_message(right, late),
        }

    def is_named():
        log.append(capfd.readouterr().err)
        return "baseline of -0.12 m" in "".join(log)

    sandbox.start(["stereo"])
    drivers.feed(lambda: pair(-0.12), is_named)
    assert "semi-global matching" in "".join(log)
    drivers.feed(lambda: pair(0.12), lambda: depths)
    assert (depths[0].header.frame_id, seconds(depths[0].header.stamp) % 0.25) == ("left", 0)
    assert np.nanmedian(depth_from(depths[0]) / frame_of(wall(1.2)).depth) == pytest.approx(1, 0.02)


def test_the_lifter_reads_compressed_depth_and_doubts_a_wrong_mount(sandbox, probe, drivers, capfd):
    plans, log, topic = probe.listen(msg.Plan, topics.PLAN), [], "camera/depth/compressedDepth"
    frame = frame_of(wall(4), mount=Mount(z=0.3, pitch=0.1))
    png = cv2.imencode(".png", np.nan_to_num(1000 * frame.depth, posinf=0).astype(np.uint16))[1]
    content = array.array("B", struct.pack("<iff", 0, 0, 0) + png.tobytes())

    def inputs():
        packed = CompressedImage(header=drivers.header(), format="16UC1", data=content)
        return {**lifter_inputs(drivers, frame), topic: packed}

    def is_doubted():
        log.append(capfd.readouterr().err)
        return "the floor says that the camera is 0.30 m high" in "".join(log)

    sandbox.start(["lifter"], ["-r", f"{topics.DEPTH_IMAGE}:={topic}"])
    drivers.feed(inputs, is_doubted)
    assert any(seconds(plan.header.stamp) > 1 for plan in plans)


def test_the_lifter_heeds_a_scanner_and_stops_without_it(sandbox, probe, drivers):
    plans, frame = probe.listen(msg.Plan, topics.PLAN), frame_of(wall(4))

    def scanning(distance):
        limits = {"angle_min": -3.14, "angle_increment": 0.01, "range_min": 0.1, "range_max": 8.0}
        scan = LaserScan(header=drivers.header(), ranges=[distance] * 628, **limits)
        return {topics.OBSTACLE_SCAN: scan, **lifter_inputs(drivers, frame)}

    sandbox.start(["lifter"], ["-p", "obstacles.scan:=true", "-p", "scan_mount.z:=0.2"])
    drivers.feed(lambda: scanning(0.45), lambda: plans and plans[-1].reason == Status.BLOCKED)
    drivers.feed(lambda: scanning(6.0), lambda: plans[-1].reason == Status.DRIVING)
    silent = "obstacles/scan is missing or stale"
    drivers.feed(lambda: lifter_inputs(drivers, frame), lambda: plans[-1].reason.endswith(silent))
    assert (plans[-1].mode, plans[-1].fault) == (msg.Plan.STOP, True)


def test_a_second_camera_sees_ahead_for_one_that_faces_back(sandbox, probe, drivers):
    plans, frame = probe.listen(msg.Plan, topics.PLAN), frame_of(wall(4))

    def both():
        return lifter_inputs(drivers, frame) | {
            "depth2/camera_info": camera_message(frame.camera, drivers.header()),
            "depth2/image": image_message(frame.depth, drivers.header()),
        }

    values = ("obstacles.cameras:=1", "mount.yaw:=3.14", "depth2_mount.z:=0.4")
    values += ("depth2_mount.pitch:=0.1",)
    sandbox.start(["lifter"], [word for value in values for word in ("-p", value)])
    drivers.feed(both, lambda: plans and plans[-1].reason == Status.DRIVING)
    silent = "depth2/image is missing or stale"
    drivers.feed(lambda: lifter_inputs(drivers, frame), lambda: silent in plans[-1].reason)
    assert (plans[-1].mode, plans[-1].fault) == (msg.Plan.STOP, True)


def test_a_mount_that_moves_is_taken_at_each_stamp(require, probe):
    require("tf2_ros")
    frames = TfFrames(probe.node, FrameSettings())

    def turn_head(stamp, yaw):
        link = transform_message(Mount(z=0.4, yaw=yaw).matrix, "base_footprint", "head")
        link.header.stamp = stamp_at(stamp)
        frames._buffer.set_transform(link, "test")

    def yaw_at(stamp):
        return frames.mount(Header(stamp=stamp_at(stamp), frame_id="head")).yaw

    turn_head(1, 0.0)
    assert yaw_at(1.2) == pytest.approx(0, abs=1e-6)
    turn_head(2, 0.4)
    assert yaw_at(1.5) == pytest.approx(0.2)
    with pytest.raises(InputPending):
        yaw_at(2.1)


def test_the_lifter_drives_by_a_scanner_alone_and_says_what_that_cannot_see(
    sandbox, probe, drivers, capfd
):
    plans = probe.listen(msg.Plan, topics.PLAN)

    def scanning(distance, span=np.pi):
        scan = scan_of(world_of(wall(distance)), span=span)
        path = path_message(STRAIGHT, drivers.header("base_footprint"))
        return {topics.SCAN: scan_message(scan, drivers.header()), topics.PRIOR_PATH: path}

    values = ("sensors.depth:=false", "sensors.scan:=true", "scan_mount.z:=0.2")
    sandbox.start(["lifter"], [word for value in values for word in ("-p", value)])
    drivers.feed(lambda: scanning(4), lambda: plans and plans[-1].reason == Status.DRIVING)
    log = capfd.readouterr().err.splitlines()
    assert [line[:6] for line in log if "no stairs" in line] == ["[INFO]"]
    # On a busy machine, a late scan may stop it first.
    drivers.feed(
        lambda: scanning(0.45), lambda: plans[-1].mode != msg.Plan.DRIVE and not plans[-1].fault
    )
    drivers.feed(lambda: scanning(4, span=1.0), lambda: "each side of ahead" in plans[-1].reason)
    drivers.feed(dict, lambda: "scan is missing or stale" in plans[-1].reason)
    assert (plans[-1].mode, plans[-1].fault) == (msg.Plan.STOP, True)


def test_images_are_read_reliably_while_every_writer_allows_it(sandbox, probe):
    def is_read_with(qos):
        topic = f"{sandbox.namespace}/{topics.DEPTH_IMAGE}"
        readers = probe.node.get_subscriptions_info_by_topic(topic)
        return [reader.qos_profile.reliability for reader in readers] == [qos.reliability]

    sandbox.start(["lifter"])
    for qos in (topics.NEWEST, topics.NEWEST_READING):
        writer = probe.node.create_publisher(Image, topics.DEPTH_IMAGE, qos)
        probe.until(lambda qos=qos: is_read_with(qos))
        probe.until(writer.get_subscription_count)


def test_a_clouds_padded_rows_are_read(require, rng):
    require("sensor_msgs_py")
    points = rng.normal(size=(6, 3))
    cloud = cloud_message(points, Header())
    cloud.height, cloud.width, cloud.row_step = 2, 2, 3 * cloud.point_step
    assert cloud_of(cloud).points == pytest.approx(points[[0, 1, 3, 4]], abs=1e-6)
    cloud.fields[1].name = "x"
    with pytest.raises(ValueError, match="Duplicate"):
        cloud_of(cloud)


def test_the_lifter_does_without_pytorch_in_under_300_mb(sandbox, probe, drivers):
    plans = probe.listen(msg.Plan, topics.PLAN)
    frame = frame_of(wall(4), camera=CAMERA.resized(640))
    lifter = psutil.Process(sandbox.start(["lifter"]).pid)
    drivers.qos = topics.NEWEST
    drivers.feed(lambda: lifter_inputs(drivers, frame), lambda: plans and plans[-1].path)
    assert not any("torch" in mapped.path for mapped in lifter.memory_maps())
    assert lifter.memory_info().rss < 300e6
