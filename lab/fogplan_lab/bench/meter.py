"""CPU time over this process and its servers."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fogplan_lab.servers import Server

Result = TypeVar("Result")


class Meter:
    def __init__(self, servers: Sequence[Server]) -> None:
        self._clocks = [server.cpu_clock for server in servers]

    def __call__(self, call: Callable[[Any], Result], argument: Any) -> tuple[Result, float]:
        """The result, and its microseconds of CPU in this process and the servers."""
        before = sum(map(time.clock_gettime_ns, self._clocks)) + time.process_time_ns()
        result = call(argument)
        after = time.process_time_ns() + sum(map(time.clock_gettime_ns, self._clocks))
        return result, (after - before) / 1000
