"""The observations that the prior and the recorder make of each mix of sensors, over DDS."""

from types import SimpleNamespace

import numpy as np
import pytest
from drivers import scan_message
from nav_msgs.msg import Odometry
from pathlift_ros.srv import NamePlace
from rclpy.parameter import Parameter
from scenes import CAMERA, MOUNT, RAMPS, frame_of, scan_of, through_a_lens, wall, world_of

from pathlift_core import Mount
from pathlift_core.priors.frame_buffer import FrameBuffer
from pathlift_core.routes import RouteMap
from pathlift_ros import msg, topics
from pathlift_ros.conversions.images import camera_message, image_message
from pathlift_ros.health import HealthReporter
from pathlift_ros.inputs.frames import declare_frames
from pathlift_ros.inputs.observation_builder import ObservationBuilder
from pathlift_ros.inputs.sensor_settings import SensorSettings
from pathlift_ros.main import BAD_SETTINGS

HANGING = Mount(x=0.1, z=0.2, roll=np.pi, yaw=2.0)
TERMS = [-0.2, 0.05, 0.0, 0.0, 0.0]
RAW = through_a_lens(RAMPS, "plumb_bob", TERMS)
DEPTH, SCAN = frame_of(wall(2)).depth, scan_of(world_of(wall(2)), mount=HANGING)


def mix_of(seen):
    parts = {"c": seen.image, "d": seen.depth, "s": seen.scan}
    return "".join(letter for letter, part in parts.items() if part is not None)


def readings(drivers, mix):
    header = drivers.header()
    lens = camera_message(CAMERA, header)
    lens.d = TERMS
    streams = {
        "c": {topics.RGB_INFO: lens, topics.RGB_IMAGE: image_message(RAW, header)},
        "d": {
            topics.DEPTH_INFO: camera_message(CAMERA, header),
            topics.DEPTH_IMAGE: image_message(DEPTH, header),
        },
        "s": {topics.SCAN: scan_message(SCAN, header)},
    }
    return {topic: one for letter in mix for topic, one in streams[letter].items()}


@pytest.fixture
def build(probe, drivers):
    """A builder in the probe's own node, whose clock the drivers set."""

    def build(mix):
        node, seen, periods = probe.node, [], FrameBuffer(0.25, 1)
        node.set_parameters([Parameter("use_sim_time", value=True)])
        mounts = {"scan_mount": HANGING, **({} if mix == "s" else {"mount": MOUNT})}
        values = {f"{key}.{name}": value for key in mounts for name, value in mounts[key]}
        node.declare_parameters("", [("images", "raw"), ("frames", "fixed"), *values.items()])
        drivers.clock = node.create_publisher(drivers.clock.msg_type, "/clock", 1)

        def use(observation, header, has_source):
            periods.add(observation.stamp, None)
            seen.append(observation)
            if has_source:
                builder.source.accept(observation.stamp)

        health = HealthReporter(node)
        sensors = SensorSettings(colour="c" in mix, depth="d" in mix, scan="s" in mix)
        frames = declare_frames(node, sensors.has_camera)
        builder = ObservationBuilder(health, frames, sensors, 0.75, periods.is_due, use)

        def feed(mix):
            """Until three observations in a row hold just that."""
            seen.clear()
            drivers.feed(
                lambda: readings(drivers, mix), lambda: [*map(mix_of, seen[-3:])] == [mix] * 3
            )
            return seen[-1]

        return SimpleNamespace(feed=feed, health=health, builder=builder)

    return build


@pytest.mark.parametrize(
    ("mix", "watched"), [("s", topics.SCAN), ("d", topics.DEPTH_IMAGE), ("ds", topics.SCAN)]
)
def test_range_sensors_need_no_colour(build, mix, watched):
    rig = build(mix)
    seen = rig.feed(mix)
    assert [(one.name, one.fault) for one in rig.health.inputs] == [(watched, "")]
    assert (rig.builder.lacks, seen.odometry) == ([], (0, 0, 0))
    assert np.nanmax((seen.scan or seen.depth).points()[:, 0]) == pytest.approx(2, abs=0.01)


def test_colour_is_undistorted_and_each_sensor_may_drop_out_and_come_back(build):
    rig = build("cds")
    assert np.abs(rig.feed("cds").image.astype(int) - RAMPS).max() <= 2
    for left, lost in (("ds", ["rgb"]), ("d", ["rgb", "scan"]), ("cs", ["depth"]), ("cds", [])):
        rig.feed(left)
        assert all(word in lack for word, lack in zip(lost, rig.builder.lacks, strict=True))
        assert bool(rig.builder.source.fault) == ("c" not in left)


def test_the_recorder_teaches_by_a_scanner_and_names_a_camera_that_is_missing(
    sandbox, probe, drivers, tmp_path
):
    stages, progress = (
        probe.listen(*one) for one in ((msg.Stage, topics.HEALTH), (msg.Teaching, topics.TEACHING))
    )
    values = (f"map:={tmp_path / 'map'}", "sensors.depth:=false", "sensors.scan:=true")
    values += tuple(f"scan_mount.{name}:={value}" for name, value in HANGING)
    recorder = sandbox.start(["recorder"], [word for value in values for word in ("-p", value)])
    drivers.feed(
        lambda: readings(drivers, "s"),
        lambda: progress and stages and "rgb/image is missing" in stages[-1].warning,
    )

    def name_after_an_outage(x):
        odometry = Odometry()
        odometry.pose.pose.position.x = x

        def alone():
            odometry.header = drivers.header()
            return {topics.ODOM: odometry}

        end = drivers.time + 2
        drivers.feed(alone, lambda: drivers.time > end and client.service_is_ready())
        answer = client.call_async(NamePlace.Request(name="lab"))
        drivers.feed(alone, answer.done)
        return answer.result().message

    client = probe.node.create_client(NamePlace, topics.NAME_PLACE)
    assert name_after_an_outage(0.0) == ""
    assert "gave nothing sound there" in name_after_an_outage(2.0)
    recorder.terminate()
    assert (recorder.wait(60), len(RouteMap.load(tmp_path / "map"))) == (0, 1)


@pytest.mark.parametrize(
    ("node", "value"), [("prior", "prior:=features"), ("recorder", "topomap:=images")]
)
def test_what_needs_colour_says_so_at_its_start(sandbox, capfd, node, value):
    process = sandbox.start([node], ["-p", value, "-p", "sensors.colour:=false"])
    assert process.wait(60) == BAD_SETTINGS
    assert "sensors.colour is false" in capfd.readouterr().err
