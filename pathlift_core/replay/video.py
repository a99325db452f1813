"""A video file that is known to be whole. OpenCV reports no failed write."""

from pathlib import Path

import cv2

from pathlift_core.common.arrays import Array


class Video:
    """It takes the size of its first picture."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path = path
        self._rate = rate  # Hz
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)
        self.count = 0

    def add(self, picture: Array) -> None:
        if not self.count:
            height, width = picture.shape[:2]
            self._size = (width - width % 2, height - height % 2)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self._writer.open(str(self._path), codec, self._rate, self._size)
        self._writer.write(cv2.cvtColor(cv2.resize(picture, self._size), cv2.COLOR_RGB2BGR))
        self.count += 1

    def finish(self) -> bool:
        """Close it, and say whether it holds every picture."""
        self._writer.release()
        reader = cv2.VideoCapture(str(self._path))
        count = reader.get(cv2.CAP_PROP_FRAME_COUNT)
        reader.release()
        return count == self.count
