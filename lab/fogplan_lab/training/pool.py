"""A process pool that lasts for a whole training run, since a round is shorter than its start-up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from fogplan_lab.workers import Job, Result, core_count, worker_pool


class WorkerPool(ExitStack):
    def __init__(self, workers: int | None) -> None:
        super().__init__()
        count = workers or core_count()
        self._pool = self.enter_context(worker_pool(count)) if count > 1 else None

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        return self._pool.map(work, jobs) if self._pool else map(work, jobs)
