"""A ROS 1 or ROS 2 bag, read one topic at a time."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pathlift_core.replay import cut_mcap

ROS2_TYPES = get_typestore(Stores.ROS2_JAZZY)
_log = logging.getLogger(__name__)


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


class Bag:
    """Only the topics that are asked for are decoded, so no other can be in the way."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._kinds: dict[str, str] = {}  # by topic
        self._counts: Counter[str] = Counter()
        self._cut: set[Path] = set()  # the parts that have no index
        self.duration = 0.0  # s
        with self._errors():
            self._parts = self._find_parts()
            for part in self._parts:
                self._survey(part)

    def topics(self, *kinds: str) -> list[str]:
        """Those that hold messages of these kinds, such as `Image`."""
        return [name for name in sorted(+self._counts) if self.kind(name) in kinds]

    def kind(self, topic: str) -> str:
        if not self._counts[topic]:
            held = ", ".join(sorted(+self._counts))
            raise ValueError(f"{self.path} holds no {topic}, only {held}")
        return self._kinds[topic].rpartition("/")[2]

    def count(self, topic: str) -> int:
        return self._counts[topic]

    def messages(self, topic: str) -> Iterator[Any]:
        """Each call has its own reader, so that one topic can be read ahead of another."""
        with self._errors():
            for part in self._parts:
                yield from self._messages_in(part, topic)

    def first(self, topic: str) -> Any:
        with closing(self.messages(topic)) as messages:  # type: ignore[type-var]
            return next(messages)

    def _find_parts(self) -> list[Path]:
        """A folder is read whole; or, if its recording ended badly, file by file."""
        files = sorted(
            (path for suffix in ("mcap", "db3") for path in self.path.glob(f"*.{suffix}")),
            key=lambda path: (len(path.name), path.name),
        )
        if files and not _opens(self.path):
            _log.warning(f"{self.path} has no metadata.yaml that fits it: reading its files alone")
            return files
        return [self.path]

    def _survey(self, part: Path) -> None:
        if part.suffix == ".mcap" and part.is_file() and not _opens(part):
            times = []
            for topic, kind, time, _ in cut_mcap.read_messages(part):
                self._kinds[topic] = kind
                self._counts[topic] += 1
                times.append(time)
            self.duration += (max(times, default=0) - min(times, default=0)) / 1e9
            self._cut.add(part)
            _log.warning(f"{part} was cut short: reading it as far as it goes")
            return
        with _reader(part) as reader:
            self.duration += reader.duration / 1e9
            for connection in reader.connections:
                self._kinds[connection.topic] = connection.msgtype
                self._counts[connection.topic] += connection.msgcount

    def _messages_in(self, part: Path, topic: str) -> Iterator[Any]:
        if part in self._cut:
            for name, kind, _, data in cut_mcap.read_messages(part):
                if name == topic:
                    yield ROS2_TYPES.deserialize_cdr(data, kind)
            return
        with _reader(part) as reader:
            connections = [one for one in reader.connections if one.topic == topic]
            if not connections:  # To the reader, none means all.
                return
            decode = ROS2_TYPES.deserialize_cdr
            if part.suffix == ".bag":  # Some ROS 1 tools change the standard types.
                types = get_typestore(Stores.EMPTY)
                types.register(get_types_from_msg(connections[0].msgdef.data, self._kinds[topic]))
                decode = types.deserialize_ros1
            for connection, _, data in reader.messages(connections):
                yield decode(data, connection.msgtype)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each storage format has errors of its own.
            raise OSError(f"cannot read the bag {self.path}: {error}") from error


def _reader(path: Path) -> Any:
    return rosbag1.Reader(path) if path.suffix == ".bag" else rosbag2.Reader(path)


def _opens(path: Path) -> bool:
    try:
        with _reader(path) as reader:
            next(reader.messages(), None)  # A folder's files may open only now.
    except Exception:
        return False
    return True


class Cursor:
    """Follows some messages along with others' stamps, which must not go back."""

    def __init__(self, messages: Iterator[Any]) -> None:
        self._messages = messages
        self._after = next(self._messages)
        self._before = self._after

    def nearest(self, stamp: float) -> Any:
        return self.around(stamp)[0]

    def around(self, stamp: float) -> list[Any]:
        """The messages on each side of this stamp, the nearer one first."""
        while stamp_of(self._after) < stamp and (message := next(self._messages, None)):
            self._before = self._after
            self._after = message
        return sorted([self._before, self._after], key=lambda one: abs(stamp_of(one) - stamp))


class TopicCursor(Cursor):
    def __init__(self, bag: Bag, topic: str) -> None:
        super().__init__(bag.messages(topic))
