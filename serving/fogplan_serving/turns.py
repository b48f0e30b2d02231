"""Admits batches by their work, and lets one at a time run Python. Single steps never wait here.

A single step, and the thread that refuses calls, need the GIL many times each. Against one busy thread
that costs milliseconds; against eight, seconds.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fogplan_core.deadline import Deadline
from fogplan_core.limits import MAX_BATCH
from fogplan_serving.status import Overloaded

ROOM = 3 * MAX_BATCH
_WAIT_FOR_ROOM = 0.25
_TURN = 0.01
# A batch that runs longer is inside one search, without the GIL, and holds the others up no further.
_LONGEST_TURN = 0.1
# Generous seconds of CPU for a call and for an item. A batch that has used more is heavy.
_USUAL_CALL, _USUAL_ITEM = 0.02, 0.0002
_HEAVY_WAIT = 1.0
# For so long, a caller's next batches of the same size count as heavy without a trial.
_HEAVY_MEMORY = 10.0

# The connection that the call being served came by.
caller: ContextVar[str] = ContextVar("caller", default="")


class Batch(Deadline):
    """An admitted batch's deadline. Each `check` is a point at which another batch may get its turn."""

    def __init__(self, turns: "Turns", deadline: Deadline, items: int, is_heavy: bool) -> None:
        super().__init__(deadline.remaining())
        self.stop, self.turns, self.is_heavy = deadline.stop, turns, is_heavy
        allowance = _USUAL_CALL + items * _USUAL_ITEM
        self.due, self._heavy_at = time.monotonic() + allowance, time.thread_time() + allowance
        self.turn_ends = self.waited = 0.0
        self.woken = threading.Condition(turns.lock)

    def check(self) -> None:
        """Raises Overloaded if this batch is heavy and has waited too long behind an older one."""
        if time.monotonic() >= self.turn_ends:
            self.is_heavy |= time.thread_time() > self._heavy_at
            self.turns.take(self)
        super().check()


def step_aside(deadline: Deadline) -> None:
    """Call before waiting for something. The batch gets back in line at its next `check`."""
    if isinstance(deadline, Batch):
        deadline.turns.give_up(deadline)


class Turns:
    """Every other turn is the oldest batch's, so it always ends. The rest go to the one that is due first."""

    def __init__(self, room: int = ROOM) -> None:
        self.lock = threading.Lock()
        self._room = room
        self._room_made = threading.Condition(self.lock)
        self._admitted: list[Batch] = []
        self._waiting: list[Batch] = []
        self._holder: Batch | None = None
        self._oldest_is_next = False
        self._heavy_until: dict[tuple[str, int], float] = {}

    @contextmanager
    def admitted(self, deadline: Deadline, items: int) -> Iterator[Batch]:
        """A batch may take half of the room that is left, so large ones never shut out a smaller one."""
        source = caller.get(), items
        with self.lock:
            if not self._room_made.wait_for(lambda: 2 * items <= self._room, _WAIT_FOR_ROOM):
                raise Overloaded("no room for a batch of this size; try again shortly")
            batch = Batch(self, deadline, items, time.monotonic() < self._heavy_until.get(source, 0))
            self._room -= items
            self._admitted.append(batch)
        try:
            batch.check()
            yield batch
        finally:
            self.give_up(batch)
            with self.lock:
                self._room += items
                self._admitted.remove(batch)
                self._room_made.notify_all()
                if batch.is_heavy:
                    self._remember(source)

    def take(self, batch: Batch) -> None:
        with self.lock:
            self._waiting.append(batch)
            while batch in self._waiting:
                holder = self._holder
                if holder is None or holder is batch or time.monotonic() > holder.turn_ends + _LONGEST_TURN:
                    self._pass_on()
                else:
                    self._wait(batch)

    def give_up(self, batch: Batch) -> None:
        with self.lock:
            batch.turn_ends = 0
            if batch in self._waiting:
                self._waiting.remove(batch)
            if self._holder is batch:
                self._pass_on()

    def _remember(self, source: tuple[str, int]) -> None:
        now = time.monotonic()
        self._heavy_until = {key: until for key, until in self._heavy_until.items() if until > now}
        self._heavy_until.setdefault(source, now + _HEAVY_MEMORY)

    def _wait(self, batch: Batch) -> None:
        Deadline.check(batch)
        if batch.is_heavy and batch.waited > _HEAVY_WAIT and batch is not self._admitted[0]:
            raise Overloaded("another heavy batch is being served; try again shortly")
        since = time.monotonic()
        batch.woken.wait(_LONGEST_TURN)
        batch.waited += time.monotonic() - since

    def _pass_on(self) -> None:
        self._holder = None
        if not self._waiting:
            return
        oldest, self._oldest_is_next = self._admitted[0], not self._oldest_is_next
        if self._oldest_is_next and oldest in self._waiting:
            batch = oldest
        else:
            batch = min(self._waiting, key=self._place_in_line)
        self._waiting.remove(batch)
        self._holder, batch.turn_ends = batch, time.monotonic() + _TURN
        batch.woken.notify()

    def _place_in_line(self, batch: Batch) -> tuple[bool, float]:
        """Heavy batches go last and in order: sharing would make them all late."""
        return batch.is_heavy, self._admitted.index(batch) if batch.is_heavy else batch.due
