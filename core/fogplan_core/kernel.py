"""The one way code is compiled here: Numba, over records, without the GIL and without allocation.

A `kernel` is plain Python until an `entry` calls it, so rare paths and remote clients run the same code
with no compiler. Both take what their annotations say: whole numbers, booleans, records and arrays.
"""

import ctypes
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar

from fogplan_core.record import Bytes, Ints

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

KERNELS: list[Callable[..., Any]] = []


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
    """Compile `function`, and every kernel that it calls, as one unit. Any buffer will do for an array."""
    ENTRIES.append(Entry(function))
    return ENTRIES[-1]


def warm_up(*packages: str) -> None:
    """Compile or load each imported entry of these packages, so that no step pays for it."""
    for each in ENTRIES:
        if each.function.__module__.startswith(packages):
            each.prepare()


def check_signals() -> None:
    """In an entry, raise what a waiting signal would. It takes the GIL, so call it milliseconds apart."""


def count_ones(bits: int) -> int:
    """The number of set bits in a 64-bit word."""
    return (bits & (1 << 64) - 1).bit_count()


def copy(target: Any, source: Any, start: int, stop: int) -> None:
    """Copy items `start` to `stop` between two arrays of one type."""
    if start < stop:
        target[start:stop] = source[start:stop]


def assign(target: Any, source: Any) -> None:
    """Give a record the contents of another of its type."""
    memoryview(target).cast("B")[:] = memoryview(source).cast("B")


def inside(array: Any, start: int, like: Any) -> Any:
    """The items of `array` from `start` on, as a record or an array of the type of `like`."""
    raise NotImplementedError("only in an entry")


def bytes_of(record: Any) -> Bytes:
    """A record's own memory, as an array."""
    view: Bytes = (ctypes.c_uint8 * record.size()).from_buffer(record)
    return view


def words_in(data: Bytes, start: int) -> Ints:
    """The bytes of `data` from `start` on, as 32-bit integers."""
    view: Ints = (ctypes.c_int32 * ((len(data) - start) // 4)).from_buffer(data, start)  # type: ignore[arg-type]
    return view
