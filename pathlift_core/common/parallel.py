"""Independent jobs spread over processes, or over a Ray cluster."""

import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import TypeVar

from pydantic import Field

from pathlift_core.common.settings import Settings
from pathlift_core.common.threads import limit_threads

Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers(Settings):
    workers: int = Field(default=os.cpu_count() or 1, ge=1, le=1024, description="Processes")
    ray: str = Field(
        default="", description="Use this running Ray cluster instead: auto, or HOST:PORT"
    )

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        """The results, in the order of the jobs."""
        if self.ray and jobs:
            yield from _on_ray(self.ray, work, jobs)
        elif (count := min(self.workers, len(jobs))) > 1:
            yield from _on_processes(count, work, jobs)
        else:
            yield from map(work, jobs)


def _on_processes(
    count: int, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[Result]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), limit_threads) as pool:
        futures = deque(pool.submit(work, job) for job in jobs)
        workers = set(multiprocessing.active_children()) - others
        try:
            while futures:
                yield futures.popleft().result()
        except BrokenProcessPool as error:
            raise OSError("a worker process was killed, perhaps for lack of memory") from error
        finally:
            for worker in workers:  # After an error or Ctrl-C, their jobs may have hours to go.
                worker.terminate()


def _on_ray(address: str, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Jobs read and write files, so every machine must see this folder under the same path."""
    import ray

    folder = os.getcwd()

    @ray.remote
    def task(job: Job) -> Result:
        os.chdir(folder)
        return work(job)

    with ray.init(address, logging_level=logging.WARNING):
        try:
            yield from map(ray.get, [task.remote(job) for job in jobs])
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
