"""A ROS 1 or ROS 2 bag, read one topic at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._types = get_typestore(Stores.ROS2_JAZZY)  # for bags that hold no definitions
        with self._open() as reader:
            self._topics = {name: t for name, t in sorted(reader.topics.items()) if t.msgcount}
            self.duration: float = reader.duration / 1e9  # s

    def topics(self, *kinds: str) -> list[str]:
        """Those that hold messages of these kinds, such as `Image`."""
        return [name for name in self._topics if self.kind(name) in kinds]

    def kind(self, topic: str) -> str:
        if topic not in self._topics:
            raise ValueError(f"{self.path} holds no {topic}, only {', '.join(self._topics)}")
        return str(self._topics[topic].msgtype).rpartition("/")[2]

    def count(self, topic: str) -> int:
        return int(self._topics[topic].msgcount)

    def messages(self, topic: str) -> Iterator[Any]:
        """Each call has its own reader, so that one topic can be read ahead of another."""
        with self._open() as reader:
            connections = [one for one in reader.connections if one.topic == topic]
            for connection, _, data in reader.messages(connections):
                yield reader.deserialize(data, connection.msgtype)

    def first(self, topic: str) -> Any:
        with closing(self.messages(topic)) as messages:  # type: ignore[type-var]
            return next(messages)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            with AnyReader([self.path], default_typestore=self._types) as reader:
                yield reader
        except Exception as error:  # Each storage format has errors of its own.
            raise OSError(f"cannot read the bag {self.path}: {error}") from error


class TopicCursor:
    """Follows one topic along with another's stamps, which must not go back."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._messages = bag.messages(topic)
        self._after = next(self._messages)
        self._before = self._after

    def nearest(self, stamp: float) -> Any:
        while stamp_of(self._after) < stamp and (message := next(self._messages, None)):
            self._before = self._after
            self._after = message
        return min(self._before, self._after, key=lambda message: abs(stamp_of(message) - stamp))
