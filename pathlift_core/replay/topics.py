"""Which of a bag's topics hold what."""

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.depth.decoding import DEPTH_TYPES
from pathlift_core.replay.bag import Bag

IMAGES = ("Image", "CompressedImage")
_SIDES = (("left", "right"), ("infra1", "infra2"), ("cam0", "cam1"))


class Topics(Settings):
    depth_topic: str = Field(
        default="", description="Depth, a cloud or a pair's left image; empty to find one"
    )
    right_topic: str = Field(default="", description="That pair's right image; empty to find it")
    rgb_topic: str = Field(default="", description="Colour images; empty to find them")
    odom_topic: str = Field(default="", description="Odometry; empty to find it, or to use TF")


def find_topics(bag: Bag, asked: Topics) -> Topics:
    """Depth is preferred to a pair, and a pair to a cloud."""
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
    if not (sources or asked.depth_topic):
        raise ValueError(f"{bag.path} holds no depth image, stereo pair or point cloud")
    depth = _chosen(bag, asked.depth_topic, sources, (*IMAGES, "PointCloud2"))
    right = _chosen(bag, asked.right_topic, [rights.get(depth, "")], IMAGES)
    if depth in pictures and not right:
        raise ValueError(f"{depth} is not depth; if it is a left image, give --right-topic")
    words = set(depth.split("/"))
    pictures.sort(key=lambda topic: (not _is_colour(topic), -len(words & set(topic.split("/")))))
    return Topics(
        depth_topic=depth,
        right_topic=right,
        rgb_topic=_chosen(bag, asked.rgb_topic, pictures, IMAGES),
        odom_topic=_chosen(bag, asked.odom_topic, bag.topics("Odometry"), ("Odometry",)),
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
    if asked and bag.kind(asked) not in kinds:
        raise ValueError(f"{asked} holds {bag.kind(asked)}, not {' or '.join(kinds)}")
    return asked or next(iter(found), "")


def _holds_depth(bag: Bag, topic: str) -> bool:
    if bag.kind(topic) == "CompressedImage":
        return topic.endswith("compressedDepth")
    encoding = bag.first(topic).encoding
    # Infrared and thermal cameras publish mono16 too.
    return encoding in DEPTH_TYPES and (encoding != "mono16" or "depth" in topic.lower())


def _is_colour(topic: str) -> bool:
    return "rgb" in topic.lower() or "color" in topic.lower()
