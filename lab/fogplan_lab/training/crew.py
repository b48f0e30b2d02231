"""Worker processes that last for a whole run, since a round is shorter than their start."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Self

from fogplan_core.errors import FogplanError
from fogplan_lab.workers import Job, Result, core_count, worker_pool


class Crew:
    def __init__(self, workers: int | None) -> None:
        count = workers or core_count()
        self._pool = worker_pool(count) if count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        try:
            yield from self._pool.map(work, jobs) if self._pool else map(work, jobs)
        except BrokenProcessPool as error:
            raise FogplanError("a worker process died") from error
