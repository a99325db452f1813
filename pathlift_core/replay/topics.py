"""Which of a bag's topics hold what."""

import re

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.depth.decoding import DEPTH_TYPES
from pathlift_core.depth.image_messages import unzipped
from pathlift_core.replay.bag import Bag

NONE = "none"
IMAGES = ("Image", "CompressedImage")
# Words that name a camera's streams, and not the camera.
_STREAM = re.compile(
    r"(aligned|camera|cam[01]|colou?r|compressed|data|depth|image|infra(red)?|ir|left|mono|preview"
    r"|raw|rect|registered|rgbd?|right|sensor|stereo|to|zstd|_"
    r"|(?<=sensor_)\d|(?<=depth_)\d|(?<=color_)\d|(?<=infra)\d)*"
)
_SIDES = (("left", "right"), ("infra1", "infra2"), ("cam0", "cam1"))


class Topics(Settings):
    depth_topic: str = Field(
        default="", description="Depth, a cloud or a pair's left image; empty to find one, or none"
    )
    right_topic: str = Field(default="", description="That pair's right image; empty to find it")
    rgb_topic: str = Field(default="", description="Colour images; empty to find them, or none")
    scan_topic: str = Field(default="", description="A LaserScan; empty to find one, or none")
    odom_topic: str = Field(default="", description="Odometry; empty to find it, or to use TF")

    @property
    def guard_topic(self) -> str:
        """What the guard's view is made from."""
        return self.depth_topic or self.scan_topic


def find_topics(bag: Bag, asked: Topics, odom_frame: str) -> Topics:
    """Depth is preferred to a pair, and a pair to a cloud. A scanner is used beside any of them."""
    images = bag.topics(*IMAGES)
    clouds = bag.topics("PointCloud2")
    depths = [topic for topic in images if _holds_depth(bag, topic)]
    pictures = [topic for topic in images if topic not in depths]
    rights = {
        topic: topic.replace(*sides)
        for topic in pictures
        for sides in _SIDES
        if sides[0] in topic and topic.replace(*sides) in pictures
    }
    calibrated = [topic for topic in (*depths, *rights) if info_topic(bag, topic)]
    sources = [*calibrated, *clouds, *depths, *rights]
    depth = _chosen(bag, asked.depth_topic, sources, (*IMAGES, "PointCloud2"))
    scan = _chosen(bag, asked.scan_topic, sorted(bag.topics("LaserScan"), key=len), ("LaserScan",))
    if not (depth or scan):
        raise ValueError(f"{bag.path} holds no depth image, stereo pair, point cloud or scan")
    right = _chosen(bag, asked.right_topic, [rights.get(depth, "")], IMAGES)
    if depth in pictures and not right:
        raise ValueError(f"{depth} is not depth; if it is a left image, give --right-topic")
    if depth and depth not in clouds:
        pictures = [topic for topic in pictures if _may_share_a_camera(topic, depth)]
    pictures.sort(
        key=lambda topic: (
            bool(depth) and _camera_of(topic) != _camera_of(depth),
            not _is_colour(topic),
            topic != depth,
        )
    )
    odometry = sorted(bag.topics("Odometry"), key=lambda topic: not _is_in(bag, topic, odom_frame))
    return Topics(
        depth_topic=depth,
        right_topic=right,
        rgb_topic=_chosen(bag, asked.rgb_topic, pictures, IMAGES),
        scan_topic=scan,
        odom_topic=_chosen(bag, asked.odom_topic, odometry, ("Odometry",)),
    )


def info_topic(bag: Bag, image_topic: str) -> str:
    """The CameraInfo in the image's own namespace, or the nearest above it; or else nothing."""
    folders = {
        topic: topic.rpartition("/")[0].removesuffix("/info") + "/"  # RealSense's SDK adds that.
        for topic in bag.topics("CameraInfo")
    }
    above = [topic for topic, folder in folders.items() if image_topic.startswith(folder)]
    return max(above, key=lambda topic: len(folders[topic]), default="")


def _chosen(bag: Bag, asked: str, found: list[str], kinds: tuple[str, ...]) -> str:
    if asked.lower() == NONE:
        return ""
    if asked and bag.kind(asked) not in kinds:
        raise ValueError(f"{asked} holds {bag.kind(asked)}, not {' or '.join(kinds)}")
    return asked or next(iter(found), "")


def _holds_depth(bag: Bag, topic: str) -> bool:
    if topic.endswith("compressedDepth"):
        return True
    try:
        message = unzipped(bag.first(topic))
    except (OSError, ValueError):
        return False
    encoding = message.format.partition(";")[0] if hasattr(message, "format") else message.encoding
    # Infrared and thermal cameras publish mono16 too.
    return encoding in DEPTH_TYPES and (encoding != "mono16" or "depth" in topic.lower())


def _is_in(bag: Bag, topic: str, frame: str) -> bool:
    return bool(bag.first(topic).header.frame_id.lstrip("/") == frame)


def _is_colour(topic: str) -> bool:
    return "rgb" in topic.lower() or "color" in topic.lower()


def _camera_of(topic: str) -> set[str]:
    """The parts of its name that say which camera it is."""
    return {part for part in topic.lower().split("/") if not _STREAM.fullmatch(part)}


def _may_share_a_camera(topic: str, other: str) -> bool:
    return _camera_of(topic) <= _camera_of(other) or _camera_of(other) <= _camera_of(topic)
