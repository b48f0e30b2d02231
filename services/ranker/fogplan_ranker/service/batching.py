"""Dynamic batching: concurrent calls share one forward pass of the model."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from fogplan_core.ports import Scores
from fogplan_ranker.features import Features
from fogplan_ranker.service import metrics
from fogplan_serving.status import Overloaded


class _Call:
    __slots__ = ("arrived", "batch", "error", "scores", "woken")

    def __init__(self, batch: Sequence[Features]) -> None:
        self.batch, self.arrived, self.woken = batch, time.perf_counter(), threading.Event()
        self.scores: list[Scores] | None = None
        self.error: Exception | None = None


class Batcher:
    """Merges queued calls into one pass. The first caller's thread runs it, so a lone call is not handed off.

    A pass takes whole calls, up to `max_batch` queries unless one call has more. It waits `wait` seconds for
    more calls only if the previous pass served several.
    """

    def __init__(
        self, run: Callable[[Sequence[Features]], list[Scores]], max_batch: int, wait: float, max_queue: int
    ) -> None:
        self._run, self._max_batch, self._wait, self._max_queue = run, max_batch, wait, max_queue
        self._lock = threading.Lock()
        self._queue: deque[_Call] = deque()
        self._queued = 0
        self._running = self._last_was_shared = False

    def score_batch(self, batch: Sequence[Features]) -> list[Scores]:
        """Return each query's scores. Raises Overloaded if more than `max_queue` queries would be waiting."""
        call = _Call(batch)
        with self._lock:
            if self._queue and self._queued + len(batch) > self._max_queue:
                raise Overloaded(f"{self._queued} queries are waiting for the model")
            self._queue.append(call)
            self._queued += len(batch)
            must_wait, self._running = self._running, True
        if must_wait:
            call.woken.wait()
        if call.scores is None and call.error is None:
            self._run_pass()
        if call.scores is None:
            raise RuntimeError("the model failed") from call.error
        return call.scores

    def _run_pass(self) -> None:
        if self._last_was_shared and self._wait and self._queued < self._max_batch:
            time.sleep(self._wait)
        with self._lock:
            calls = [self._queue.popleft()]
            size = len(calls[0].batch)
            while self._queue and size + len(self._queue[0].batch) <= self._max_batch:
                calls.append(self._queue.popleft())
                size += len(calls[-1].batch)
            self._queued -= size
            self._last_was_shared = len(calls) > 1

        started = time.perf_counter()
        try:
            with metrics.timed_pass(size):
                scores = iter(self._run([features for call in calls for features in call.batch]))
            for call in calls:
                call.scores = [next(scores) for _ in call.batch]
        except Exception as error:
            for call in calls:
                call.error = error
        with self._lock:
            self._running = bool(self._queue)
            if self._queue:
                self._queue[0].woken.set()
        for call in calls:
            metrics.QUEUE_WAIT.observe(started - call.arrived)
            call.woken.set()
