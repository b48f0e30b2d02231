"""The caller's time limit."""

import time

import numpy as np

from fogplan_core.errors import DeadlineExceeded


class Deadline:
    """A time limit that kernels can see: they poll `stop`, which `cancel` sets from any thread."""

    __slots__ = ("_expires_at", "stop")

    def __init__(self, seconds: float | None = None) -> None:
        self._expires_at = None if seconds is None else time.monotonic() + seconds
        self.stop = np.zeros(1, np.uint8)

    def remaining(self) -> float | None:
        return None if self._expires_at is None else self._expires_at - time.monotonic()

    def cancel(self) -> None:
        self.stop[0] = 1

    def check(self) -> None:
        if self.stop.item() or (self._expires_at is not None and time.monotonic() >= self._expires_at):
            raise DeadlineExceeded("the deadline passed before the plan was ready")


NO_DEADLINE = Deadline()
