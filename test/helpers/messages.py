"""Sensor messages as the bag reader makes them, which the core takes like rclpy's."""

import numpy as np
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from pathlift_core.depth.calibration import Calibration

TYPES = get_typestore(Stores.ROS2_JAZZY)
_POINT_TYPES = ["", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
# Each driver's bytes in a point, and its fields after x, y and z.
LAYOUTS = {
    "velodyne": (22, {"intensity": ("f4", 12), "ring": ("u2", 16), "time": ("f4", 18)}),
    "ouster": (48, {"intensity": ("f4", 16), "t": ("u4", 20), "range": ("u4", 32)}),
    "livox": (26, {"intensity": ("f4", 12), "tag": ("u1", 16), "timestamp": ("f8", 18)}),
}


def make(kind, *values, **fields):
    package, name = kind.split("/")
    return TYPES.types[f"{package}_msgs/msg/{name}"](*values, **fields)


def header(stamp=0.0, frame="camera"):
    time = TYPES.types["builtin_interfaces/msg/Time"](*divmod(round(stamp * 1e9), 10**9))
    return make("std/Header", time, frame)


def as_bytes(content):
    return np.frombuffer(bytes(content), np.uint8)


def image(pixels, encoding, stamp=0.0, frame="camera"):
    shape, step = pixels.shape[:2], pixels[0].nbytes
    content = as_bytes(pixels.tobytes())
    return make("sensor/Image", header(stamp, frame), *shape, encoding, 0, step, content)


def compressed(label, content):
    return make("sensor/CompressedImage", header(), label, as_bytes(content))


def info(camera, baseline=0.0, binning=0, roi=(0, 0, 0, 0), **changes):
    lens = {**dict(Calibration.of(camera)), **changes}
    lens |= {name: np.array(lens[name], float) for name in "kdrp"}
    lens["p"][3] = -camera.fx * baseline
    region = make("sensor/RegionOfInterest", *roi, False)
    extent = {"binning_x": binning, "binning_y": binning, "roi": region}
    return make("sensor/CameraInfo", header=header(), **extent, **lens)


def cloud(points, driver, stamp=0.0, delays=0.0, rows=1, order="<"):
    """`delays` are seconds after the stamp. Rows are padded."""
    size, extra = LAYOUTS[driver]
    layout = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8), **extra}
    formats, offsets = zip(*layout.values(), strict=True)
    dtype = {"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": size}
    records = np.zeros(len(points), np.dtype(dtype).newbyteorder(order))
    records["x"], records["y"], records["z"] = np.transpose(points)
    times = {"time": delays, "t": 1e9 * delays, "timestamp": 1e9 * (1.7e9 + delays)}
    (name,) = times.keys() & layout
    records[name] = times[name]
    fields = [
        make("sensor/PointField", name, offset, _POINT_TYPES.index(kind), 1)
        for name, (kind, offset) in layout.items()
    ]
    content = np.pad(records.view(np.uint8).reshape(rows, -1), ((0, 0), (0, 6 * (rows > 1))))
    shape, steps = (rows, len(points) // rows), (size, content.shape[1])
    values = (*shape, fields, order == ">", *steps, content.ravel(), True)
    return make("sensor/PointCloud2", header(stamp, "lidar"), *values)


def laser_scan(scan, frame="laser"):
    """From a PlanarScan."""
    angles = (scan.angle_min, scan.angles[-1], scan.angle_increment)
    limits, ranges = (scan.range_min, scan.range_max), scan.ranges.astype(np.float32)
    values = (*angles, scan.time_increment, 0.0, *limits, ranges, ranges[:0])
    return make("sensor/LaserScan", header(scan.stamp, frame), *values)


def transforms(parent, child, matrix, stamp=0.0):
    turn = make("geometry/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
    transform = make("geometry/Transform", make("geometry/Vector3", *matrix[:3, 3]), turn)
    link = make("geometry/TransformStamped", header(stamp, parent), child, transform)
    return make("tf2/TFMessage", [link])


def odometry(link):
    """From a TransformStamped."""
    shift, unsure = link.transform.translation, np.zeros(36)
    pose = make(
        "geometry/Pose", make("geometry/Point", shift.x, shift.y, shift.z), link.transform.rotation
    )
    twist = make("geometry/Twist", *[make("geometry/Vector3", 0, 0, 0)] * 2)
    parts = (
        make("geometry/PoseWithCovariance", pose, unsure),
        make("geometry/TwistWithCovariance", twist, unsure),
    )
    return make("nav/Odometry", link.header, link.child_frame_id, *parts)
