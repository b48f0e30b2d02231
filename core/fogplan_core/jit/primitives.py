"""The `kernel` decorator, and the Python bodies of the helpers that `intrinsics.py` gives machine code.

This module does not import Numba. Other code imports these names from `fogplan_core.kernel`.
"""

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar

from fogplan_core.record import Bytes, Ints

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Let entries call `function`. It may use the code of its own package and of fogplan_core."""
    KERNELS.append(function)
    return function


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
    offset = start * ctypes.sizeof(array._type_)
    if not isinstance(like, ctypes.Array):
        return type(like).from_buffer(array, offset)
    item: Any = like._type_
    return (item * ((ctypes.sizeof(array) - offset) // ctypes.sizeof(item))).from_buffer(array, offset)


def bytes_of(record: Any) -> Bytes:
    """A record's own memory, as an array."""
    view: Bytes = (ctypes.c_uint8 * record.size()).from_buffer(record)
    return view


def words_in(data: Bytes, start: int) -> Ints:
    """The bytes of `data` from `start` on, as 32-bit integers."""
    view: Ints = (ctypes.c_int32 * ((len(data) - start) // 4)).from_buffer(data, start)  # type: ignore[arg-type]
    return view
