"""Compilation with Numba: functions over records, which hold no GIL and allocate nothing.

An `entry` is a compiled function that Python calls. A `kernel` is compiled into each entry that calls it,
and is plain Python when Python calls it. Both take what their annotations say: integers, booleans, records
and arrays. With NUMBA_DISABLE_JIT=1, entries run as plain Python too.
"""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar

from fogplan_core.jit import KERNELS

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Let entries call `function`. It may use the code of its own package and of fogplan_core."""
    KERNELS.append(function)
    return function


class Entry:
    """Compiles, or loads from the disk cache, on its first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function, self.call = function, self._first_call
        self.was_cached = False

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)

    def prepare(self) -> None:
        if self.call == self._first_call:
            from fogplan_core.jit.compiler import compiled

            self.call, self.was_cached = compiled(self.function)

    def _first_call(self, *arguments: Any) -> Any:
        self.prepare()
        return self.call(*arguments)


ENTRIES: list[Entry] = []


def entry(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile `function`, and every kernel that it calls, as one unit. An array may be any buffer."""
    ENTRIES.append(Entry(function))
    return ENTRIES[-1]


def warm_up(*packages: str) -> None:
    """Compile or load each imported entry of these packages, so that no step pays for it."""
    for each in ENTRIES:
        if each.function.__module__.startswith(packages):
            each.prepare()
