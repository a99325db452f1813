"""How many cores a process's numeric libraries take. Left alone, each takes them all."""

import os
import sys

import cv2
from pydantic import Field
from threadpoolctl import threadpool_limits

from pathlift_core.common.settings import Settings


class ThreadSettings(Settings):
    threads: int = Field(default=1, ge=1, le=64, description="Cores that its computing may take")


def limit_threads(count: int = 1) -> None:
    """For this process, and those that it starts."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = str(count)
    threadpool_limits(count)
    cv2.setNumThreads(count)
    torch = sys.modules.get("torch")
    if torch:
        torch.set_num_threads(count)
