"""Operations that kernels may call, as plain Python. `jit/intrinsics.py` has their machine code."""

import ctypes
from typing import Any

from fogplan_core.record import Bytes, Ints


def check_signals() -> None:
    """Raise what a pending signal would, such as KeyboardInterrupt. It takes the GIL, so call it rarely."""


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
