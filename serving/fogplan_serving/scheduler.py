"""Admits batches by their size, and time-slices them so that one at a time runs Python code.

Single steps bypass this. Each of them, like the thread that refuses calls, takes the GIL many times.
Against one busy thread that costs milliseconds; against eight, seconds.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fogplan_core.deadline import Deadline
from fogplan_core.limits import MAX_BATCH
from fogplan_serving.status import Overloaded

# Items that a process admits at once, over all batches. The other constants are in seconds.
CAPACITY = 3 * MAX_BATCH
_WAIT_FOR_CAPACITY = 0.25
_TIME_SLICE = 0.01
# A batch that overruns its slice by this is inside one search, without the GIL, so the next may start.
_LONGEST_OVERRUN = 0.1
# The CPU time allowed for a call and for each of its items. A batch that has used more is "heavy".
_CPU_PER_CALL, _CPU_PER_ITEM = 0.02, 0.0002
# A heavy batch is refused once it has waited this long behind an older one.
_HEAVY_WAIT = 1.0
# For this long after a heavy batch, its connection's batches of the same size start as heavy.
_HEAVY_MEMORY = 10.0

# The connection on which the call being served arrived.
current_peer: ContextVar[str] = ContextVar("current_peer", default="")


class ScheduledBatch(Deadline):
    """An admitted batch's deadline. Each `check` is a point at which the batch may be preempted."""

    def __init__(self, scheduler: "BatchScheduler", deadline: Deadline, items: int, is_heavy: bool) -> None:
        super().__init__(deadline.remaining())
        self.stop, self.scheduler, self.is_heavy = deadline.stop, scheduler, is_heavy
        allowance = _CPU_PER_CALL + items * _CPU_PER_ITEM
        self.due, self._heavy_at = time.monotonic() + allowance, time.thread_time() + allowance
        self.slice_ends = self.waited = 0.0
        self.woken = threading.Condition(scheduler.lock)

    def check(self) -> None:
        """Wait for a time slice if needed. Raises Overloaded if the batch is heavy and waits too long."""
        if time.monotonic() >= self.slice_ends:
            self.is_heavy |= time.thread_time() > self._heavy_at
            self.scheduler.acquire(self)
        super().check()


def release_time_slice(deadline: Deadline) -> None:
    """Let another batch run. Call it before blocking; the batch queues again at its next `check`."""
    if isinstance(deadline, ScheduledBatch):
        deadline.scheduler.release(deadline)


class BatchScheduler:
    """Gives every other time slice to the oldest batch, so that none starves, and the rest by due time."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.lock = threading.Lock()
        self._free = capacity
        self._freed = threading.Condition(self.lock)
        self._admitted: list[ScheduledBatch] = []
        self._waiting: list[ScheduledBatch] = []
        self._running: ScheduledBatch | None = None
        self._oldest_is_next = False
        self._heavy_until: dict[tuple[str, int], float] = {}

    @contextmanager
    def admitted(self, deadline: Deadline, items: int) -> Iterator[ScheduledBatch]:
        """Admit a batch for the length of the block, or raise Overloaded.

        A batch may take half of the free capacity, so large ones never shut out a smaller one.
        """
        source = current_peer.get(), items
        with self.lock:
            if not self._freed.wait_for(lambda: 2 * items <= self._free, _WAIT_FOR_CAPACITY):
                raise Overloaded("no room for a batch of this size; try again shortly")
            batch = ScheduledBatch(self, deadline, items, time.monotonic() < self._heavy_until.get(source, 0))
            self._free -= items
            self._admitted.append(batch)
        try:
            batch.check()
            yield batch
        finally:
            self.release(batch)
            with self.lock:
                self._free += items
                self._admitted.remove(batch)
                self._freed.notify_all()
                if batch.is_heavy:
                    self._mark_heavy(source)

    def acquire(self, batch: ScheduledBatch) -> None:
        """Block until the batch has a time slice."""
        with self.lock:
            self._waiting.append(batch)
            while batch in self._waiting:
                running = self._running
                has_overrun = running and time.monotonic() > running.slice_ends + _LONGEST_OVERRUN
                if running is None or running is batch or has_overrun:
                    self._schedule_next()
                else:
                    self._wait(batch)

    def release(self, batch: ScheduledBatch) -> None:
        """End the batch's time slice, or its wait for one."""
        with self.lock:
            batch.slice_ends = 0
            if batch in self._waiting:
                self._waiting.remove(batch)
            if self._running is batch:
                self._schedule_next()

    def _mark_heavy(self, source: tuple[str, int]) -> None:
        now = time.monotonic()
        self._heavy_until = {key: until for key, until in self._heavy_until.items() if until > now}
        self._heavy_until.setdefault(source, now + _HEAVY_MEMORY)

    def _wait(self, batch: ScheduledBatch) -> None:
        Deadline.check(batch)
        if batch.is_heavy and batch.waited > _HEAVY_WAIT and batch is not self._admitted[0]:
            raise Overloaded("another heavy batch is being served; try again shortly")
        since = time.monotonic()
        batch.woken.wait(_LONGEST_OVERRUN)
        batch.waited += time.monotonic() - since

    def _schedule_next(self) -> None:
        self._running = None
        if not self._waiting:
            return
        oldest, self._oldest_is_next = self._admitted[0], not self._oldest_is_next
        if self._oldest_is_next and oldest in self._waiting:
            batch = oldest
        else:
            batch = min(self._waiting, key=self._priority)
        self._waiting.remove(batch)
        self._running, batch.slice_ends = batch, time.monotonic() + _TIME_SLICE
        batch.woken.notify()

    def _priority(self, batch: ScheduledBatch) -> tuple[bool, float]:
        """Lowest first. Heavy batches go last, by arrival: sharing time would make them all late."""
        return batch.is_heavy, self._admitted.index(batch) if batch.is_heavy else batch.due
